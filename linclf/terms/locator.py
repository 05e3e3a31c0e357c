"""Where values lie among rising edges, for several variables at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from linclf.arrays import Floats, Ints
from linclf.inputs.values import Values
from linclf.tables.numbers import LARGEST

_NO_VALUE, _BELOW_ALL = -100 * LARGEST, -10 * LARGEST
_FEW_ROWS = 16


def _rising(edges: list[float]) -> list[float]:
    if not all(high - low > 1e-300 for low, high in pairwise([_BELOW_ALL, *edges, -_BELOW_ALL])):
        raise ValueError("the values must rise")
    return edges


Edges = Annotated[list[float], Field(min_length=1), AfterValidator(_rising)]


class Locator:
    """A variable's intervals are: no value, below the first edge, and from each edge on.

    They are numbered through all the variables, each variable's from its entry in `firsts`.
    """

    def __init__(self, variables: Sequence[int], edges: Sequence[Sequence[float]]) -> None:
        self._variables, counts = np.array(variables), [len(own) + 2 for own in edges]
        self.firsts = np.cumsum([0, *counts])
        self.starts = np.concatenate([[_NO_VALUE, _BELOW_ALL, *own] for own in edges])
        # Complex numbers sort by their real part first, so one search serves every variable.
        self._keys = (np.repeat(np.arange(len(counts)), counts) + 1j * self.starts)[1:]
        self._one_row = np.arange(len(counts), dtype=complex)[:, None]

    def locate(self, values: Values) -> tuple[Ints, Floats]:
        """(variables, rows): each value's interval, and a copy of the values with no NaN."""
        x = values.matrix.T.take(self._variables, axis=0)
        if values.may_have_gaps:
            np.fmax(x, _NO_VALUE, out=x)
        if len(values.matrix) <= _FEW_ROWS:
            keys = self._one_row.repeat(len(values.matrix), axis=1)
            keys.imag = x
            return self._keys.searchsorted(keys, "right"), x
        intervals = np.empty(x.shape, np.intp)
        for at, (first, end) in enumerate(pairwise(self.firsts.tolist())):
            intervals[at] = self.starts[first + 1 : end].searchsorted(x[at], "right")
        intervals += self.firsts[:-1, None]
        return intervals, x
