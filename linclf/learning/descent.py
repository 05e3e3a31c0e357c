"""Gradient descent. Each generator changes a `State` and yields the costs of the epochs it ran."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from linclf.arrays import Floats, Ints, spans
from linclf.learning import kernels
from linclf.learning.design import State
from linclf.learning.objective import Objective
from linclf.learning.rules import LINEAR, SOFTMAX
from linclf.threads import WORTH_THREADS, each, free_cores

# Work between two returns to Python, where progress and cancelling live.
_CELLS_A_CALL = 30_000_000
_SHUFFLE_AHEAD_ROWS = 50_000
_GRAM_WIDTH = 3_000
# BLAS builds a Gram matrix this many columns wide in the time of one pass over the rows.
_GRAM_COLUMNS_AN_EPOCH = 30


def row_epochs(
    objective: Objective, state: State, batch_size: int, seed: int | None, epochs: int | None
) -> Iterator[list[float]]:
    """Per-row or mini-batch steps. Given `epochs`, several run in one call of the kernel."""
    design, rows, neurons = objective.design, len(objective.design), objective.shape[0]
    cells = design.cells * neurons
    stride = 1 if epochs is None or objective.l2 else max(1, _CELLS_A_CALL // cells)
    # Only softmax ties the neurons together; the other rules can give each core its own.
    cores = 1 if objective.rule.code == SOFTMAX or cells < WORTH_THREADS else free_cores()
    groups = spans(neurons, -(-neurons // cores))
    orders = None
    if seed is not None and rows >= _SHUFFLE_AHEAD_ROWS and free_cores() > 1:
        orders, seed, stride = _shuffled_ahead(rows, seed, state.epochs), None, 1
    order = np.arange(rows, dtype=np.int32)

    def run(group: slice) -> Floats:
        # Copies keep the cores off each other's cache lines.
        weights, lag = state.weights[group].copy(), state.lag[group].copy()
        costs = np.empty((now, len(weights)))
        kernels.row_epochs(
            *design.arrays, objective.labels, objective.class_weights, design.row_weights,
            order if seed is None else order.copy(), weights, lag, costs,
            objective.first_class + group.start, objective.rule.code, batch_size,
            state.learning_rate, state.learning_rate * objective.l2 / rows, state.steps,
            -1 if seed is None else seed, state.epochs,
        )  # fmt: skip
        state.weights[group], state.lag[group] = weights, lag
        return costs

    for done in count(0, stride):
        now = min(stride, epochs - done) if epochs else 1
        order = next(orders) if orders else order
        penalty = objective.penalty(state.weights)
        costs = np.hstack(each(run, groups, cells)).sum(axis=1) + penalty
        state.steps += now * -(-rows // batch_size)
        yield costs.tolist()


def _shuffled_ahead(rows: int, seed: int, first_epoch: int) -> Iterator[Ints]:
    """Each epoch's order, drawn on another core while the epoch before it runs."""
    orders = np.empty((2, rows), np.int32)
    kernels.shuffle(orders[first_epoch % 2], seed, first_epoch)
    with ThreadPoolExecutor(1) as helper:
        for epoch in count(first_epoch):
            drawn = helper.submit(kernels.shuffle, orders[(epoch + 1) % 2], seed, epoch + 1)
            yield orders[epoch % 2]
            drawn.result()


def batch_epochs(objective: Objective, state: State, epochs: int) -> Iterator[list[float]]:
    """One step an epoch, over all rows."""
    widest = min(len(objective.design), _GRAM_COLUMNS_AN_EPOCH * epochs, _GRAM_WIDTH)
    by_gram = objective.rule.code == LINEAR and objective.design.width <= widest
    evaluate = _through_gram(objective) if by_gram else objective.at
    while True:
        cost, gradient = evaluate(state.weights)
        state.move(-state.learning_rate * gradient)
        yield [cost]


def _through_gram(objective: Objective) -> Callable[[Floats], tuple[float, Floats]]:
    """`objective.at` for a linear neuron, at width² a call instead of rows × width.

    The cost is a parabola round any anchor. Near a perfect fit its terms cancel and lose their
    digits, so the anchor then moves to the current weights, with one pass over the rows.
    """
    anchor: tuple[Floats, float, Floats] | None = None

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        nonlocal anchor
        if anchor is not None:
            origin, origin_cost, origin_gradient = anchor
            moved = weights - origin
            gradient = origin_gradient + moved @ objective.gram
            cost = origin_cost + 0.5 * float(np.vdot(moved, origin_gradient + gradient))
            if not cost < 1e-5 * origin_cost:
                return objective.with_penalty(weights, cost, gradient)
        cost, gradient = objective.unpenalised(weights)
        anchor = weights.copy(), cost, gradient.copy()
        return objective.with_penalty(weights, cost, gradient)

    return evaluate
