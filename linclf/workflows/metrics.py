"""How good a set of predictions is. The definitions are scikit-learn's."""

from collections.abc import Sequence

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.documents import Label
from linclf.model.decision import Decision
from linclf.model.report import ClassMetrics, Metrics


def measure(truth: Ints, scores: Floats, classes: Sequence[Label], decision: Decision) -> Metrics:
    """From class positions and (rows, neurons) scores."""
    count = len(classes)
    cells = truth.astype(np.int64) * count + decision.choose(scores)
    confusion = np.bincount(cells, minlength=count * count).reshape(count, count)
    ranks = decision.probabilities(scores) if decision.gives_probabilities and count > 2 else scores
    return from_confusion(confusion, classes, _roc_auc(truth, ranks))


def from_confusion(confusion: Ints, classes: Sequence[Label], roc_auc: float | None) -> Metrics:
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = right / np.maximum(predicted, 1), right / np.maximum(actual, 1)
    f1 = 2 * right / np.maximum(actual + predicted, 1)
    return Metrics(
        rows=int(actual.sum()),
        accuracy=right.sum() / actual.sum(),
        majority_accuracy=actual.max() / actual.sum(),
        balanced_accuracy=recall[actual > 0].mean(),
        macro_f1=f1[actual + predicted > 0].mean(),
        roc_auc=roc_auc,
        classes=list(classes),
        per_class=[
            ClassMetrics(
                label=label,
                precision=precision[at],
                recall=recall[at],
                f1=f1[at],
                support=int(actual[at]),
            )
            for at, label in enumerate(classes)
        ],
        confusion_matrix=confusion.tolist(),
    )


def _roc_auc(truth: Ints, scores: Floats) -> float | None:
    """The chance that a row of a class outranks another row, ties counting half."""
    areas = []
    for neuron, column in enumerate(scores.T):
        is_member = truth == (neuron if scores.shape[1] > 1 else 1)
        members, others = np.sort(column[is_member]), np.sort(column[~is_member])
        if len(members) and len(others):
            below = others.searchsorted(members).sum() + others.searchsorted(members, "right").sum()
            areas.append(below / (2 * len(members) * len(others)))
    return float(np.mean(areas)) if areas else None


def weak_model_warnings(metrics: Metrics) -> list[str]:
    chance = 1 / sum(1 for entry in metrics.per_class if entry.support)
    if metrics.accuracy > metrics.majority_accuracy or chance == 1:
        return []
    warning = (
        f"The model is no better than always predicting the majority class: accuracy "
        f"{metrics.accuracy:.1%} against {metrics.majority_accuracy:.1%}."
    )
    # A model weighted to find a rare class gives up plain accuracy on purpose.
    if metrics.balanced_accuracy > chance + 0.15:
        warning += (
            f" It does find rarer classes: balanced accuracy {metrics.balanced_accuracy:.1%}."
        )
    return [warning]
