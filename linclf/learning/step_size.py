"""The automatic learning rate: a step, derived from the data, that cannot diverge."""

import math
from dataclasses import replace

import numpy as np

from linclf.errors import InputError
from linclf.learning.objective import Objective
from linclf.learning.rules import LINEAR, STEP, rule_for

_EXACT_WIDTH = 256
_POWER_ITERATIONS = 20


def safe_rate(objective: Objective, batch_size: int) -> float:
    """Half the largest stable step, or less where single rows would make the cost noisy."""
    rows = len(objective.design)
    if objective.rule.code == STEP:
        # From zero weights, the perceptron's rate scales them and changes nothing else.
        return rounded_down(1 / (10 + objective.l2))
    if batch_size >= rows:
        stiffness = _largest_eigenvalue(objective)
    else:
        norms = objective.row_norms
        stable = min(batch_size * norms.max(), norms.sum())
        # Many rows make enough progress in an epoch with a smaller, quieter step.
        quiet = norms.mean() * max(10, rows / (50 * objective.design.row_cells))
        stiffness = max(stable, quiet)
    return rate_for_stiffness(objective, stiffness, min(1, batch_size / rows))


def rate_for_stiffness(objective: Objective, stiffness: float, share: float = 1) -> float:
    if not math.isfinite(stiffness):
        raise InputError("numbers_too_large", "The features are too large to square. Rescale them.")
    return rounded_down(1 / (objective.rule.curvature * stiffness + objective.l2 * share))


def _largest_eigenvalue(objective: Objective) -> float:
    """Of the Gram matrix. On wide tables, an estimate well inside the step's margin of two."""
    size = objective.shape[1]
    if size <= _EXACT_WIDTH:
        gram = objective.gram
        return float(np.linalg.eigvalsh(gram)[-1]) if np.isfinite(gram).all() else math.inf
    linear = objective
    if objective.rule.code != LINEAR:
        linear = replace(objective, rule=rule_for("adaline_gd", "linear", 2))
    # A linear neuron's gradient changes by the Gram matrix times the change of its weights.
    at_zero = linear.unpenalised(np.zeros((1, size)))[1]
    vector, length = np.random.default_rng(0).normal(size=(1, size)), math.inf
    for _ in range(_POWER_ITERATIONS):
        vector = linear.unpenalised(vector / np.linalg.norm(vector))[1] - at_zero
        length = float(np.linalg.norm(vector))
    return length


def rounded_down(rate: float) -> float:
    """To three digits, so that the reported rate can be typed back in."""
    unit = 10.0 ** (math.floor(math.log10(rate)) - 2)
    return float(f"{math.floor(rate / unit + 1e-9) * unit:.3g}")
