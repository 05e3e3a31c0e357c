"""Logistic regression or least squares on new rows, held near a model whose own rows are gone.

Anchor rows stand in for those. Each is labelled with the old model's own output, so that their
cost is least at the old weights, and rises as the old rows' cost would.
"""

from dataclasses import replace

import numpy as np

from linclf.arrays import Floats
from linclf.learning.design import Design, State
from linclf.learning.objective import Objective
from linclf.learning.quasi_newton import minimise
from linclf.learning.rules import Rule
from linclf.learning.trainer import Labelled, Progress, Run
from linclf.threads import serial_blas

_EPOCHS, _TOLERANCE, _MEMORY = 30, 1e-4, 5
# A fitted model is surer of its rows, and its cost flatter, than one at zero weights.
_FLATNESS = 0.3


def fit_anchored(
    new: Labelled,
    anchors: list[Design],
    stiffness: Floats,
    rule: Rule,
    start: State,
    epochs: int | None,
    progress: Progress | None,
) -> Run:
    """`anchors` have row weights. `stiffness` is the penalty on each column's change."""
    classes, state, limit = len(start.class_weights), start.copy(), epochs or _EPOCHS
    objective = Objective(*new, start.class_weights, rule, 0.0)
    old = [Objective(x, np.zeros(len(x), np.int32), np.ones(classes), rule, 0.0) for x in anchors]
    with serial_blas():
        # Either gradient is linear in the labels, so less this tangent they are the outputs.
        tangents = [each.at(start.weights) for each in old]

        def evaluate(weights: Floats) -> tuple[float, Floats]:
            change, (cost, gradient) = weights - start.weights, objective.at(weights)
            for each, (height, slope) in zip(old, tangents, strict=True):
                own_cost, own_gradient = each.at(weights)
                cost += own_cost - height - float(np.vdot(slope, change))
                gradient += own_gradient - slope
            return cost + 0.5 * float(
                np.vdot(change * stiffness, change)
            ), gradient + change * stiffness

        curvature = stiffness + 1e-9 + _FLATNESS / classes * sum(map(_squares, [objective, *old]))
        first = evaluate(state.weights)
        costs = [first[0]]
        for cost, step in minimise(
            evaluate, lambda x: x / curvature, state.weights, first, _TOLERANCE, _MEMORY
        ):
            state.move(step)
            if progress:
                progress(len(costs) / limit, costs)
            if len(costs) == limit:
                break
            costs.append(cost)
    state = replace(state, epochs=state.epochs + len(costs), rows=state.rows + len(new[1]))
    return Run(
        state,
        "lbfgs",
        costs,
        [],
        "epochs" if len(costs) == epochs else "converged",
        state.learning_rate,
    )


def _squares(objective: Objective) -> Floats:
    """Each column's weighted sum of squares, with the bias last."""
    total = float(objective.row_weights.sum())
    means, variances = objective.design.moments(objective.row_weights / total)
    return np.append(total * (variances + means**2), total)
