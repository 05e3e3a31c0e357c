"""The one transform from a user's values to a `Design`, for training and prediction alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, cycle
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints, spans
from linclf.errors import InputError, counted, quoted
from linclf.features import UNSEEN, CategoryFeature, Feature, NumberFeature
from linclf.learning.design import Design
from linclf.tables.columns import Coded, ColumnData, Place, as_coded, from_cells, without_markers
from linclf.tables.keys import plain_number
from linclf.tables.numbers import LARGEST
from linclf.threads import each

_BLOCK_CELLS = 100_000
_JSON_NUMBERS = frozenset({float, int, type(None)})


def in_request(row: int) -> str:
    return f"rows[{row}]"


@dataclass(frozen=True)
class Unseen:
    """Cells of one feature with a category that training did not have."""

    feature: str
    count: int
    value: object
    row: int

    @property
    def warning(self) -> str:
        return (
            f"Column {quoted(self.feature)} has a category not seen in training, such as "
            f"{quoted(self.value)}, in {counted(self.count, 'row')}. It counts as neutral."
        )

    def refusal(self, place: Place) -> InputError:
        return InputError(
            "unseen_category",
            f"{place(self.row)}, column {quoted(self.feature)}: {quoted(self.value)} was not seen "
            "in training. Send a known category, or drop `strict` to count it as neutral.",
        )


def by_feature(entries: Iterable[Unseen]) -> list[Unseen]:
    """Each feature's first entry, with the count of them all."""
    found: dict[str, Unseen] = {}
    for entry in entries:
        first = found.get(entry.feature)
        found[entry.feature] = replace(first, count=first.count + entry.count) if first else entry
    return list(found.values())


@dataclass
class Encoded:
    design: Design
    unseen: list[Unseen] = field(default_factory=list)


def not_a_number(place: str, feature: str, cell: object) -> InputError:
    shown = "a list or an object" if isinstance(cell, list | dict) else quoted(cell)
    return InputError(
        "not_a_number",
        f"{place}, column {quoted(feature)}: {shown} is not a usable number. Send a finite "
        "number, or no value to have it filled in.",
    )


