"""The two shapes in which a column reaches a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import InputError
from linclf.tables.numbers import WHOLE_DIGITS


@dataclass(frozen=True)
class Coded:
    """Each row as a position among `values`, so that each distinct value is looked at once."""

    codes: Ints
    values: Sequence[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Ints) -> Coded:
        return Coded(self.codes[rows], self.values)

    @classmethod
    def joined(cls, parts: Sequence[Coded]) -> Coded:
        positions: dict[Any, int] = {}
        codes = [
            np.array([positions.setdefault(x, len(positions)) for x in part.values])[part.codes]
            for part in parts
        ]
        return cls(np.concatenate(codes), list(positions))


ColumnData = Floats | Coded
# Words a row's position for an error: "rows[3]" in a request, "line 5" in a file.
Place = Callable[[int], str]


def in_request(row: int) -> str:
    return f"rows[{row}]"


def as_coded(column: ColumnData) -> Coded:
    if isinstance(column, Coded):
        return column
    values = np.unique(column)
    return Coded(np.searchsorted(values, column), values.tolist())


def from_cells(cells: Sequence[Any], place: Place) -> Coded:
    """JSON values."""
    # The type is part of the entry because True and 1 are equal in a dict.
    positions: dict[tuple[type, Any], int] = {}
    codes = []
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            detail = f"{place(row)} holds a list or an object where a single value belongs."
            raise InputError("invalid_cell", detail)
        codes.append(positions.setdefault((type(cell), cell), len(positions)))
    return Coded(np.array(codes), [cell for _, cell in positions])


def from_arrow(array: Any) -> ColumnData:
    """A float64 or dictionary array. A null becomes the value None."""
    if not hasattr(array, "dictionary"):
        numbers: Floats = array.to_numpy()
        return numbers
    values = [*array.dictionary.to_pylist(), None]
    return Coded(array.indices.fill_null(len(values) - 1).to_numpy(), values)


def fits_floats(values: Any) -> bool:
    """Whether an array or a pandas column is numbers, with no more digits than a float keeps."""
    kind = values.dtype.kind
    return bool(kind == "f" or (kind in "iu" and not (abs(values) > WHOLE_DIGITS).any()))


def from_frame(frame: Any, positions: Sequence[int]) -> list[ColumnData]:
    # A new frame has no `attrs`, which pandas would copy in full for each column.
    columns = [series for _, series in type(frame)(frame).items()]
    return [_from_series(columns[at]) for at in positions]


def _from_series(series: Any) -> ColumnData:
    """A pandas column."""
    if fits_floats(series):
        numbers: Floats = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return numbers
    codes, distinct = series.factorize()
    return Coded(np.where(codes < 0, len(distinct), codes), [*distinct.tolist(), None])


def without_markers(values: Floats, markers: list[float]) -> Floats:
    """With NaN for the numbers, such as -999, that stand for no value."""
    return np.where(np.isin(values, markers), np.nan, values) if markers else values
