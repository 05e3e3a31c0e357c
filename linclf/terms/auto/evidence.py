"""How much likelier the rows would be with one more component, judged without fitting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints, spans
from linclf.learning.additive import Bins, Component
from linclf.terms.auto.grids import Side
from linclf.threads import each

# Prior variances to try, in squared units of the score.
_VARIANCES = np.array([0.003, 0.015, 0.07, 0.35])
_SCREENED_DIRECTIONS, _FEWER_DIRECTIONS, _SCREENED_CELLS = 8, 4, 200
_STRETCH_ROWS = 1_024


@dataclass(frozen=True)
class Evidence:
    gains: Floats  # the logarithm of each candidate's Bayes factor
    variances: Floats  # the prior variance under which it gains most

    def discoveries(self, level: float, least_gain: float) -> Ints:
        """The best candidates first. The more of them show a gain, the less each must show.

        This is Wang and Ramdas's e-BH procedure, in which a lower `level` is stricter.
        """
        order = np.argsort(-self.gains, kind="stable")
        needed = np.log(len(order) / (level * np.arange(1, len(order) + 1)))
        passed = np.flatnonzero(self.gains[order] > np.maximum(needed, least_gain))
        return order[: passed[-1] + 1 if len(passed) else 0]


def of_components(candidates: Sequence[Component], gradient: Floats, diagonal: Floats) -> Evidence:
    """From the (neurons, coefficients) gradient and Hessian's diagonal at zero coefficients."""
    shape = np.concatenate([candidate.shape for candidate in candidates])
    firsts = np.cumsum([0, *(len(candidate.shape) for candidate in candidates[:-1])])
    gains = [
        np.add.reduceat(_gains(np.square(gradient), diagonal, variance * shape).sum(axis=0), firsts)
        for variance in _VARIANCES
    ]
    return _averaged(np.array(gains))


def score_statistic(candidates: Sequence[Component], gradient: Floats, spread: Floats) -> float:
    """For all of them at once: standard normal if none is needed, and higher if some are."""
    shape = np.concatenate([candidate.shape for candidate in candidates])
    excess = ((np.square(gradient) - spread) * shape).sum()
    return float(excess / np.sqrt(2 * np.square(spread * shape).sum() + 1e-300))


def of_pairs(
    sides: Sequence[Side], bins: Sequence[Bins], slopes: Floats, curvatures: Floats
) -> tuple[Ints, Evidence]:
    """(pairs, 2) positions among `sides`, and their evidence. `bins` are the sides' own.

    A pair's coefficients multiply products of two directions, so one matrix product gives the
    gradients of all pairs at once.
    """
    most = int(np.clip(_SCREENED_CELLS // len(sides), _FEWER_DIRECTIONS, _SCREENED_DIRECTIONS))
    bases = [side.directions.values[:most].astype(np.float32) for side in sides]
    shapes = np.concatenate([side.directions.variances[:most] for side in sides]).astype(np.float32)
    size, neurons = len(shapes), len(slopes)
    slopes32, roots = slopes.astype(np.float32), np.sqrt(curvatures.mean(axis=0), dtype=np.float32)

    def sums(half: slice) -> Any:
        """Each neuron's gradient, and then the Hessian's diagonal, which they share."""
        found = np.zeros((neurons + 1, size, size), np.float32)
        for span in spans(half.stop - half.start, _STRETCH_ROWS):
            rows = slice(half.start + span.start, half.start + span.stop)
            x = np.vstack(
                [basis.take(own[rows], axis=1) for basis, own in zip(bases, bins, strict=True)]
            )
            for k in range(neurons):
                found[k] += (x * slopes32[k, rows]) @ x.T
            x *= x
            x *= roots[rows]
            found[-1] += x @ x.T
        return found

    summed = np.sum(each(sums, spans(len(roots), -(-len(roots) // 2)), len(roots) * size), axis=0)
    squares, shape = np.square(summed[:-1]).mean(axis=0), np.outer(shapes, shapes)
    firsts = np.cumsum([0, *(len(basis) for basis in bases[:-1])])
    first, second = np.triu_indices(len(sides), 1)
    gains = []
    for variance in _VARIANCES.tolist():
        by_row = np.add.reduceat(neurons * _gains(squares, summed[-1], variance * shape), firsts)
        gains.append(np.add.reduceat(by_row, firsts, axis=1)[first, second])
    return np.column_stack([first, second]), _averaged(np.array(gains, float))


def _gains(squared_gradient: Floats, curvature: Floats, prior: Any) -> Floats:
    """Of each coefficient, by Laplace's approximation: what it would fit, less what it costs."""
    information = curvature * prior
    gains: Floats = 0.5 * (squared_gradient * prior / (1 + information) - np.log1p(information))
    return gains


def _averaged(gains: Floats) -> Evidence:
    """From (variances, candidates) gains."""
    mean = np.logaddexp.reduce(gains, axis=0) - np.log(len(gains))
    return Evidence(mean, _VARIANCES[gains.argmax(axis=0)])
