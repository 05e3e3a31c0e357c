"""How good a set of predictions is. The definitions are scikit-learn's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints, Mask
from linclf.documents import Label
from linclf.model.decision import Decision
from linclf.model.report import CalibrationBin, ClassMetrics, Metrics, ThresholdMetrics

_CALIBRATION_BINS = 10
_THRESHOLDS = np.array([0.01, 0.02, *np.arange(1, 20) / 20, 0.98, 0.99])
# Under this ROC AUC, or within two standard errors of chance, a model has learned nothing.
_USELESS_AUC = 0.6


def measure(
    truth: Ints,
    scores: Floats,
    classes: Sequence[Label],
    decision: Decision,
    chosen: Ints | None = None,
) -> Metrics:
    """From class positions and (rows, neurons) scores. `chosen` overrides the decision's labels."""
    count = len(classes)
    cells = truth.astype(np.int64) * count + (decision.choose(scores) if chosen is None else chosen)
    confusion = np.bincount(cells, minlength=count * count).reshape(count, count)
    shares = decision.probabilities(scores) if decision.gives_probabilities else None
    sides = one_against_rest(truth, scores if shares is None or count == 2 else shares)
    rankings = [(np.sort(x[own]), np.sort(x[~own])) for x, own in sides]
    both_sides = [ranking for ranking in rankings if all(map(len, ranking))]
    return Metrics(
        **of_confusion(confusion, classes),
        roc_auc=_mean([roc_auc(*ranking) for ranking in both_sides]),
        average_precision=_mean([_average_precision(*ranking) for ranking in both_sides]),
        thresholds=_threshold_table(*rankings[0], decision) if count == 2 else None,
        **({} if shares is None else _of_probabilities(truth, shares)),
    )


def of_confusion(confusion: Ints, classes: Sequence[Label]) -> dict[str, Any]:
    """The metrics that depend on the labels alone."""
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall, f1 = rates(right, actual, predicted)
    return {
        "rows": int(actual.sum()),
        "accuracy": right.sum() / actual.sum(),
        "majority_accuracy": actual.max() / actual.sum(),
        "balanced_accuracy": recall[actual > 0].mean(),
        "macro_f1": f1[actual + predicted > 0].mean(),
        "classes": list(classes),
        "per_class": [
            ClassMetrics(
                label=label,
                precision=precision[at],
                recall=recall[at],
                f1=f1[at],
                support=int(actual[at]),
            )
            for at, label in enumerate(classes)
        ],
        "confusion_matrix": confusion.tolist(),
    }


def of_folds(folds: Ints, is_right: Mask, rows: Floats | float = 1.0) -> dict[str, Any]:
    """Each entry has a fold, and stands for some `rows`."""
    sizes = np.bincount(folds, rows * np.ones(len(folds)))
    accuracies = np.bincount(folds, rows * is_right)[sizes > 0] / sizes[sizes > 0]
    return {
        "folds": len(accuracies),
        "fold_accuracies": accuracies.tolist(),
        "mean_accuracy": accuracies.mean(),
        "std_accuracy": accuracies.std(),
    }


def rates(right: Ints, actual: Any, predicted: Ints) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1."""
    divisors = (np.maximum(rows, 1) for rows in (predicted, actual, actual + predicted))
    return right / next(divisors), right / next(divisors), 2 * right / next(divisors)


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def one_against_rest(truth: Ints, scores: Floats) -> Iterator[tuple[Floats, Mask]]:
    """Each neuron's scores, and which rows are of its class."""
    for at, own in enumerate(scores.T):
        yield own, truth == (at if scores.shape[1] > 1 else 1)


def roc_auc(members: Floats, others: Floats) -> float:
    """The chance that a row of the class outranks another row, ties counting half."""
    below = others.searchsorted(members).sum() + others.searchsorted(members, "right").sum()
    return float(below / (2 * len(members) * len(others)))


def at_or_above(ordered: Floats, cuts: Floats) -> Ints:
    return len(ordered) - ordered.searchsorted(cuts)


def _average_precision(members: Floats, others: Floats) -> float:
    found = at_or_above(members, members)
    return float(np.mean(found / (found + at_or_above(others, members))))


def _threshold_table(members: Floats, others: Floats, decision: Decision) -> list[ThresholdMetrics]:
    """At even probabilities, or else at even steps through the scores."""
    if decision.gives_probabilities:
        thresholds, cuts = _THRESHOLDS, np.log(_THRESHOLDS / (1 - _THRESHOLDS))
    else:
        thresholds = cuts = np.unique(np.quantile(np.concatenate([members, others]), _THRESHOLDS))
    found, false_alarms = at_or_above(members, cuts), at_or_above(others, cuts)
    precision, recall, f1 = rates(found, len(members), found + false_alarms)
    return [
        ThresholdMetrics(
            threshold=thresholds[at],
            precision=precision[at],
            recall=recall[at],
            f1=f1[at],
            true_positives=int(found[at]),
            false_positives=int(false_alarms[at]),
            false_negatives=len(members) - int(found[at]),
            true_negatives=len(others) - int(false_alarms[at]),
        )
        for at in range(len(cuts))
    ]


def log_losses(truth: Ints, shares: Floats) -> Floats:
    return -np.log(np.maximum(shares[np.arange(len(truth)), truth], np.finfo(float).eps))


def _of_probabilities(truth: Ints, shares: Floats) -> dict[str, Any]:
    of_truth, is_binary = shares[np.arange(len(truth)), truth], shares.shape[1] == 2
    squared_error = (np.vdot(shares, shares) - 2 * of_truth.sum()) / len(truth) + 1
    claimed = shares[:, 1] if is_binary else shares.max(axis=1)
    came_true = truth == (1 if is_binary else shares.argmax(axis=1))
    bins = np.minimum((claimed * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    rows, claims, outcomes = (np.bincount(bins, each) for each in (None, claimed, came_true))
    return {
        "log_loss": log_losses(truth, shares).mean(),
        "brier": max(squared_error, 0) / (2 if is_binary else 1),
        "calibration": [
            CalibrationBin(
                low=at / _CALIBRATION_BINS,
                high=(at + 1) / _CALIBRATION_BINS,
                rows=int(rows[at]),
                predicted=claims[at] / rows[at],
                observed=outcomes[at] / rows[at],
            )
            for at in np.flatnonzero(rows).tolist()
        ],
    }


def weak_model_warnings(metrics: Metrics) -> list[str]:
    """With a rare class, accuracy alone would condemn a model that ranks the rows well."""
    if metrics.accuracy > metrics.majority_accuracy or metrics.roc_auc is None:
        return []
    others = metrics.rows * (1 - metrics.majority_accuracy)
    error = (12 * others * metrics.majority_accuracy) ** -0.5
    if metrics.roc_auc < max(_USELESS_AUC, 0.5 + 2 * error):
        return [
            f"The model is no better than always predicting the majority class: accuracy "
            f"{metrics.accuracy:.1%} against {metrics.majority_accuracy:.1%}, and ROC AUC "
            f"{metrics.roc_auc:.2f}."
        ]
    if len(metrics.classes) == 2 and not all(entry.recall for entry in metrics.per_class):
        return [
            f"The model ranks the rows well (ROC AUC {metrics.roc_auc:.2f}), but gives them all "
            'one label. Give it another `threshold`, such as {"maximize": "f1"}.'
        ]
    return []
