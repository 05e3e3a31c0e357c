"""One input column: what is learned about it, and how one of its cells is read."""

import math
import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from linclf.arrays import Floats, spread
from linclf.learning.design import centre_and_scale
from linclf.report import Document
from linclf.tables.columns import Coded
from linclf.tables.keys import ALWAYS_MISSING, MISSING, OFTEN_MISSING, key, spell_number
from linclf.tables.numbers import LARGEST, PLAIN, parse_number
from linclf.tables.profile import ColumnProfile, Decimal

MAX_LEVELS = 500
# Levels that add nothing to a score.
NEUTRAL, UNSEEN = -1, -2

_RARE_REMEMBERED = 200_000
_MEDIAN_ROWS = 50_000
_PLAIN = re.compile(rf"\s*{PLAIN}\s*")


class _Feature(Document):
    name: str
    decimal: Decimal | None = Field(description="Set if the training column held numbers")
    missing: list[str] = Field(description="Keys of the further cells that meant no value")

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        return frozenset(self.missing)

    def number(self, cell: object) -> float | None:
        """The cell as a number, NaN if it is missing, or None if it is something else."""
        if cell is None:
            return math.nan
        if isinstance(cell, bool):
            return None
        if isinstance(cell, int | float):
            return None if abs(cell) > LARGEST else float(cell)
        text = str(cell)
        if self.missing and key(text) in self.missing_keys:
            return math.nan
        as_trained = parse_number(text, self.decimal or ".")
        if self.decimal != "," or not _PLAIN.fullmatch(text):
            return as_trained
        # Programs write a point whatever the training file did, so 1.900 may be either.
        is_grouped = as_trained and self._is_in_reach(as_trained)
        return as_trained if is_grouped else parse_number(text, ".")

    def _is_in_reach(self, number: float) -> bool:
        return False


class NumberFeature(_Feature):
    kind: Literal["number"] = "number"
    fill: float
    centre: float
    scale: float = Field(gt=0)
    low: float
    high: float

    def _is_in_reach(self, number: float) -> bool:
        return abs(number) <= 10 * max(abs(self.low), abs(self.high))

    @classmethod
    def learn(
        cls, column: ColumnProfile, values: Floats, missing: list[str], standardize: bool
    ) -> Self:
        gaps = np.isnan(values) if column.missing else None
        present = values if gaps is None else values[~gaps]
        if not len(present):
            present = np.zeros(1)
        fill = float(np.median(present[spread(len(present), _MEDIAN_ROWS)]))
        filled = values if gaps is None else np.where(gaps, fill, values)
        centre, scale = map(float, centre_and_scale(filled)) if standardize else (0.0, 1.0)
        return cls(
            name=column.name,
            decimal=column.decimal,
            missing=[*missing, *map(key, column.stray_words)],
            fill=fill,
            centre=centre,
            scale=scale,
            low=float(present.min()),
            high=float(present.max()),
        )


class CategoryFeature(_Feature):
    kind: Literal["category"] = "category"
    levels: list[str] = Field(description="Commonest first. An empty one stands for no value")
    rare: list[str] = Field(description="Keys that share one weight, after those of the levels")

    @classmethod
    def learn(cls, column: ColumnProfile, cells: Coded, missing: list[str]) -> Self:
        counts: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        tally = np.bincount(cells.codes, minlength=len(cells.values))
        for at in np.flatnonzero(tally).tolist():
            value = cells.values[at]
            counts[level := key(value)] += int(tally[at])
            spellings.setdefault(level, value if isinstance(value, str) else level)
        ranked = sorted(counts, key=lambda level: (-counts[level], level))
        least = 2 if len(ranked) > 20 else 1
        common = [level for level in ranked[:MAX_LEVELS] if counts[level] >= least]
        return cls(
            name=column.name,
            decimal=column.decimal,
            missing=[*missing, *map(key, column.stray_words)],
            levels=[spellings[level] for level in common],
            rare=ranked[len(common) :][:_RARE_REMEMBERED],
        )

    @property
    def level_names(self) -> list[str]:
        """A name for each of its weights."""
        return [level or "(missing)" for level in self.levels] + ["(rare)"] * bool(self.rare)

    @cached_property
    def level_by_key(self) -> dict[str, int]:
        keys = [key(level) for level in self.levels]
        found = dict.fromkeys(self.rare, len(keys)) | {level: at for at, level in enumerate(keys)}
        if MISSING not in found:
            # A file that wrote NA for no value taught the model what a null means, unless NA
            # stands among other short codes, as for North America or Namibia.
            is_codes = all(len(level) <= 5 and level.isupper() for level in self.levels)
            markers = [level for level in keys if level in OFTEN_MISSING]
            stand_ins = [level for level in markers if level != "na" or not is_codes]
            found[MISSING] = found[stand_ins[0]] if stand_ins else NEUTRAL
        return found | dict.fromkeys(ALWAYS_MISSING | self.missing_keys, found[MISSING])

    def level(self, cell: object) -> int:
        if self.decimal and isinstance(cell, str) and (number := self.number(cell)) is not None:
            cell = MISSING if math.isnan(number) else spell_number(number)
        return self.level_by_key.get(key(cell), UNSEEN)


Feature = Annotated[NumberFeature | CategoryFeature, Field(discriminator="kind")]
