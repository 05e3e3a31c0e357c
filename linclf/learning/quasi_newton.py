"""L-BFGS for the default logistic model, started from the curvature of a sample of the rows.

That start makes correlated or unscaled columns converge in a few passes. SciPy's L-BFGS cannot
take one, and cannot run an exact number of epochs.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from linclf.arrays import Floats
from linclf.learning.design import State
from linclf.learning.objective import Objective

_MEMORY, _MEMORY_WEIGHTS = 20, 10_000_000
_FULL_CURVATURE_WIDTH = 400
_SAMPLE_ROWS_A_COLUMN = 200
_HALVINGS = 40

History = deque[tuple[Floats, Floats, float]]


def curvature_sample(objective: Objective) -> Objective:
    return objective.sampled(max(5_000, _SAMPLE_ROWS_A_COLUMN * objective.shape[1]))


def quasi_newton_epochs(
    objective: Objective, sample: Objective, state: State, tolerance: float
) -> Iterator[list[float]]:
    """One step an epoch. At the minimum the weights stay, and the same cost is yielded."""
    solve = _curvature_solver(sample)
    history: History = deque(maxlen=min(_MEMORY, 2 + _MEMORY_WEIGHTS // state.weights.size))
    cost, gradient = objective.at(state.weights)
    while True:
        step = -_direction(gradient, history, solve)
        gain = -float(np.vdot(step, gradient))
        if not gain > max(tolerance, 1e-15) * cost:
            break
        for _ in range(_HALVINGS):
            new_cost, new_gradient = objective.at(state.weights + step)
            if new_cost <= cost - 1e-4 * gain:
                break
            step, gain = step / 2, gain / 2
        else:
            break
        change = new_gradient - gradient
        if (product := float(np.vdot(step, change))) > 0:
            history.append((step, change, product))
        state.move(step)
        yield [cost]
        cost, gradient = new_cost, new_gradient
    while True:
        yield [cost]


def _direction(gradient: Floats, history: History, solve: Callable[[Floats], Floats]) -> Floats:
    """The two-loop recursion."""
    direction, shares = gradient.copy(), []
    for step, change, product in reversed(history):
        shares.append(np.vdot(step, direction) / product)
        direction -= shares[-1] * change
    direction = solve(direction)
    if history:
        _, change, product = history[-1]
        direction *= product / np.vdot(change, solve(change))
    for (step, change, product), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / product) * step
    return direction


def _curvature_solver(sample: Objective) -> Callable[[Floats], Floats]:
    """Divides a gradient by the cost's curvature: all of it, or on wide tables its diagonal."""
    size = sample.shape[1]
    # A fitted model is surer of its rows, and its cost flatter, than one at zero weights.
    flatness = 0.4 / len(sample.class_weights)
    if size <= _FULL_CURVATURE_WIDTH:
        penalty = np.append(np.full(size - 1, sample.l2), 0.0)
        curvature = flatness * sample.gram + np.diag(penalty)
        scale = np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), 1.0))
        scales = np.outer(scale, scale)
        # The ridge keeps columns that repeat each other invertible.
        inverse = np.linalg.inv(curvature / scales + 1e-9 * np.eye(size)) / scales
        return lambda gradient: gradient @ inverse
    total, means, variances = _moments(sample)
    diagonal = flatness * total * variances + sample.l2
    diagonal[diagonal == 0] = 1.0

    def solve(gradient: Floats) -> Floats:
        # As if the columns were centred. Uncentred, they all move with the bias and each other.
        step = (gradient[:, :-1] - gradient[:, -1:] * means) / diagonal
        return np.column_stack([step, gradient[:, -1] / (flatness * total) - step @ means])

    return solve


def _moments(sample: Objective) -> tuple[float, Floats, Floats]:
    """The rows' summed weight, and each column's weighted mean and variance."""
    design, weights = sample.design, sample.row_weights
    shares, dense = weights / weights.sum(), design.numbers.shape[1]
    means = np.zeros(design.width)
    for column in design.codes.T:
        means += np.bincount(column[column >= 0], shares[column >= 0], design.width)
    squares = means.copy()
    if design.is_sparse:
        sparse = design.sparse
        columns, values = sparse.columns[sparse.used], sparse.values[sparse.used]
        weighted = shares[sparse.rows] * values
        means += np.bincount(columns, weighted, design.width)
        squares += np.bincount(columns, weighted * values, design.width)
    means[:dense] = shares @ design.numbers
    squares[:dense] = np.einsum("i,ij,ij->j", shares, design.numbers, design.numbers)
    return float(weights.sum()), means, np.maximum(squares - means**2, 1e-12 * squares)
