"""Reads rows, columns or a matrix through a model's inputs, and checks what comes out."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, cycle
from operator import getitem
from typing import Any

import numpy as np

from linclf.arrays import Floats, Mask
from linclf.errors import InputError, quoted
from linclf.inputs.base import SET_ASIDE, Input
from linclf.inputs.rows import in_order_of, picker
from linclf.inputs.values import Notice, Values
from linclf.tables.columns import Coded, ColumnData, Place, from_frame, in_request
from linclf.tables.names import locate
from linclf.tables.numbers import LARGEST

_JSON_NUMBERS = frozenset({float, int, type(None)})
_REMEMBERED_CELLS, _REMEMBERED_LENGTH = 1_000, 100

# The cell in a row and an input's position, for a message.
CellAt = Callable[[int, int], object]


class _Remembered(dict[object, float]):
    """An input's reading of the cells that it has met. Most requests repeat them."""

    def __init__(self, read: Callable[[object], float]) -> None:
        self._read = read

    def __missing__(self, cell: object) -> float:
        value = self._read(cell)
        # Only strings, because True and 1 are equal in a dict.
        if type(cell) is str and len(self) < _REMEMBERED_CELLS and len(cell) < _REMEMBERED_LENGTH:
            self[cell] = value
        return value


class Reader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs, self.names = inputs, [each.name for each in inputs]
        numbers = [at for at, each in enumerate(inputs) if each.takes_numbers]
        others = [at for at, each in enumerate(inputs) if not each.takes_numbers]
        self.takes_only_numbers = not others
        self._numbers, self._others = numbers, others
        self._pick_numbers, self._pick_others = picker(numbers), picker(others)
        self._in_order = np.argsort(numbers + others)
        self._texts = [at for at in others if inputs[at].keeps_text]
        self._marked = [at for at in numbers if inputs[at].markers]
        # Shaped like one row, which spares numpy its broadcasting.
        self._low, self._high = (
            np.array([[each.usual_range for each in inputs]]).T.swapaxes(1, 2).copy()
        )

    def read(self, data: Any) -> Values:
        """A DataFrame by column name, an array, a list of rows, or one row by name."""
        if not hasattr(data, "columns"):
            if not isinstance(data, list):
                data = np.atleast_1d(np.asarray(data, object)).tolist()
            return self.rows(in_order_of(self.names, data))
        if not len(data):
            raise InputError("no_rows", "The table is empty. Send at least one row.")
        positions = locate(self.names, list(data.columns), "The table")
        return self.columns(from_frame(data, positions), "Row {}".format)

    def rows(self, rows: Sequence[Sequence[Any]], place: Place = in_request) -> Values:
        """Rows of JSON values, each in the order of the inputs."""
        cells = list(map(self._pick_numbers, rows)) if self._others else rows
        try:
            if not _JSON_NUMBERS.issuperset(map(type, chain.from_iterable(cells))):
                cells = [[self.inputs[at].read(row[at]) for at in self._numbers] for row in rows]
            matrix = np.array(cells, np.float64)
            if self._others:
                rest = chain.from_iterable(map(self._pick_others, rows))
                read = np.fromiter(map(getitem, cycle(self._remembered), rest), np.float64)
                matrix = np.concatenate([matrix, read.reshape(len(rows), -1)], axis=1)
                matrix = matrix.take(self._in_order, axis=1)
        except TypeError, OverflowError:
            # A list in place of a cell, or a whole number past any float, for its input to refuse.
            by_row = [list(map(_read, self.inputs, row, strict=False)) for row in rows]
            matrix = np.array(by_row, np.float64)
        values = self._checked(self._unmarked(matrix), lambda row, at: rows[row][at], place)
        if self._texts:
            texts = ([self.inputs[at].text(row[at]) for row in rows] for at in self._texts)
            values.texts = {
                at: np.array(x, object) for at, x in zip(self._texts, texts, strict=True)
            }
        return values

    def matrix(self, numbers: Floats) -> Values:
        """For inputs that all take numbers: (rows, inputs), with NaN for no value."""
        return self._checked(self._unmarked(numbers), numbers.item, in_request)

    def columns(self, columns: Sequence[ColumnData], place: Place) -> Values:
        def cell_at(row: int, at: int) -> object:
            column = columns[at]
            return column.values[column.codes[row]] if isinstance(column, Coded) else column[row]

        read = [each.read_column(cells) for each, cells in zip(self.inputs, columns, strict=True)]
        return self.assemble(read, columns.__getitem__, cell_at, place)

    def assemble(
        self,
        read: Sequence[Floats],
        column_at: Callable[[int], ColumnData],
        cell_at: CellAt,
        place: Place,
    ) -> Values:
        """From what each input has made of its column."""
        values = self._checked(np.array(read, np.float64).T, cell_at, place)
        values.texts = {at: self.inputs[at].texts(column_at(at)) for at in self._texts}
        return values

    @cached_property
    def _remembered(self) -> list[_Remembered]:
        return [_Remembered(self.inputs[at].read) for at in self._others]

    def _unmarked(self, matrix: Floats) -> Floats:
        matrix = matrix.copy() if self._marked else matrix
        for at in self._marked:
            matrix[:, at] = self.inputs[at].read_column(matrix[:, at])
        return matrix

    def _checked(self, matrix: Floats, cell_at: CellAt, place: Place) -> Values:
        is_usual = matrix >= self._low
        is_usual &= matrix <= self._high
        if np.count_nonzero(is_usual) == matrix.size:
            return Values(matrix, (), False)
        is_odd, notices = ~(is_usual | np.isnan(matrix)), []
        if not is_odd.any():
            return Values(matrix)
        is_set_aside = matrix == SET_ASIDE
        if (is_unreadable := (np.abs(matrix) > LARGEST) & ~is_set_aside).any():
            row, at = np.argwhere(is_unreadable)[0].tolist()
            cell = cell_at(row, at)
            shown = "a list or an object" if isinstance(cell, list | dict) else quoted(cell)
            code, words = self.inputs[at].refusal(shown)
            raise InputError(code, f"{place(row)}, column {quoted(self.names[at])}: {words}")

        def note(at: int, is_concerned: Mask, are_set_aside: bool) -> None:
            if count := int(np.count_nonzero(is_concerned)):
                row, concern = int(is_concerned.argmax()), self.inputs[at].concern(are_set_aside)
                notices.append(Notice(self.names[at], concern, count, cell_at(row, at), place, row))

        for at in np.flatnonzero(is_odd.any(axis=0)).tolist():
            note(at, is_set_aside[:, at], True)
            note(at, is_odd[:, at] & ~is_set_aside[:, at], False)
        return Values(np.where(is_set_aside, self._stand_ins, matrix), notices)

    @cached_property
    def _stand_ins(self) -> Floats:
        return np.array([each.stand_in for each in self.inputs], np.float64)


def _read(reader: Input, cell: object) -> float:
    return reader.read(cell)
