# mypy: disable-error-code="untyped-decorator"
"""L-BFGS's two-loop recursion, compiled."""

from numba import types

from linclf.arrays import Floats
from linclf.learning.compiling import compiled, inlined

_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]


@inlined
def _dot(rows: Floats, at: int, vector: Floats) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += rows[at, j] * vector[j]
    return total


_HISTORY = _VECTOR, _MATRIX, _MATRIX, _VECTOR, _VECTOR, types.int64


@compiled(_HISTORY)
def first_loop(
    direction: Floats, steps: Floats, changes: Floats, products: Floats, shares: Floats, count: int
) -> None:
    """The arrays are rings, to which `count` steps have been added."""
    for age in range(min(count, len(steps))):
        at = (count - 1 - age) % len(steps)
        share = shares[at] = _dot(steps, at, direction) / products[at]
        for j in range(len(direction)):
            direction[j] -= share * changes[at, j]


@compiled(_HISTORY)
def second_loop(
    direction: Floats, steps: Floats, changes: Floats, products: Floats, shares: Floats, count: int
) -> None:
    for age in range(min(count, len(steps)) - 1, -1, -1):
        at = (count - 1 - age) % len(steps)
        share = shares[at] - _dot(changes, at, direction) / products[at]
        for j in range(len(direction)):
            direction[j] += share * steps[at, j]
