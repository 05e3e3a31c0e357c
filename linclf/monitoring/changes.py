"""What happened to a column, in words."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from linclf.arrays import Floats
from linclf.errors import quoted
from linclf.inputs.base import Input

Change = Literal["blank", "stuck", "unit", "renamed", "unseen", "shifted", "new_vocabulary"]
Described = tuple[Change, str]

_STUCK, _VARIED = 0.9, 0.75
# Past the first ratio a unit is likely if the spread scaled too, and past the second anyway.
_OTHER_UNIT, _PLAINLY_OTHER_UNIT = 2.0, 6


@dataclass(frozen=True)
class Histograms:
    """One input's shares of the rows by bin. The first bin is for no value."""

    column: Input
    starts: Floats
    centres: Floats
    training: Floats
    traffic: Floats
    unseen: float
    midnight: float | None  # the centre of the bin for a date with no time of day

    @property
    def _blank_bin(self) -> int:
        """Where training had blanks among categories, they are a level."""
        level = self.column.read(None) if self.column.level_names else math.nan
        return 0 if math.isnan(level) or level == self.column.stand_in else 2 + int(level)

    @property
    def missing(self) -> float:
        """Without the unseen cells that were counted as no value."""
        is_shared = not self._blank_bin and math.isnan(self.column.stand_in)
        return max(float(self.traffic[self._blank_bin]) - self.unseen * is_shared, 0)

    @property
    def was_missing(self) -> float:
        return float(self.training[self._blank_bin])

    @property
    def lost(self) -> float:
        """How many more of the rows than in training say nothing that the model can use."""
        stand_in = self.column.stand_in
        was_rare = 0 if math.isnan(stand_in) else self.training[2 + int(stand_in)]
        return float(max(self.missing - self.was_missing, self.unseen - was_rare))

    def describe(self) -> Described:
        moved, blank = (
            np.abs(self.traffic - self.training).sum() / 2,
            self.missing - self.was_missing,
        )
        if blank > moved / 2 or self.missing > _STUCK:
            return "blank", f"It is blank in {_shares(self.missing, self.was_missing)}."
        if self.unseen > moved / 2 or self.traffic[0] > _STUCK:
            return self._unseen()
        if -blank > moved / 2 or not self.training[1:].any():
            return "shifted", f"It is blank in only {_shares(self.missing, self.was_missing)}."
        if self.column.keeps_text:
            now, before = (_mean(self.centres, x) for x in (self.traffic, self.training))
            is_stuck = now > before and self.traffic.max() > 0.99 > 2 * self.training.max()
            return "new_vocabulary" if now < before else "stuck" if is_stuck else "shifted", (
                f"The model knows {now:.0%} of the words, against {before:.0%} in training."
            )
        return self._stuck() or self._unit() or self._shifted()

    def _unseen(self) -> Described:
        if not (levels := self.column.level_names):
            return "unseen", f"{self.unseen:.0%} of the rows have a word in place of a value."
        before, now = self.training[2:-1], self.traffic[2:-1]
        gone = np.where(now < before / 10, before, 0)
        unseen = f"{self.unseen:.0%} of the rows have a category that training did not see"
        if gone.sum() < self.unseen / 2:
            return "unseen", f"{unseen}."
        return "renamed", (
            f"{unseen}, and {quoted(levels[gone.argmax()])} ({gone.max():.0%} in training) has "
            "all but stopped coming. It may have been renamed."
        )

    def _stuck(self) -> Described | None:
        at = int(self.traffic.argmax())
        if self.traffic[at] < _STUCK or (self.training[at] > _VARIED and self.traffic[at] < 0.995):
            return None
        # In another unit, the values of a narrow column all fall into one bin.
        if not self.training[at] and self._is_narrow and self._unit():
            return None
        shares = _shares(self.traffic[at], self.training[at])
        return "stuck", f"It is stuck {self._place(at)} in {shares}."

    @property
    def _is_narrow(self) -> bool:
        low, high = self._middle(self.training)
        return bool(low * high > 0 and 0.5 < low / high < 2)

    def _place(self, at: int) -> str:
        if self.centres[at] == self.midnight:
            return "at midnight, with no time of day,"
        if self.column.level_names:
            return f"at {self.spell(self.centres[at])}"
        if at == 1:
            return f"below {self.spell(self.starts[2])}"
        if at == len(self.starts) - 1:
            return f"above {self.spell(self.starts[at])}"
        low, high = map(self.spell, self.starts[at : at + 2])
        return f"at {low}" if low == high else f"between {low} and {high}"

    def _unit(self) -> Described | None:
        has_size = np.abs(self.centres) > 1e-300
        sides = self.training * has_size, self.traffic * has_size
        if not (self.column.takes_numbers and all(side.any() for side in sides)):
            return None
        logs = np.log(np.where(has_size, np.abs(self.centres), 1))
        before, now = (_mean(logs, side) for side in sides)
        spreads = [_mean((logs - _mean(logs, side)) ** 2, side) ** 0.5 for side in sides]
        is_scaled = abs(spreads[1] - spreads[0]) < 0.15 + spreads[0] / 8
        if abs(now - before) < math.log(_OTHER_UNIT if is_scaled else _PLAINLY_OTHER_UNIT):
            return None
        ratio = math.exp(min(abs(now - before), 200))
        power = 10 ** round(math.log10(ratio))
        times = f"{power if 0.67 < ratio / power < 1.5 else float(f'{ratio:.2g}'):,g} times"
        way = "larger" if now > before else "smaller"
        return "unit", f"Its values are about {times} {way} than in training. Check its unit."

    def _shifted(self) -> Described:
        if self.column.level_names:
            at = 1 + int(np.abs(self.traffic - self.training)[1:].argmax())
            shares = _shares(self.traffic[at], self.training[at])
            level = self.spell(self.centres[at])
            return "shifted", f"The population has shifted. It is {level} in {shares}."
        now, before = (
            " to ".join(map(self.spell, self._middle(shares)))
            for shares in (self.traffic, self.training)
        )
        return "shifted", (
            f"The population has shifted. The middle 80% runs from about {now}, against "
            f"{before} in training."
        )

    def _middle(self, shares: Floats) -> Floats:
        below = shares[1:].cumsum()
        return np.asarray(self.centres[1:][below.searchsorted(below[-1] * np.array([0.1, 0.9]))])

    def spell(self, value: float) -> str:
        if self.column.level_names:
            return quoted(self.column.spell(value))
        if not self.column.takes_numbers:
            return self.column.spell(value)
        return f"{float(f'{value:.4g}') if abs(value) > 1e-300 else 0:,g}"


def _mean(values: Floats, shares: Floats) -> float:
    """Over the rows that have a value."""
    return float(values[1:] @ shares[1:] / shares[1:].sum())


def _shares(now: float, before: float) -> str:
    return f"{now:.0%} of the rows, against {before:.0%} in training"
