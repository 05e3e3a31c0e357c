# mypy: disable-error-code="untyped-decorator"
"""The compiled loops of an additive model, whose score is a sum of one cell from each table."""

import math

import numpy as np
from numba import types

from linclf.arrays import Floats, Ints
from linclf.learning.compiling import compiled, inlined
from linclf.learning.series import exp, logistic_error

_INT, _VECTOR, _MATRIX = types.int64, types.float64[::1], types.float64[:, ::1]
_CODES, _LAYOUT = types.uint16[:, ::1], types.int64[:, ::1]
_GIVEN = _VECTOR.copy(readonly=True)
_STRETCH_ROWS = 128


@compiled((_GIVEN, _GIVEN, types.uint16[::1]))
def find_bins(values: Floats, edges: Floats, bins: Ints) -> None:
    """1 + the number of edges at or below each value, or 0 for NaN. `edges` end in infinities,
    to a length that is a power of two."""
    # Rows take each halving together, so that no row's comparisons wait for another's.
    for start in range(0, len(values), _STRETCH_ROWS):
        first, end = np.uint64(start), np.uint64(min(start + _STRETCH_ROWS, len(values)))
        bins[first:end] = 0
        step = len(edges) // 2
        while step:
            for i in range(first, end):
                bins[i] += step * (values[i] >= edges[np.uint64(bins[i] + step - 1)])
            step //= 2
        for i in range(first, end):
            bins[i] += values[i] == values[i]


@compiled((_MATRIX, _LAYOUT, _VECTOR, _MATRIX))
def expand(coefficients: Floats, layout: Ints, bases: Floats, tables: Floats) -> None:
    """Adds each component's `leftᵀ · coefficients · right` to its table.

    A row of `layout` holds where its coefficients and its table start, and then for each basis
    its start, directions and bins. With no left basis, each bin has a coefficient, and the right
    one holds the bins' shares of the rows, by which the table is centred.
    """
    for k in range(len(coefficients)):
        for at, cell, left, lefts, heights, right, rights, width in layout:
            theta, table = coefficients[k, at:], tables[k, cell:]
            if not lefts:
                mean = (theta[:width] * bases[right : right + width]).sum()
                for b in range(width):
                    table[b] += theta[b] - mean
            line = np.empty(width)
            for i in range(lefts):
                line[:] = 0.0
                for j in range(rights):
                    times, basis = theta[i * rights + j], bases[right + j * width :]
                    for b in range(width):
                        line[b] += times * basis[b]
                for a in range(heights):
                    times, row = bases[left + i * heights + a], table[a * width :]
                    for b in range(width):
                        row[b] += times * line[b]


@compiled((_MATRIX, _LAYOUT, _VECTOR, _MATRIX, types.boolean))
def contract(
    tables: Floats, layout: Ints, bases: Floats, coefficients: Floats, centres: bool
) -> None:
    """The transpose of `expand`."""
    for k in range(len(coefficients)):
        for at, cell, left, lefts, heights, right, rights, width in layout:
            theta, table = coefficients[k, at:], tables[k, cell:]
            if not lefts:
                total = table[:width].sum() if centres else 0.0
                for b in range(width):
                    theta[b] = table[b] - total * bases[right + b]
            line = np.empty(width)
            for i in range(lefts):
                line[:] = 0.0
                for a in range(heights):
                    times, row = bases[left + i * heights + a], table[a * width :]
                    for b in range(width):
                        line[b] += times * row[b]
                for j in range(rights):
                    total, basis = 0.0, bases[right + j * width :]
                    for b in range(width):
                        total += line[b] * basis[b]
                    theta[i * rights + j] = total


@inlined
def _softmax_slopes(z: Floats, labels: Ints, weights: Floats, first: int, end: int) -> float:
    """A neuron at a time, so that each loop takes several rows at once."""
    top, total, loss = z[0, first:end].copy(), np.zeros(end - first), 0.0
    for k in range(len(z)):
        scores = z[k, first:end]
        for i in range(len(top)):
            top[i] = max(top[i], scores[i])
    for i in range(len(top)):
        loss += weights[first + i] * (top[i] - z[labels[first + i], first + i])
    for k in range(len(z)):
        scores = z[k, first:end]
        for i in range(len(top)):
            scores[i] = exp(scores[i] - top[i])
            total[i] += scores[i]
    for i in range(len(top)):
        loss += weights[first + i] * math.log(total[i])
        total[i] = weights[first + i] / total[i]
    for k in range(len(z)):
        scores = z[k, first:end]
        for i in range(len(top)):
            scores[i] *= total[i]
    for i in range(first, end):
        z[labels[i], i] -= weights[i]
    return loss


@compiled((_CODES, types.uint32[::1], _MATRIX, types.int32[::1], _VECTOR, _MATRIX, _INT, _INT))
def log_loss(
    codes: Ints,
    starts: Ints,
    tables: Floats,
    labels: Ints,
    weights: Floats,
    z: Floats,
    first: int,
    end: int,
) -> float:
    """Adds the tables' cells to these rows of the (neurons, rows) scores `z`, and turns those
    into the slopes of the rows' weighted log loss, which it returns."""
    neurons, loss, rows = len(z), 0.0, range(np.uint64(first), np.uint64(end))
    for k in range(neurons):
        table, scores = tables[k], z[k]
        for i in rows:
            score = 0.0
            for j in range(len(starts)):
                score += table[np.uint32(starts[j] + codes[i, j])]
            scores[i] += score
    if neurons > 1:
        for start in range(first, end, _STRETCH_ROWS):
            loss += _softmax_slopes(z, labels, weights, start, min(start + _STRETCH_ROWS, end))
        return loss
    for i in rows:
        error, cost = logistic_error(z[0, i], labels[i] != 0)
        z[0, i] = -weights[i] * error
        loss += weights[i] * cost
    return loss


@compiled((_CODES, types.uint32[::1], _MATRIX, _MATRIX, _INT, _INT))
def add_to_cells(
    codes: Ints, starts: Ints, by_row: Floats, tables: Floats, first: int, end: int
) -> None:
    """Adds each row's value to its cell in every table."""
    for k in range(len(by_row)):
        table, values = tables[k], by_row[k]
        for i in range(np.uint64(first), np.uint64(end)):
            value = values[i]
            for j in range(len(starts)):
                table[np.uint32(starts[j] + codes[i, j])] += value
