# mypy: disable-error-code="untyped-decorator"
"""The rules' loops. They share one file because numba's cache watches only a function's own."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from linclf.arrays import Floats, Ints
from linclf.learning.compiling import compiled, inlined
from linclf.learning.rules import LINEAR, LOGISTIC, SIGMOID, SOFTMAX, STEP
from linclf.learning.series import logistic_error

# One signature each, with read-only inputs, so that no kind of array compiles a second copy.
_INT, _FLOAT = types.int64, types.float64
_VECTOR, _MATRIX, _ORDER = _FLOAT[::1], _FLOAT[:, ::1], types.int32[::1]
_NUMBERS, _VALUES = _MATRIX.copy(readonly=True), _VECTOR.copy(readonly=True)
_CODES, _LABELS = types.int32[:, ::1].copy(readonly=True), _ORDER.copy(readonly=True)

# A design's arrays: the numbers, the codes, and the sparse block's starts, columns and values.
_DESIGN = _NUMBERS, _CODES, _INT[::1].copy(readonly=True), _LABELS, _VALUES

_CACHE_LINE = 64
_PREFETCH_BYTES = 6144
_STRETCH_CELLS = 2048


@intrinsic
def _prefetch(_context: Any, address: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), generate


@inlined
def _neuron_error(rule: int, z: float, is_target: bool) -> tuple[float, float]:
    """One neuron on one row: the cost's negative slope in z, and the cost."""
    target = 1.0 if is_target else 0.0
    if rule == STEP:
        error = target - (1.0 if z >= 0 else 0.0)
        return error, error * error
    if rule == LINEAR:
        error = 2 * target - 1 - z
        return error, 0.5 * error * error
    if rule == LOGISTIC:
        error, cost = logistic_error(z, is_target)
        return error, cost
    if rule == SIGMOID:
        output = 1 / (1 + math.exp(-z))
        error = target - output
        return error * output * (1 - output), 0.5 * error * error
    output = math.tanh(z)
    error = 2 * target - 1 - output
    return error * (1 - output * output), 0.5 * error * error


@inlined
def _row_errors(
    rule: int, z: Floats, i: int, neurons: int, target: int, weight: float, costs: Floats
) -> None:
    """Turns the scores `z[i]` into weighted errors, and adds to each neuron's cost."""
    if neurons == 1 or rule != SOFTMAX:
        for k in range(neurons):
            error, cost = _neuron_error(rule, z[i, k], k == target)
            # In this order the error stays in a register for the step that waits for it.
            costs[k] += weight * cost
            z[i, k] = weight * error
        return
    top = z[i, 0]
    for k in range(neurons):
        top = max(top, z[i, k])
    shortfall = top - z[i, target]
    total = 0.0
    for k in range(neurons):
        z[i, k] = math.exp(z[i, k] - top)
        total += z[i, k]
    for k in range(neurons):
        z[i, k] *= -weight / total
    z[i, target] += weight
    costs[0] += weight * (math.log(total) + shortfall)


@inlined
def _score(weights: Floats, k: int, numbers: Floats, codes: Ints, i: Any) -> float:
    score = 0.0
    for j in range(numbers.shape[1]):
        score += weights[k, j] * numbers[i, j]
    for j in range(codes.shape[1]):
        if codes[i, j] >= 0:
            score += weights[k, codes[i, j]]
    return float(score + weights[k, weights.shape[1] - 1])


@inlined
def _add_row(into: Floats, k: int, numbers: Floats, codes: Ints, i: Any, times: float) -> None:
    for j in range(numbers.shape[1]):
        into[k, j] += times * numbers[i, j]
    for j in range(codes.shape[1]):
        if codes[i, j] >= 0:
            into[k, codes[i, j]] += times
    into[k, into.shape[1] - 1] += times


@inlined
def _sparse_score(
    weights: Floats, k: int, starts: Ints, columns: Ints, values: Floats, i: Any
) -> float:
    score = 0.0
    for entry in range(np.uint64(starts[i]), np.uint64(starts[np.int64(i) + 1])):
        score += weights[k, np.uint32(columns[entry])] * values[entry]
    return score


@inlined
def _add_sparse(
    into: Floats, k: int, starts: Ints, columns: Ints, values: Floats, i: Any, times: float
) -> None:
    for entry in range(np.uint64(starts[i]), np.uint64(starts[np.int64(i) + 1])):
        into[k, np.uint32(columns[entry])] += times * values[entry]


@compiled((_ORDER, _INT, _INT))
def shuffle(order: Ints, seed: int, epoch: int) -> None:
    """Fills `order` with the permutation for this seed and epoch: Fisher-Yates on SplitMix64."""
    state = (np.uint64(seed) << np.uint64(32)) + np.uint64(epoch)
    for i in range(len(order)):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        j = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i


