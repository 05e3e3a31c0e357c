"""What each algorithm minimises. The formulas themselves are compiled in `kernels`."""

from dataclasses import dataclass

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.learning.hyperparameters import Activation, Algorithm

STEP, LINEAR, SIGMOID, TANH, LOGISTIC, SOFTMAX = range(6)

# numpy converts a Python number at every call, which for one row is half of the work.
_ZERO, _BOTH_SIGNS = np.zeros(()), np.array([[-1.0, 1.0]])


@dataclass(frozen=True)
class Rule:
    code: int
    cost: str
    # An upper bound on the cost's second derivative in z, which bounds the stable step.
    curvature: float


_SQUARED = "half the sum of squared errors"
_RULES = {
    "perceptron": Rule(STEP, "number of mistakes", 1.0),
    "linear": Rule(LINEAR, _SQUARED, 1.0),
    "sigmoid": Rule(SIGMOID, _SQUARED, 0.08),
    "tanh": Rule(TANH, _SQUARED, 1.25),
    "logistic": Rule(LOGISTIC, "summed log loss", 0.25),
    "softmax": Rule(SOFTMAX, "summed log loss", 0.5),
}


def rule_for(algorithm: Algorithm, activation: Activation | None, classes: int) -> Rule:
    if algorithm == "logistic" and classes > 2:
        return _RULES["softmax"]
    return _RULES[activation or algorithm]


def neuron_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def decide(scores: Floats) -> Ints:
    """The class of each row of (rows, neurons) scores. One neuron picks the second class at 0."""
    if scores.shape[1] == 1:
        return (scores[:, 0] >= _ZERO).view(np.int8)
    winners: Ints = scores.argmax(axis=1)
    return winners


def probabilities(scores: Floats) -> Floats:
    """(rows, classes) probabilities from a logistic model's (rows, neurons) scores."""
    if scores.shape[1] == 1:
        # The scores (0, z), less the larger of the two. Sums along so short an axis are slow.
        odds = np.exp(np.minimum(scores * _BOTH_SIGNS, _ZERO))
        total = odds[:, :1] + odds[:, 1:]
    else:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        total = odds.sum(axis=1, keepdims=True)
    shares: Floats = odds / total
    return shares


def flattened(by_neuron: Floats) -> Floats:
    """Without the neuron axis where there is only one, as scikit-learn has it."""
    return by_neuron[:, 0] if by_neuron.shape[1] == 1 else by_neuron