def picker(positions: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """`itemgetter`, but always giving a tuple."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return lambda row: tuple(row[at] for at in positions)


class Encoder:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = list(features)
        self.names = [feature.name for feature in features]
        self.numbers = [f for f in features if isinstance(f, NumberFeature)]
        self.categories = [f for f in features if isinstance(f, CategoryFeature)]
        self.number_positions = [at for at, f in enumerate(features) if f.kind == "number"]
        self.category_positions = [at for at, f in enumerate(features) if f.kind == "category"]
        sizes = [len(feature.level_names) for feature in self.categories]
        *self.offsets, self.width = accumulate(sizes, initial=len(self.numbers))
        self.fill = np.array([feature.fill for feature in self.numbers])
        self.centre = np.array([feature.centre for feature in self.numbers])
        self.scale = np.array([feature.scale for feature in self.numbers])
        self._marked = [
            (at, feature.missing)
            for at, feature in enumerate(self.numbers)
            if any(plain_number(marker) is not None for marker in feature.missing)
        ]

    def from_matrix(self, numbers: Floats, place: Place = in_request) -> Encoded:
        """For a model of numbers alone: (rows, features), with NaN for missing."""
        self._standardise(numbers, place)
        return Encoded(Design.dense(numbers))

    def from_rows(self, rows: Sequence[Sequence[Any]], place: Place = in_request) -> Encoded:
        """Rows of JSON values, each in the order of the features."""
        pick_numbers, pick_categories, exact = self._row_readers
        cells = list(map(pick_numbers, rows)) if self.categories else rows
        if not _JSON_NUMBERS.issuperset(map(type, chain.from_iterable(cells))):
            cells = [self._row_numbers(row, place, at) for at, row in enumerate(cells)]
        numbers = np.array(cells, np.float64)
        self._standardise(numbers, place)
        if not self.categories:
            return Encoded(Design.dense(numbers))
        try:
            # Nearly always, every cell is spelled exactly as it was in training.
            words = chain.from_iterable(map(pick_categories, rows))
            known = np.fromiter(map(getitem, cycle(exact), words), np.int32)
        except (KeyError, TypeError):
            columns = zip(*map(pick_categories, rows), strict=True)
            return self._with_codes(numbers, [from_cells(column, place) for column in columns])
        return Encoded(Design(numbers, known.reshape(len(rows), -1), self.width))

    def from_columns(
        self, columns: Sequence[ColumnData], place: Place, rows: Ints | None = None
    ) -> Encoded:
        """A column for each feature. `rows` picks some without copying the columns first."""
        count = len(columns[0] if rows is None else rows)
        sources = [
            self._column_numbers(feature, columns[at], place, rows)
            for feature, at in zip(self.numbers, self.number_positions, strict=True)
        ]
        numbers = np.empty((count, len(sources)))

        def fill(block: slice) -> None:
            picked = block if rows is None else rows[block]
            numbers[block] = np.array([source[picked] for source in sources]).T
            self._standardise(numbers[block], lambda row: place(block.start + row))

        if sources:
            each(fill, spans(count, max(_BLOCK_CELLS // len(sources), 512)), numbers.size)
        picked = slice(None) if rows is None else rows
        coded = [as_coded(columns[at][picked]) for at in self.category_positions]
        return self._with_codes(numbers, coded)

    @cached_property
    def _row_readers(self) -> tuple[Callable[[Any], Any], Callable[[Any], Any], list[Any]]:
        exact = [
            {cell: _column(feature.level(cell), offset) for cell in [None, *feature.levels]}
            for feature, offset in zip(self.categories, self.offsets, strict=True)
        ]
        return picker(self.number_positions), picker(self.category_positions), exact

    def _row_numbers(self, cells: Sequence[Any], place: Place, row: int) -> list[float]:
        numbers = []
        for feature, cell in zip(self.numbers, cells, strict=True):
            if (number := feature.number(cell)) is None:
                raise not_a_number(place(row), feature.name, cell)
            numbers.append(number)
        return numbers

    def _column_numbers(
        self, feature: NumberFeature, column: ColumnData, place: Place, rows: Ints | None
    ) -> Floats:
        if not isinstance(column, Coded):
            return column
        parsed = [feature.number(value) for value in column.values]
        used = column.codes if rows is None else column.codes[rows]
        if (bad := np.array([number is None for number in parsed])[used]).any():
            row = int(bad.argmax())
            raise not_a_number(place(row), feature.name, column.values[used[row]])
        return np.array(parsed, np.float64)[column.codes]

    def _standardise(self, numbers: Floats, place: Place) -> None:
        """Fills in and scales, in place."""
        for at, markers in self._marked:
            numbers[:, at] = without_markers(numbers[:, at], markers)
        # One quick pass: the sum of squares is small only if every cell is present and usable.
        if not np.vdot(numbers, numbers) <= LARGEST:
            if (too_large := np.abs(numbers) > LARGEST).any():
                row, at = np.argwhere(too_large)[0].tolist()
                raise not_a_number(place(row), self.numbers[at].name, numbers[row, at])
            np.copyto(numbers, self.fill, where=np.isnan(numbers))
        numbers -= self.centre
        numbers /= self.scale

    def _with_codes(self, numbers: Floats, columns: Sequence[Coded]) -> Encoded:
        codes, unseen = np.empty((len(numbers), len(columns)), np.int32), []
        for at, (feature, column) in enumerate(zip(self.categories, columns, strict=True)):
            lookup = [_column(feature.level(value), self.offsets[at]) for value in column.values]
            codes[:, at] = found = np.array(lookup, np.int32)[column.codes]
            if UNSEEN in lookup and len(rows := np.flatnonzero(found == UNSEEN)):
                value = column.values[column.codes[rows[0]]]
                unseen.append(Unseen(feature.name, len(rows), value, int(rows[0])))
        return Encoded(Design(numbers, codes, self.width), unseen)


def _column(level: int, offset: int) -> int:
    return level if level < 0 else offset + level
