"""Whether a new model should take a live one's place.

They are judged by ROC AUC. Labels that are partly wrong or lost would reward a new model's log loss
and accuracy for learning the mistakes, but they cannot improve its ranking.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.arrays import Ints
from linclf.documents import Label
from linclf.errors import InputError, counted, quoted
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.model.report import Verdict
from linclf.tables.reader import as_table
from linclf.workflows.comparison import answers_of, compare_answers, incomparable, run_both
from linclf.workflows.evaluation import ENOUGH_ROWS, Tested
from linclf.workflows.examples import gather
from linclf.workflows.folds import Divider, Fold
from linclf.workflows.held_out import learned_subset, part_of, run_trial
from linclf.workflows.influence import Answers, margin, of_roc_auc
from linclf.workflows.metrics import roc_auc
from linclf.workflows.new_rows import labelled_rows
from linclf.workflows.recipe import DEFAULT_FOLDS, Recipe
from linclf.workflows.updating import learn_on

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike
    from linclf.workflows.new_rows import LabelledRows

# A live model this good is believed before labels that say the opposite.
_TRUSTED_AUC = 0.65
_NEW_TO_BOTH = "that neither learned from"


def _stays(reason: str) -> Verdict:
    return Verdict(promoted=False, reason=reason)


def challenge(
    live: Model,
    data: "TableLike",
    recipe: Recipe,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Verdict:
    """Whether `recipe` on `data` beats `live`, in folds over the rows that are new to that."""
    examples = gather(as_table(data), recipe, limits)
    if why := incomparable(live, examples.plan.target.name, examples.classes.labels):
        return _stays(f"The two cannot be compared. {why}")
    try:
        old = Tested.on(live, labelled_rows(live, examples.table, limits))
    except InputError as error:
        return _stays(f"The live version cannot read this table to be compared. {error.detail}")
    kept = np.arange(len(examples.labels))[learned_subset(examples, recipe)]
    among_old = old.new.positions.searchsorted(examples.positions).clip(max=len(old.scores) - 1)
    is_shared = (old.new.positions[among_old] == examples.positions)[kept]
    is_tested = is_shared & old.is_fresh[among_old[kept]]
    which = _NEW_TO_BOTH if old.overlap else "held out of the new one"
    if is_tested.sum() < min(ENOUGH_ROWS, is_shared.sum()):
        # That can only favour the live model, so a win is still a win.
        is_tested, which = is_shared, "held out of the new one, but learned by the live one"
    seed, count = recipe.hyperparameters.seed, recipe.folds or DEFAULT_FOLDS
    folds = examples.divider[kept].folds_among(np.flatnonzero(is_tested), count, seed)
    if not folds:
        return _stays("There are too few rows to hold any out and compare the two.")
    folds = [Fold(kept[fold.kept], kept[fold.held]) for fold in folds]
    held = run_trial(examples, folds, recipe.trial, progress)
    answers = (
        answers_of(old)[among_old[held.rows]],
        Answers(held.labels, held.scores, held.decision),
    )
    groups = examples.divider[held.rows].groups
    return _judge(live, answers, examples.classes.labels, groups, which)


def challenge_update(
    live: Model,
    base: Model,
    data: "LabelledRows",
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
    **settings: Any,
) -> Verdict:
    """Whether `base`, updated with `data` under `update`'s settings, beats `live`."""
    if why := incomparable(live, base.training.target, base.classes):
        return _stays(f"The two cannot be compared. {why}")
    try:
        old, own = run_both(live, base, data, None, limits)
    except InputError as error:
        return _stays(f"The live version cannot read these rows to be compared. {error.detail}")
    fresh = np.flatnonzero(old.is_fresh & own.is_fresh)
    folds = Divider(own.new.labels, old.new.groups, None).folds_among(fresh, DEFAULT_FOLDS, 0)
    if len(fresh) < ENOUGH_ROWS or not folds:
        return _too_few(len(fresh))
    scores = []
    for at, (kept, held) in enumerate(folds):
        share = part_of(progress, at / len(folds), (at + 1) / len(folds))
        updated = learn_on(base, own.new[kept], progress=share, **settings)
        scores.append(updated.scorer.scores(own.new.values[held]))
    rows = np.concatenate([held for _, held in folds])
    answers = answers_of(old)[rows], Answers(own.new.labels[rows], np.vstack(scores), base.decision)
    return _judge(live, answers, base.classes, old.new[rows].groups, _NEW_TO_BOTH)


def challenge_on(
    live: Model, model: Model, data: "LabelledRows", *, limits: Limits = DEFAULT_LIMITS
) -> Verdict:
    """Whether `model` beats `live` on a table whose labels can be trusted."""
    if why := incomparable(live, model.training.target, model.classes):
        return _stays(f"The two cannot be compared. {why}")
    old, new = run_both(live, model, data, None, limits)
    fresh = np.flatnonzero(old.is_fresh & new.is_fresh)
    if len(fresh) < ENOUGH_ROWS:
        return _too_few(len(fresh))
    answers = answers_of(old)[fresh], answers_of(new)[fresh]
    groups = old.new[fresh].groups
    return _judge(live, answers, model.classes, groups, _NEW_TO_BOTH, are_labels_trusted=True)


def _too_few(rows: int) -> Verdict:
    return _stays(f"Both are new to only {counted(rows, 'row')}, and {ENOUGH_ROWS} are needed.")


def _judge(
    live: Model,
    answers: Sequence[Answers],
    classes: list[Label],
    groups: Ints | None,
    which: str,
    are_labels_trusted: bool = False,
) -> Verdict:
    try:
        ranking = compare_answers(answers, [live.classes, classes], "roc_auc", groups)
    except InputError as error:
        return _stays(f"The two cannot be compared. {error.detail}")
    (before, after), (low, high) = (each.roc_auc or 0 for each in ranking.metrics), ranking.interval
    objection = None
    if not are_labels_trusted and (label := _contradicted(live, answers[0])) is not None:
        objection = (
            f"The labels look swapped: the rows called {quoted(label)} are those that the live "
            "version finds least likely to be so. If they are right, promote it yourself."
        )
    elif after - 0.5 < 1.5 * margin(answers[1].influences("roc_auc"), groups):
        objection = "The new version is no better than chance. Check its labels."
    elif ranking.better is None:
        objection = "The new version is not clearly better."
    elif ranking.better == 0:
        objection = "The new version is worse."
    elif all(each.decision.gives_probabilities for each in answers) and (
        compare_answers(answers, [live.classes, classes], "log_loss", groups).better == 0
    ):
        objection = "The new version ranks the rows better, but its log loss is worse."
    return Verdict(
        promoted=objection is None,
        reason=f"{objection or 'The new version is better.'} Its ROC AUC is {after:.3f} against "
        f"the live one's {before:.3f}, a gain of {low:+.3f} to {high:+.3f}, on "
        f"{counted(ranking.rows, 'row')} {which}.",
        rows=ranking.rows,
        difference=ranking.difference,
        interval=ranking.interval,
    )


def _contradicted(live: Model, answers: Answers) -> Label | None:
    """A class that a good live model ranks clearly worse than chance would."""
    own = live.training.held_out_metrics or live.training.training_metrics
    for scores, is_member in answers.rankings() if (own.roc_auc or 0) >= _TRUSTED_AUC else ():
        auc = roc_auc(np.sort(scores[is_member]), np.sort(scores[~is_member]))
        if is_member.sum() >= 5 and 0.5 - auc > 1.5 * margin(of_roc_auc(scores, is_member)):
            return live.classes[int(answers.truth[is_member][0])]
    return None
