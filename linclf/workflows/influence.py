"""How far each row moves a metric. From that, its standard error needs no resampling."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from linclf.arrays import Floats, Ints, Mask
from linclf.model.decision import Decision
from linclf.model.report import Metric
from linclf.workflows.metrics import at_or_above, log_losses, one_against_rest, rates

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Answers:
    truth: Ints
    scores: Floats
    decision: Decision

    def __getitem__(self, rows: Ints | Mask) -> Answers:
        return Answers(self.truth[rows], self.scores[rows], self.decision)

    def rankings(self) -> list[tuple[Floats, Mask]]:
        """Each neuron's scores and its class's rows, where the rows have both kinds."""
        shares = self.decision.ranked(self.scores)
        return [(x, own) for x, own in one_against_rest(self.truth, shares) if np.ptp(own * 1)]

    def influences(self, metric: Metric) -> Floats:
        """One a row. They add up to zero, and their squares to the metric's variance."""
        truth, count = self.truth, len(self.truth)
        if metric in ("roc_auc", "average_precision"):
            of_ranking = of_roc_auc if metric == "roc_auc" else _of_average_precision
            rankings = self.rankings()
            return sum((of_ranking(*each) for each in rankings), np.zeros(count)) / len(rankings)
        chosen = self.decision.choose(self.scores)
        if metric in ("balanced_accuracy", "macro_f1"):
            return _of_class_mean(truth, chosen, metric)
        if metric == "accuracy":
            each = 1.0 * (chosen == truth)
        elif metric == "log_loss":
            each = log_losses(truth, self.decision.probabilities(self.scores))
        else:
            errors = self.decision.probabilities(self.scores)
            errors[np.arange(count), truth] -= 1
            each = np.square(errors).sum(axis=1) / (2 if errors.shape[1] == 2 else 1)
        return np.asarray((each - each.mean()) / count)


def _of_class_mean(truth: Ints, chosen: Ints, metric: Metric) -> Floats:
    is_right, classes = chosen == truth, int(max(truth.max(), chosen.max())) + 1
    right, actual, predicted = (
        np.bincount(each, minlength=classes) for each in (truth[is_right], truth, chosen)
    )
    _, recall, f1 = rates(right, actual, predicted)
    if metric == "balanced_accuracy":
        return np.asarray((is_right - recall[truth]) / actual[truth] / np.count_nonzero(actual))
    both = actual + predicted
    moved = (2 * is_right - f1[truth]) / both[truth] - f1[chosen] / both[chosen]
    return np.asarray(moved / np.count_nonzero(both))


def of_roc_auc(scores: Floats, is_member: Mask) -> Floats:
    """DeLong's placements."""
    found = np.empty(len(scores))
    for own, sign in ((is_member, 1), (~is_member, -1)):
        mine, theirs = scores[own], np.sort(scores[~own])
        below = (theirs.searchsorted(mine) + theirs.searchsorted(mine, "right")) / (2 * len(theirs))
        found[own] = sign * (below - below.mean()) / len(mine)
    return found


def _of_average_precision(scores: Floats, is_member: Mask) -> Floats:
    members, everyone = np.sort(scores[is_member]), np.sort(scores)
    called = at_or_above(everyone, members)
    precisions = at_or_above(members, members) / called
    # A row counts in the precision of every member at or below it.
    reach = members.searchsorted(scores, "right")
    gains, losses = (np.append(0, x.cumsum())[reach] for x in (1 / called, precisions / called))
    own = precisions[np.maximum(reach - 1, 0)] - precisions.mean() + gains
    return np.asarray((is_member * own - losses) / len(members))


def margin(influences: Floats, groups: Ints | None = None) -> float:
    """Half the width of the confidence interval. The rows of a group count as one."""
    if groups is not None:
        numbers = np.unique(groups, return_inverse=True)[1]
        influences = np.bincount(numbers, influences).astype(np.float64)
    squares, freedom = np.square(influences), max(len(influences) - 1, 1)
    # The largest counts twice, since a few rows that differ understate how many might.
    variance = (squares.sum() + squares.max()) * len(influences) / freedom
    z = NormalDist().inv_cdf(0.5 + CONFIDENCE / 2)
    # Student's t, by Cornish and Fisher's series.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return float(t * variance**0.5)
