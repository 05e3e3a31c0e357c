"""Two models on the same rows: which is better, and how sure that is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from linclf.arrays import Ints
from linclf.documents import Label
from linclf.errors import InputError, counted, listed, quoted
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.model.report import LOSSES, Comparison, Metric
from linclf.tables.keys import exact_key, key
from linclf.workflows.evaluation import ENOUGH_ROWS, Tested
from linclf.workflows.influence import Answers, margin
from linclf.workflows.metrics import measure
from linclf.workflows.new_rows import labelled_rows

if TYPE_CHECKING:
    from linclf.workflows.new_rows import LabelledRows

_OF_SCORES = (*LOSSES, "roc_auc", "average_precision")


def compare(
    first: Model,
    second: Model,
    data: "LabelledRows",
    *,
    metric: Metric | None = None,
    group_by: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Comparison:
    """By log loss if both give probabilities, else by accuracy.

    `group_by` defaults to the models' own, if the rows have that column.
    """
    if why := incomparable(first, second.training.target, second.classes):
        raise InputError("incomparable_versions", why)
    metric = _checked(metric, first, second)
    pair = run_both(first, second, data, group_by, limits)
    is_fresh, warnings = pair[0].is_fresh & pair[1].is_fresh, pair[0].new.warnings
    warnings = list(dict.fromkeys(warnings + pair[1].new.warnings))
    if not is_fresh.all() and is_fresh.sum() < ENOUGH_ROWS:
        is_fresh = np.ones_like(is_fresh)
        warnings.append(
            "One or both trained on these rows, which favours the one that knows them by heart. "
            "Compare them on a table that neither has seen."
        )
    elif not is_fresh.all():
        warnings.append(f"Used only the {counted(int(is_fresh.sum()), 'row')} new to both.")
    if metric in _OF_SCORES and first.decision.threshold != second.decision.threshold:
        warnings.append(
            f"Their thresholds differ, which {metric} does not see. To compare their labels, set "
            "`metric` to accuracy, balanced_accuracy or macro_f1."
        )
    answers = [answers_of(each)[is_fresh] for each in pair]
    groups = pair[0].new.groups
    found = compare_answers(
        answers,
        [first.classes, second.classes],
        metric,
        None if groups is None else groups[is_fresh],
    )
    return found.model_copy(update={"warnings": warnings})


def incomparable(model: Model, target: str, classes: Sequence[Label]) -> str | None:
    """Why a model of this target and these classes answers another question."""
    if key(model.training.target) != key(target):
        return f"One predicts {quoted(model.training.target)}, and the other {quoted(target)}."
    if set(map(exact_key, model.classes)) != set(map(exact_key, classes)):
        return f"One has the classes {listed(model.classes)}, and the other {listed(classes)}."
    return None


def _checked(metric: Metric | None, first: Model, second: Model) -> Metric:
    has_probabilities = first.gives_probabilities and second.gives_probabilities
    if metric in LOSSES and not has_probabilities:
        detail = f"{metric} needs probabilities, which only logistic models give."
        raise InputError("no_probabilities", f"{detail} Choose another `metric`.")
    if (
        metric == "average_precision"
        and len(first.classes) == 2
        and first.classes != second.classes
    ):
        detail = "Their classes are in different orders, so each is precise about another."
        raise InputError("incomparable_versions", f"{detail} Choose another `metric`.")
    return metric or ("log_loss" if has_probabilities else "accuracy")


def run_both(
    first: Model,
    second: Model,
    data: "LabelledRows",
    group_by: str | None,
    limits: Limits,
    keeps_values: bool = False,
) -> tuple[Tested, Tested]:
    """On the rows with a label for both. The first's have the groups, the second's the values."""
    try:
        column = group_by or second.training.group_by or first.training.group_by
        rows = labelled_rows(first, data, limits, column)
    except InputError as error:
        if group_by or not column or error.code not in ("missing_feature", "wrong_width"):
            raise
        rows = labelled_rows(first, data, limits)
    others = labelled_rows(second, data, limits, keeps_values=keeps_values)
    shared, *picked = np.intersect1d(rows.positions, others.positions, True, return_indices=True)
    if not len(shared):
        raise InputError("no_rows", "No row has a label that both models know.")
    return Tested(first, rows[picked[0]]), Tested(second, others[picked[1]])


def answers_of(tested: Tested) -> Answers:
    return Answers(tested.new.labels, tested.scores, tested.model.decision)


def compare_answers(
    answers: Sequence[Answers], classes: Sequence[list[Label]], metric: Metric, groups: Ints | None
) -> Comparison:
    pairs = zip(answers, classes, strict=True)
    metrics = [measure(each.truth, each.scores, own, each.decision) for each, own in pairs]
    before, after = (getattr(each, metric) for each in metrics)
    if before is None:
        raise InputError("one_class", f"The rows have only one class, so they have no {metric}.")
    if len(answers[0].truth if groups is None else np.unique(groups)) < 2:
        raise InputError("too_few_rows", "One row, or one group, gives no interval. Send more.")
    difference = after - before
    width = margin(answers[1].influences(metric) - answers[0].influences(metric), groups)
    # Two equal models may differ in their last digits.
    is_clear = abs(difference) > width + 1e-12
    return Comparison(
        metric=metric,
        rows=metrics[0].rows,
        metrics=metrics,
        difference=difference,
        interval=[difference - width, difference + width],
        better=int((difference < 0) == (metric in LOSSES)) if is_clear else None,
    )
