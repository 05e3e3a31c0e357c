"""The threshold that meets a goal on some labelled scores."""

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import InputError
from linclf.model.decision import Decision
from linclf.model.goals import Goal
from linclf.workflows.metrics import at_or_above, rates


def choose_threshold(
    goal: Goal, truth: Ints, scores: Floats, decision: Decision, fallback: float | None = None
) -> float:
    """Midway between two rows. `fallback` takes the place of a refusal."""
    values = decision.compared(scores)[:, 0]
    members, others = np.sort(values[truth == 1]), np.sort(values[truth == 0])
    distinct = np.unique(values)
    # The last cut calls no row positive.
    lowest, highest = (0, 1) if decision.gives_probabilities else distinct[[0, -1]] + [-1, 1]
    ends = np.concatenate([[lowest], distinct, [highest]])
    cuts = ends[:-1] / 2 + ends[1:] / 2
    found, false_alarms = at_or_above(members, cuts), at_or_above(others, cuts)
    precision, recall, f1 = rates(found, len(members), found + false_alarms)
    if not (len(members) and len(others)):
        problem = "The rows have only one class, so no threshold can be chosen on them."
    elif precision.max() < (goal.min_precision or 0):
        problem = (
            f"No threshold reaches a precision of {goal.min_precision:g}. The best is "
            f"{precision.max():.3f}. Ask for less, or train a better model."
        )
    else:
        if goal.cost:
            merit = goal.cost.false_negative * found - goal.cost.false_positive * false_alarms
        elif goal.min_recall:
            merit = np.where(recall >= goal.min_recall, precision, -1)
        elif goal.min_precision:
            merit = np.where(precision >= goal.min_precision, found + precision / 2, -1)
        elif goal.maximize == "balanced_accuracy":
            merit = recall - false_alarms / len(others)
        else:
            merit = f1 if goal.maximize == "f1" else found - false_alarms
        best = np.flatnonzero(merit == merit.max())
        return float(cuts[best[len(best) // 2]])
    if fallback is None:
        raise InputError("unreachable_goal", problem)
    return fallback
