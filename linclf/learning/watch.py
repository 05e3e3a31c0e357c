"""Reads a cost history: has the run settled, and has it run away?"""

import math
from dataclasses import dataclass

import numpy as np

from linclf.learning.design import State
from linclf.learning.objective import Objective
from linclf.learning.rules import LINEAR

# A run that is running away goes on to here, so that its curve shows what happened.
_HOPELESS = 1e30
# Noise stays well under this many times the cost of knowing nothing.
_RUNAWAY = 100


@dataclass
class Settling:
    """Says when `patience` epochs in a row have not beaten the best cost by `tolerance`.

    A cost with no noise needs no patience, but must stand still: a jump is an overshoot.
    """

    tolerance: float
    patience: int
    best: float = math.inf
    waited: int = 0

    def has_settled(self, cost: float) -> bool:
        if not self.patience:
            is_still, self.best = abs(cost - self.best) <= self.tolerance * cost, cost
            return cost == 0 or is_still
        if cost < self.best * (1 - self.tolerance):
            self.best, self.waited = cost, 0
        else:
            self.waited += 1
        return cost == 0 or self.waited >= self.patience


class Runaway:
    """Tells a diverging run from one that is only noisy or poor."""

    def __init__(self, objective: Objective, batch_size: int, is_batch: bool, state: State) -> None:
        rows, is_linear = len(objective.design), objective.rule.code == LINEAR
        # Roughly the cost at zero weights, for every rule.
        self._ignorant = 0.5 * rows * objective.shape[0] * float(objective.class_weights.max())
        self._ignorant *= objective.design.row_weights.max(initial=1)
        if state.steps:
            # New rows may simply be far from what the model has learned so far.
            self._ignorant = max(self._ignorant, objective.at(state.weights)[0])
        # A stable step on a parabola never raises the cost, so there any rise is proof.
        self._never_rises = is_linear and is_batch
        # The other rules have bounded errors: only an overshooting penalty feeds on itself.
        self._is_possible = is_linear or state.learning_rate * objective.l2 * batch_size / rows > 2

    def is_hopeless(self, cost: float) -> bool:
        return not cost < _HOPELESS * self._ignorant

    def is_rising(self, costs: list[float]) -> bool:
        """Whether a run that has stopped improving should go on until its fate is plain."""
        if not self._is_possible or len(costs) < 3:
            return False
        is_climbing = costs[-1] > costs[-2] > costs[-3]
        return costs[-1] > 1.1 * (min(costs) if is_climbing else costs[0])

    def first_epoch(self, costs: list[float]) -> int | None:
        """The epoch, from 1, at which the cost ran away for good. None if it did not."""
        history = np.array(costs)
        if self._never_rises:
            rose = ~(np.diff(history) <= 1e-9 * (history[:-1] + self._ignorant))
            if rose.any():
                return int(rose.argmax()) + 2
        elif self._is_possible and not costs[-1] < _RUNAWAY * self._ignorant:
            sane = np.flatnonzero(history < _RUNAWAY * self._ignorant)
            if len(sane) or len(costs) == 1 or not costs[-1] < costs[0] / 10:
                return int(sane[-1]) + 2 if len(sane) else 1
        return len(costs) if self.is_hopeless(costs[-1]) else None
