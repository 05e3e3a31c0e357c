"""L-BFGS for the default logistic model, started from the curvature of a sample of the rows.

That start makes correlated or unscaled columns converge in a few passes. SciPy's L-BFGS cannot
take one, and cannot run an exact number of epochs.
"""

from collections.abc import Callable, Iterator

import numpy as np

from linclf.arrays import Floats
from linclf.learning import two_loop
from linclf.learning.design import State
from linclf.learning.objective import Objective

_MEMORY, _MEMORY_WEIGHTS = 20, 10_000_000
_FULL_CURVATURE_WIDTH = 400
_SAMPLE_ROWS_A_COLUMN = 200
_HALVINGS = 40


def curvature_sample(objective: Objective) -> Objective:
    return objective.sampled(max(5_000, _SAMPLE_ROWS_A_COLUMN * objective.shape[1]))


def total_stiffness(sample: Objective) -> float:
    """The trace of its Gram matrix, which on a narrow table the solver builds anyway."""
    is_narrow = sample.shape[1] <= _FULL_CURVATURE_WIDTH
    return float(sample.gram.trace() if is_narrow else sample.row_norms.sum())


def quasi_newton_epochs(
    objective: Objective, sample: Objective, state: State, tolerance: float
) -> Iterator[list[float]]:
    """One step an epoch. At the minimum the weights stay, and the same cost is yielded."""
    start = objective.at(state.weights)
    memory = min(_MEMORY, 2 + _MEMORY_WEIGHTS // state.weights.size)
    solve, cost = _curvature_solver(sample), start[0]
    for new_cost, step in minimise(objective.at, solve, state.weights, start, tolerance, memory):
        state.move(step)
        yield [cost]
        cost = new_cost
    while True:
        yield [cost]


def minimise(
    evaluate: Callable[[Floats], tuple[float, Floats]],
    solve: Callable[[Floats], Floats],
    weights: Floats,
    start: tuple[float, Floats],
    tolerance: float,
    memory: int,
) -> Iterator[tuple[float, Floats]]:
    """Yields each step with the cost after it, for the caller to add to `weights` in place.

    `solve` divides a gradient by a guess at the curvature, and `start` is the first evaluation.
    """
    (cost, gradient), size, count = start, weights.size, 0
    steps, changes, products = np.empty((memory, size)), np.empty((memory, size)), np.empty(memory)
    shares, scale = np.empty(memory), 1.0
    while True:
        direction = gradient.flatten()
        two_loop.first_loop(direction, steps, changes, products, shares, count)
        direction = scale * solve(direction.reshape(weights.shape)).ravel()
        two_loop.second_loop(direction, steps, changes, products, shares, count)
        step = -direction.reshape(weights.shape)
        gain = -float(np.vdot(step, gradient))
        if not gain > max(tolerance, 1e-15) * cost:
            return
        for _ in range(_HALVINGS):
            new_cost, new_gradient = evaluate(weights + step)
            if new_cost <= cost - 1e-4 * gain:
                break
            step, gain = step / 2, gain / 2
        else:
            return
        change = new_gradient - gradient
        product, length = float(np.vdot(step, change)), float(np.vdot(change, solve(change)))
        # On classes that a plane separates, the gradient shrinks until its square is 0.
        if product > 0 and length > 0:
            at, count = count % memory, count + 1
            steps[at], changes[at], products[at] = step.ravel(), change.ravel(), product
            scale = product / length
        cost, gradient = new_cost, new_gradient
        yield cost, step


def _curvature_solver(sample: Objective) -> Callable[[Floats], Floats]:
    """Divides a gradient by the cost's curvature: all of it, or on wide tables its diagonal."""
    size = sample.shape[1]
    # A fitted model is surer of its rows, and its cost flatter, than one at zero weights.
    flatness = 0.4 / len(sample.class_weights)
    if size <= _FULL_CURVATURE_WIDTH:
        curvature = flatness * sample.gram
        diagonal = curvature.ravel()[:: size + 1]  # a view, through which the matrix is changed
        diagonal[:-1] += sample.l2
        scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
        scales = scale[:, None] * scale
        curvature /= scales
        # The ridge keeps columns that repeat each other invertible.
        diagonal += 1e-9
        inverse = np.linalg.inv(curvature) / scales
        return lambda gradient: gradient @ inverse
    total = float(sample.row_weights.sum())
    means, variances = sample.design.moments(sample.row_weights / total)
    diagonal = flatness * total * variances + sample.l2
    diagonal[diagonal == 0] = 1.0

    def solve(gradient: Floats) -> Floats:
        # As if the columns were centred. Uncentred, they all move with the bias and each other.
        step = (gradient[:, :-1] - gradient[:, -1:] * means) / diagonal
        return np.column_stack([step, gradient[:, -1] / (flatness * total) - step @ means])

    return solve
