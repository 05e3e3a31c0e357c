"""Rows as a model's inputs have read them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from linclf.arrays import Floats, Ints, Texts
from linclf.errors import InputError, counted, quoted
from linclf.inputs.base import Concern
from linclf.tables.columns import Place


@dataclass(frozen=True)
class Notice:
    """Cells of one feature that training did not prepare the model for."""

    feature: str
    concern: Concern
    count: int
    cell: object
    place: Place
    row: int

    @property
    def is_unseen(self) -> bool:
        return self.concern.code == "unseen_category"

    @property
    def warning(self) -> str:
        return (
            f"Column {quoted(self.feature)} has {self.concern.what}, such as "
            f"{quoted(self.cell)}, in {counted(self.count, 'row')}. {self.concern.effect}"
        )

    def refusal(self) -> InputError:
        return InputError(
            self.concern.code,
            f"{self.place(self.row)}, column {quoted(self.feature)}: {quoted(self.cell)} was not "
            "seen in training. Send a known category, or drop `strict`.",
        )


def added_up(notices: Iterable[Notice]) -> list[Notice]:
    """The first of each feature and concern, with the count of them all."""
    found: dict[tuple[str, Concern], Notice] = {}
    for notice in notices:
        first = found.get(subject := (notice.feature, notice.concern))
        found[subject] = replace(first, count=first.count + notice.count) if first else notice
    return list(found.values())


@dataclass(slots=True)
class Values:
    matrix: Floats  # (rows, inputs), with NaN for no value
    notices: Sequence[Notice] = ()
    may_have_gaps: bool = True
    texts: Mapping[int, Texts] = field(default_factory=dict)  # by input
    file_warnings: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: slice | Ints) -> Values:
        return Values(self.matrix[rows], (), self.may_have_gaps, _picked(self.texts, rows))

    def text(self, at: int) -> Texts:
        """Empty in rows that were made up, or stored without their texts."""
        return self.texts[at] if at in self.texts else np.full(len(self), "", object)

    @classmethod
    def joined(cls, parts: Sequence[Values]) -> Self:
        notices = added_up(notice for part in parts for notice in part.notices)
        texts = {at: np.concatenate([part.texts[at] for part in parts]) for at in parts[0].texts}
        return cls(np.concatenate([part.matrix for part in parts]), notices, texts=texts)


@dataclass(frozen=True)
class Columns:
    """A table's values by input, for training. Rows are picked without copying the table."""

    arrays: Sequence[Floats]
    texts: Mapping[int, Texts]
    rows: Ints | None = None

    def __len__(self) -> int:
        return len(self.arrays[0] if self.rows is None else self.rows)

    def column(self, at: int) -> Floats:
        return self.arrays[at] if self.rows is None else self.arrays[at][self.rows]

    def __getitem__(self, rows: slice | Ints) -> Values:
        picked = rows if self.rows is None else self.rows[rows]
        matrix = np.array([array[picked] for array in self.arrays]).T
        return Values(matrix, texts=_picked(self.texts, picked))

    def text(self, at: int) -> Texts:
        return self.texts[at] if self.rows is None else self.texts[at][self.rows]

    def picked(self, rows: slice | Ints) -> Self:
        if isinstance(rows, slice):
            return self
        return self.of_rows(rows if self.rows is None else self.rows[rows])

    def only(self, positions: Sequence[int]) -> Self:
        texts = {new: self.texts[old] for new, old in enumerate(positions) if old in self.texts}
        return replace(self, arrays=[self.arrays[at] for at in positions], texts=texts)

    def of_rows(self, rows: Ints | None) -> Self:
        return replace(self, rows=rows)


def _picked(texts: Mapping[int, Texts], rows: slice | Ints) -> dict[int, Texts]:
    return {at: column[rows] for at, column in texts.items()}


Rows = Values | Columns