@inlined
def _prefetch_row(numbers: Floats, codes: Ints, labels: Ints, i: int, size: int) -> None:
    start = np.int64(numbers.ctypes.data) + i * 8 * numbers.shape[1]
    for offset in range(0, size, _CACHE_LINE):
        _prefetch(start + offset)
    _prefetch(start + size - 8)
    _prefetch(np.int64(codes.ctypes.data) + i * 4 * codes.shape[1])
    _prefetch(np.int64(labels.ctypes.data) + i * 4)


@inlined
def _epoch(
    data: tuple[Floats, Ints, Ints, Ints, Floats, Ints, Floats, Floats, Ints],
    learned: tuple[Floats, Floats, Floats, Floats, Floats],
    task: tuple[int, int, float, int],
    neurons: int,
    batch_size: int,
    decay: float,
    averaging: bool,
    is_sparse: bool,
    is_weighted: bool,
) -> None:
    """A batch gathers its steps in `change`. For single rows, that is `weights` itself."""
    numbers, codes, starts, columns, values, labels, class_weights, row_weights, order = data
    weights, change, lag, z, cost = learned
    first_class, rule, rate, steps = task
    (rows, dense), width, in_batch = numbers.shape, weights.shape[1], 0
    fetched = min(8 * dense, _PREFETCH_BYTES // 4)
    ahead = min(32, _PREFETCH_BYTES // (fetched + 1)) if numbers.size + codes.size > 1 << 16 else 0
    for position in range(rows):
        if ahead and position + ahead < rows:
            # Shuffled rows defeat the processor's own prefetcher.
            _prefetch_row(numbers, codes, labels, order[np.uint64(position + ahead)], fetched)
        i = np.uint64(order[position])
        for k in range(neurons):
            z[0, k] = _score(weights, k, numbers, codes, i)
            if is_sparse:
                z[0, k] += _sparse_score(weights, k, starts, columns, values, i)
        label = labels[i]
        weight = class_weights[np.uint32(label)] * (row_weights[i] if is_weighted else 1.0)
        _row_errors(rule, z, 0, neurons, label - first_class, weight, cost)

        in_batch += 1
        batch_ends = batch_size == 1 or in_batch == batch_size or position == rows - 1
        if batch_ends and decay:
            shrink = decay * in_batch
            for k in range(neurons):
                if averaging:
                    for j in range(width - 1):
                        lag[k, j] -= steps * shrink * weights[k, j]
                for j in range(width - 1):
                    weights[k, j] *= 1 - shrink
        for k in range(neurons):
            error = z[0, k]
            if error != 0:
                _add_row(change, k, numbers, codes, i, rate * error)
                if is_sparse:
                    _add_sparse(change, k, starts, columns, values, i, rate * error)
                if averaging:
                    _add_row(lag, k, numbers, codes, i, steps * rate * error)
                    if is_sparse:
                        _add_sparse(lag, k, starts, columns, values, i, steps * rate * error)
        if batch_ends:
            in_batch = 0
            steps += 1
            if batch_size > 1:
                for k in range(neurons):
                    for j in range(width):
                        weights[k, j] += change[k, j]
                        change[k, j] = 0.0


@compiled(
    (
        *_DESIGN, _LABELS, _VALUES, _VALUES, _ORDER, _MATRIX, _MATRIX, _MATRIX,
        _INT, _INT, _INT, _FLOAT, _FLOAT, _INT, _INT, _INT,
    )
)  # fmt: skip
def row_epochs(
    numbers: Floats,
    codes: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    labels: Ints,
    class_weights: Floats,
    row_weights: Floats,
    order: Ints,
    weights: Floats,
    lag: Floats,
    costs: Floats,
    first_class: int,
    rule: int,
    batch_size: int,
    rate: float,
    decay: float,
    steps: int,
    seed: int,
    first_epoch: int,
) -> None:
    """Runs an epoch of per-row or mini-batch steps for each row of `costs` (epochs, neurons).

    Neuron k stands for class `first_class + k`. `decay` is the share of the weights that one
    row's part of the penalty removes. A negative `seed` keeps `order` as it is given.
    """
    data = numbers, codes, starts, columns, values, labels, class_weights, row_weights, order
    is_sparse, is_weighted = len(starts) > 0, len(row_weights) > 0
    neurons, averaging = len(weights), lag.size > 0
    z, cost = np.empty((1, neurons)), np.empty(neurons)
    change = weights if batch_size == 1 else np.zeros(weights.shape)
    is_plain = batch_size == 1 and not (decay or averaging or is_sparse or is_weighted)
    for epoch in range(len(costs)):
        if seed >= 0:
            shuffle(order, seed, first_epoch + epoch)
        cost[:] = 0.0
        task = first_class, rule, rate, steps + epoch * -(-len(order) // batch_size)
        # With constants for arguments, the compiler strips the loop to what the usual run needs.
        if is_plain and neurons == 1:
            _epoch(data, (weights, weights, lag, z, cost), task, 1, 1, 0.0, False, False, False)
        elif is_plain:
            _epoch(
                data, (weights, weights, lag, z, cost), task, neurons, 1, 0.0, False, False, False
            )
        else:
            learned = weights, change, lag, z, cost
            _epoch(
                data, learned, task, neurons, batch_size, decay, averaging, is_sparse, is_weighted
            )
        for k in range(neurons):
            costs[epoch, k] = cost[k]


@inlined
def _row_weight(class_weights: Floats, row_weights: Floats, labels: Ints, i: Any) -> float:
    given = row_weights[i] if len(row_weights) else 1.0
    return float(class_weights[np.uint32(labels[i])] * given)


@inlined
def _slopes(rule: int, z: Floats, row_weights: Floats, labels: Ints, own_class: int) -> float:
    """Turns a lone neuron's scores into the slopes of the rows' cost, which it returns."""
    total = 0.0
    for i in range(len(labels)):
        error, cost = _neuron_error(rule, z[i], labels[i] == own_class)
        z[i] = -row_weights[i] * error
        total += row_weights[i] * cost
    return total


@compiled((*_DESIGN, _LABELS, _VALUES, _VALUES, _NUMBERS, _MATRIX, _INT, _INT))
def neuron_gradient(
    numbers: Floats,
    codes: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    labels: Ints,
    class_weights: Floats,
    row_weights: Floats,
    weights: Floats,
    gradient: Floats,
    own_class: int,
    rule: int,
) -> float:
    """For a lone neuron: adds these rows' gradient to `gradient`, and returns their cost."""
    # In stretches that stay in the cache, so that no row waits for the one before it.
    stretch, total = 1 + _STRETCH_CELLS // (numbers.shape[1] + 32), 0.0
    z, shares = np.empty(stretch), np.empty(stretch)
    for start in range(0, len(numbers), stretch):
        first, end = np.uint64(start), np.uint64(min(start + stretch, len(numbers)))
        for i in range(first, end):
            z[i - first] = _score(weights, 0, numbers, codes, i)
        for i in range(first, end if len(starts) else first):
            z[i - first] += _sparse_score(weights, 0, starts, columns, values, i)
        for i in range(first, end):
            shares[i - first] = _row_weight(class_weights, row_weights, labels, i)
        # With a constant for its rule, the loop takes several rows at once.
        if rule == LOGISTIC:
            total += _slopes(LOGISTIC, z, shares, labels[first:end], own_class)
        else:
            total += _slopes(rule, z, shares, labels[first:end], own_class)
        for i in range(first, end):
            _add_row(gradient, 0, numbers, codes, i, z[i - first])
        for i in range(first, end if len(starts) else first):
            _add_sparse(gradient, 0, starts, columns, values, i, z[i - first])
    return total


@inlined
def _add_multiple(into: Floats, at: Any, times: float, source: Floats, source_at: Any) -> None:
    for k in range(into.shape[1]):
        into[np.uint32(at), k] += times * source[np.uint32(source_at), k]


@compiled((_MATRIX, *_DESIGN[1:], _LABELS, _VALUES, _VALUES, _NUMBERS, _MATRIX, _INT))
def layer_gradient(
    z: Floats,
    codes: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    labels: Ints,
    class_weights: Floats,
    row_weights: Floats,
    weights: Floats,
    gradient: Floats,
    rule: int,
) -> float:
    """The same for a neuron to each class, and for all but the numbers, which are left to BLAS.

    `z` comes in as the numbers' scores, and leaves as errors. `weights` and `gradient` are
    (columns, neurons), so that one cell of a row meets its weights side by side.
    """
    (rows, neurons), bias = z.shape, len(weights) - 1
    costs = np.zeros(neurons)
    for i in range(rows):
        entries = range(starts[i], starts[i + 1]) if len(starts) else range(0)
        _add_multiple(z, i, 1.0, weights, bias)
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                _add_multiple(z, i, 1.0, weights, codes[i, j])
        for entry in entries:
            _add_multiple(z, i, values[entry], weights, columns[entry])
        weight = _row_weight(class_weights, row_weights, labels, i)
        _row_errors(rule, z, i, neurons, labels[i], weight, costs)
        _add_multiple(gradient, bias, -1.0, z, i)
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                _add_multiple(gradient, codes[i, j], -1.0, z, i)
        for entry in entries:
            _add_multiple(gradient, columns[entry], -values[entry], z, i)
    return float(costs.sum())


@compiled((*_DESIGN, _VALUES, _MATRIX))
def add_sparse_gram(
    numbers: Floats,
    codes: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    row_weights: Floats,
    gram: Floats,
) -> None:
    """Adds the Gram matrix's rows for every column but the dense ones."""
    for i in range(len(numbers)):
        first, entries = (starts[i], starts[i + 1] - starts[i]) if len(starts) else (0, 0)
        for j in range(-entries, codes.shape[1] + 1):
            column, times = len(gram) - 1, row_weights[i]
            if j < 0:
                column, times = columns[first - j - 1], times * values[first - j - 1]
            elif j < codes.shape[1]:
                column = codes[i, j]
            if column >= 0:
                _add_row(gram, column, numbers, codes, i, times)
                if entries:
                    _add_sparse(gram, column, starts, columns, values, i, times)
