"""Enough of a two-class model's scores to measure it again under another threshold.

A sketch has four columns: the part, the class, a score, and how many rows that stands for. Parts
from 0 up are the folds.
"""

from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.model.decision import Decision
from linclf.model.report import Training
from linclf.workflows.metrics import of_confusion, of_folds

TRAINING, VALIDATION = -2, -1
# Counts are exact up to this many rows of a class, and beyond it within 0.05% of them.
_POINTS = 1_000


def sketch(part: int, truth: Ints, scores: Floats, folds: int = 1) -> list[Floats]:
    pieces = []
    for label in (0, 1) if scores.shape[1] == 1 else ():
        ordered = np.sort(scores[truth == label, 0])
        count = min(len(ordered), max(2 * _POINTS // (folds + 1), 20))
        ends = np.linspace(0, len(ordered), count + 1).round().astype(int)
        columns = part, label, ordered[(ends[:-1] + ends[1:]) // 2], np.diff(ends)
        pieces.append(np.column_stack(np.broadcast_arrays(*columns)))
    return pieces


def stacked(pieces: list[Floats]) -> Floats:
    return np.vstack([np.empty((0, 4)), *pieces])


def remeasured(training: Training, points: Floats, decision: Decision) -> dict[str, Any]:
    """The metrics of `training`, by field, with the labels that `decision` gives."""
    parts, truth, rows = points[:, 0].astype(int), points[:, 1].astype(int), points[:, 3]
    chosen, found = decision.choose(points[:, 2:3]), {}
    for name, own in (
        ("training_metrics", parts == TRAINING),
        ("validation_metrics", parts == VALIDATION),
        ("cross_validation", parts >= 0),
    ):
        if own.any() and (metrics := getattr(training, name)):
            cells = np.bincount((2 * truth + chosen)[own], rows[own], 4).astype(int)
            changes = of_confusion(cells.reshape(2, 2), training.classes)
            if name == "cross_validation":
                changes |= of_folds(parts[own], (chosen == truth)[own], rows[own])
                changes["threshold"] = decision.threshold
            found[name] = type(metrics)(**dict(metrics) | changes)
    return found
