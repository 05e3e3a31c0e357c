"""A column of numbers that grows a batch at a time, and is whole without being joined.

Joining would hold every number twice, and memory that is touched for the first time is slow.
"""

import numpy as np

from linclf.arrays import Floats

_SPARE = 1.1
# The start of a compressed file can promise far more rows than the rest has.
_MOST_GROWTH = 64


class PackedColumn:
    def __init__(self) -> None:
        self._room: Floats = np.empty(0)
        self._count = 0

    @property
    def values(self) -> Floats:
        return self._room[: self._count]

    def extend(self, values: Floats, expected_rows: float) -> None:
        """`expected_rows` is a guess at the column's final length."""
        rows = slice(self._count, self._count + len(values))
        if rows.stop > len(self._room):
            guess = int(min(_SPARE * expected_rows, _MOST_GROWTH * rows.stop))
            larger = np.empty(max(rows.stop, guess, 2 * self._count))
            larger[: self._count] = self.values
            self._room = larger
        self._room[rows], self._count = values, rows.stop
