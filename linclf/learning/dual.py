# mypy: disable-error-code="untyped-decorator"
"""Penalised logistic regression on many sparse columns, by dual coordinate ascent.

The weights are always a sum of the rows, and each step corrects one row's share of it. That needs
no step size, and a few passes over the rows where L-BFGS needs a hundred.
"""

import math
from typing import Any

import numpy as np
from numba import types

from linclf.arrays import Floats, Ints
from linclf.learning import kernels
from linclf.learning.blocks import Sparse
from linclf.learning.compiling import compiled, inlined

_SINGLES, _ORDER = types.float32[:, ::1], types.int32[::1]
_ROWS = types.int64[::1], _ORDER, types.float32[::1]
# The bias is the weight of a column that always holds this.
_CONSTANT = 1.0
# Newton's step is trusted to move a row's own score this far.
_LONGEST_MOVE = 3.0
_NEGLIGIBLE_MOVE = 0.01
_AVERAGED_PASSES = 3


@inlined
def _score(weights: Any, starts: Ints, columns: Ints, values: Any, i: int, z: Any) -> None:
    entries = range(np.uint64(starts[i]), np.uint64(starts[i + 1]))
    for k in range(len(z)):
        z[k] = np.float32(_CONSTANT) * weights[len(weights) - 1, k]
    if len(z) == 1:
        total = np.float32(0)
        for entry in entries:
            total += weights[np.uint32(columns[entry]), 0] * values[entry]
        z[0] += total
        return
    for entry in entries:
        column, value = np.uint32(columns[entry]), values[entry]
        for k in range(len(z)):
            z[k] += value * weights[column, k]


@compiled((_SINGLES, *_ROWS, _ORDER, _SINGLES))
def _scores(weights: Any, starts: Ints, columns: Ints, values: Any, rows: Ints, z: Any) -> None:
    for at in range(len(rows)):
        _score(weights, starts, columns, values, rows[at], z[at])


@compiled((_SINGLES, _SINGLES, *_ROWS, _ORDER, _ORDER, types.float64[::1]))
def _pass(
    weights: Any,
    shares: Any,
    starts: Ints,
    columns: Ints,
    values: Any,
    order: Ints,
    labels: Ints,
    trust: Floats,
) -> None:
    """At the minimum, a row's `shares` are its `trust` times its errors."""
    neurons = weights.shape[1]
    z, step, moved = (
        np.empty(neurons, np.float32),
        np.empty(neurons, np.float32),
        np.empty(neurons, np.uint32),
    )
    for i in order:
        _score(weights, starts, columns, values, i, z)
        entries, length = (
            range(np.uint64(starts[i]), np.uint64(starts[i + 1])),
            np.float32(_CONSTANT**2),
        )
        for entry in entries:
            length += values[entry] * values[entry]
        top, total = max(z.max(), 0 if neurons == 1 else -np.inf), 0.0
        for k in range(neurons):
            z[k] = math.exp(z[k] - top) if z[k] - top > -15 else 0.0
            total += z[k]
        total += math.exp(-top) if neurons == 1 else 0.0
        # Solves (I + reach · (diag(p) - p pᵀ)) step = shortfall, by Sherman and Morrison.
        reach, along, across = trust[i] * length, 0.0, 0.0
        for k in range(neurons):
            p = z[k] / total
            target = 1.0 if labels[i] == (1 if neurons == 1 else k) else 0.0
            step[k] = (trust[i] * (target - p) - shares[i, k]) / (1 + reach * p)
            z[k] = reach * p / (1 + reach * p)
            along, across = along + p * step[k], across + p * z[k]
        largest = 0.0
        for k in range(neurons):
            step[k] += z[k] * along / (1 - across)
            largest = max(largest, abs(step[k]) * length)
        count = 0
        for k in range(neurons):
            step[k] *= _LONGEST_MOVE / max(largest, _LONGEST_MOVE)
            if abs(step[k]) * length > _NEGLIGIBLE_MOVE:
                moved[count], count = k, count + 1
            else:
                step[k] = 0
            shares[i, k] += step[k]
            weights[len(weights) - 1, k] += _CONSTANT * step[k]
        if count > 1 and 8 * count > neurons:
            for entry in entries:
                column, value = np.uint32(columns[entry]), values[entry]
                for k in range(neurons):
                    weights[column, k] += value * step[k]
            continue
        for k in moved[:count]:
            for entry in entries:
                weights[np.uint32(columns[entry]), k] += values[entry] * step[k]


class DualFit:
    """On any rows of one block. Rows can be added, and the penalty changed, between passes."""

    def __init__(
        self, block: Sparse, width: int, labels: Ints, row_weights: Floats, neurons: int
    ) -> None:
        self._rows = block.starts, block.columns, block.values
        self._labels, self._row_weights, self._passes = labels, row_weights, 0
        self._weights = np.zeros((width + 1, neurons), np.float32)
        self._shares = np.zeros((len(labels), neurons), np.float32)

    def run(self, rows: Ints, l2: float) -> None:
        """One pass over these rows."""
        kernels.shuffle(order := np.empty(len(rows), np.int32), 0, self._passes)
        self._passes += 1
        order = rows.astype(np.int32).take(order)
        _pass(self._weights, self._shares, *self._rows, order, self._labels, self._row_weights / l2)

    def finish(self, rows: Ints, l2: float) -> None:
        """Ends on the mean of a few passes, which is steadier than the last."""
        self.run(rows, l2)
        total = np.zeros_like(self._weights)
        for _ in range(_AVERAGED_PASSES):
            self.run(rows, l2)
            total += self._weights
        self._weights = total / np.float32(_AVERAGED_PASSES)

    def scores(self, rows: Ints) -> Floats:
        """(rows, neurons)."""
        scores = np.empty((len(rows), self._weights.shape[1]), np.float32)
        _scores(self._weights, *self._rows, rows.astype(np.int32), scores)
        return scores.astype(float)

    @property
    def coefficients(self) -> Floats:
        """(neurons, width + 1), with the bias last."""
        coefficients = self._weights.T.astype(float, order="C")
        coefficients[:, -1] *= _CONSTANT
        return coefficients
