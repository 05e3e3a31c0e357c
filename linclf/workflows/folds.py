"""Which rows are held out: at random, by whole groups, or as later rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from linclf.arrays import Floats, Ints, Mask
from linclf.errors import InputError
from linclf.learning.splits import assign_folds, hold_out
from linclf.tables.columns import Coded


class Fold(NamedTuple):
    kept: Ints
    held: Ints


@dataclass(frozen=True)
class Divider:
    """No fold cuts a group, and none holds out a row that is not later than all those kept."""

    labels: Ints
    groups: Ints | None
    times: Floats | None

    def __getitem__(self, rows: Ints | slice) -> Self:
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        return type(self)(
            self.labels[rows], groups, None if self.times is None else self.times[rows]
        )

    @property
    def is_random(self) -> bool:
        return self.groups is None and self.times is None

    def folds(self, count: int, seed: int) -> list[Fold]:
        """In time, the rows are cut into one period more, since the first is never held out."""
        if self.times is not None:
            periods = self._periods(np.arange(1, count + 1) / (count + 1))
            found = [self._fold(periods < at, periods == at) for at in range(1, count + 1)]
        else:
            numbers = self._by_group(assign_folds(self._group_labels(), count, seed))
            found = [self._fold(numbers != at, numbers == at) for at in range(count)]
        return [fold for fold in found if all(map(len, fold))]

    def folds_among(self, rows: Ints, count: int, seed: int) -> list[Fold]:
        """Folds that hold out only these rows, and keep all others that they may."""
        is_other, found = ~np.isin(np.arange(len(self.labels)), rows), []
        for kept, held in self[rows].folds(count, seed) if len(rows) else ():
            is_kept, is_held = is_other.copy(), np.zeros_like(is_other)
            is_kept[rows[kept]], is_held[rows[held]] = True, True
            if self.times is not None:
                is_kept &= self.times < self.times[is_held].min()
            found.append(self._fold(is_kept, is_held))
        return found

    def hold_out(self, fraction: float | None, seed: int) -> tuple[Ints | slice, Ints | None]:
        if fraction is None or self.is_random:
            return hold_out(self.labels, fraction, seed)
        if self.times is not None:
            is_held = self._periods(np.array([1 - fraction])) > 0
        else:
            labels = self._group_labels()
            held = hold_out(labels, fraction, seed)[1]
            is_held = self._by_group(np.isin(np.arange(len(labels)), np.asarray(held))) > 0
        if not all(map(len, fold := self._fold(~is_held, is_held))):
            raise self.too_coarse("validation_fraction")
        return fold

    def too_coarse(self, wish: str) -> InputError:
        fields = [
            name
            for name, x in (("`group_by`", self.groups), ("`order_by`", self.times))
            if x is not None
        ]
        detail = f"{' with '.join(fields)} leaves too few separate values for {wish}."
        return InputError("too_few_rows", f"{detail} Hold out fewer parts, or use a finer column.")

    def _periods(self, shares: Floats) -> Ints:
        """Rows of one moment are in one period."""
        assert self.times is not None
        ordered = np.sort(self.times)
        starts = ordered[(shares * len(ordered)).astype(int).clip(max=len(ordered) - 1)]
        return np.asarray(starts.searchsorted(self.times, "right"))

    def _group_labels(self) -> Ints:
        """A label of each group, by which the groups are stratified."""
        if self.groups is None:
            return self.labels
        return self.labels.take(np.unique(self.groups, return_index=True)[1])

    def _by_group(self, values: Any) -> Any:
        return values if self.groups is None else values[self.groups]

    def _fold(self, is_kept: Mask, is_held: Mask) -> Fold:
        if self.groups is not None:
            is_kept = is_kept & ~np.isin(self.groups, self.groups[is_held])
        return Fold(np.flatnonzero(is_kept), np.flatnonzero(is_held))

    def independent_shares(self) -> Floats:
        """How much of an independent row each is: less where a group's rows share their class."""
        if self.groups is None:
            return np.ones(len(self.labels))
        sizes = np.bincount(self.groups)[self.groups]
        return 1 / (1 + (sizes - 1) * within_group_correlation(self.groups, self.labels))


def number_groups(cells: Coded) -> Ints:
    """From 0 up. A row with no value is a group of its own."""
    is_blank = np.array([value in (None, "") or value != value for value in cells.values])
    codes = np.where(is_blank[cells.codes], -1 - np.arange(len(cells)), cells.codes)
    return np.unique(codes, return_inverse=True)[1]


def within_group_correlation(groups: Ints, labels: Ints) -> float:
    """How much more often than by chance two rows of a group have one class, from 0 to 1."""
    sizes = np.bincount(groups)
    group_and_label = groups.astype(np.int64) * (labels.max() + 1) + labels
    _, together = np.unique(group_and_label, return_counts=True)
    if not (pairs := sizes @ (sizes - 1)):
        return 0.0
    by_chance = np.square(np.bincount(labels) / len(labels)).sum()
    return float(
        np.clip((together @ (together - 1) / pairs - by_chance) / (1 - by_chance + 1e-12), 0, 1)
    )
