"""Whether a new model should take a live one's place.

They are judged by ROC AUC. Labels that are wrong or lost at random would reward a new model's log
loss and accuracy for learning the mistakes, but not its ranking. Labels that are wrong by some rule
can be learned like true ones, so they must be told by how they contradict the live model.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.arrays import Ints
from linclf.documents import Label
from linclf.errors import InputError, counted, quoted
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.model.report import Metrics, Verdict
from linclf.tables.reader import as_table
from linclf.workflows.comparison import answers_of, compare_answers, incomparable, run_both
from linclf.workflows.doubts import leak_warnings
from linclf.workflows.evaluation import ENOUGH_ROWS, Tested
from linclf.workflows.examples import Examples, gather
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
_LEARNED_BY_LIVE = "held out of the new one, but learned by the live one"
# A class this many times commoner or rarer than the live model expects is taken for a fault.
_RATE_CHANGE = 1.5
_LEAST_ROWS = 5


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
    examples = gather(as_table(data, limits), recipe, limits)
    if why := incomparable(live, examples.plan.target.name, examples.classes.labels):
        return _stays(f"The two cannot be compared. {why}")
    if leaks := [x for x in leak_warnings(examples) if x not in live.training.warnings]:
        return _stays(f"Its labels may be broken. {leaks[0]}")
    try:
        old = Tested(live, labelled_rows(live, examples.table, limits))
    except InputError as error:
        return _stays(f"The live version cannot read this table to be compared. {error.detail}")
    kept = np.arange(len(examples.labels))[learned_subset(examples, recipe)]
    among_old = old.new.positions.searchsorted(examples.positions).clip(max=len(old.scores) - 1)
    is_shared = (old.new.positions[among_old] == examples.positions)[kept]
    is_tested = is_shared & old.is_fresh[among_old[kept]]
    which = _NEW_TO_BOTH if old.overlap else "held out of the new one"
    if is_tested.sum() < min(ENOUGH_ROWS, is_shared.sum()):
        # That can only favour the live model, so a win is still a win.
        is_tested, which = is_shared, _LEARNED_BY_LIVE
    seed, count = recipe.hyperparameters.seed, recipe.folds or DEFAULT_FOLDS
    divider = _strictest_divider(live, examples)
    folds = divider[kept].folds_among(np.flatnonzero(is_tested), count, seed)
    if not folds:
        return _stays("There are too few rows to hold any out and compare the two.")
    folds = [Fold(kept[fold.kept], kept[fold.held]) for fold in folds]
    held = run_trial(examples, folds, recipe.trial, progress)
    answers = (
        answers_of(old)[among_old[held.rows]],
        Answers(held.labels, held.scores, held.decision),
    )
    groups = divider[held.rows].groups
    return _judge(live, answers, examples.classes.labels, groups, which)


def _strictest_divider(live: Model, examples: Examples) -> Divider:
    """A recipe that forgets the live version's groups or order must not win by that."""
    divider, by_name = examples.divider, {x.name: x for x in examples.table.profile.columns}
    if divider.groups is None and live.training.group_by in by_name:
        divider = replace(divider, groups=examples.groups(live.training.group_by))
    column = by_name.get(live.training.order_by or "")
    if divider.times is None and column and column.kind in ("number", "date"):
        divider = replace(divider, times=np.nan_to_num(examples.quantities(column), nan=-np.inf))
    return divider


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
        old, own = run_both(live, base, data, None, limits, keeps_values=True)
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
    return _stays(f"It takes {ENOUGH_ROWS} rows that are new to both, and there are {rows}.")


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
    if not are_labels_trusted and (doubt := _doubt_of_labels(live, answers[0])):
        objection = f"{doubt} If they are right, promote it yourself, or use `compare_on`."
    elif after - 0.5 < 1.5 * margin(answers[1].influences("roc_auc"), groups):
        objection = "The new version is not clearly better than chance."
    elif ranking.better != 1 and which == _LEARNED_BY_LIVE:
        objection = "No rows are new to both, and `compare_on` would be fairer to the new version."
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
        f"the live one's {before:.3f}, a difference of {low:+.3f} to {high:+.3f}, on "
        f"{counted(ranking.rows, 'row')} {which}.",
        rows=ranking.rows,
        difference=ranking.difference,
        interval=ranking.interval,
    )


def _doubt_of_labels(live: Model, answers: Answers) -> str | None:
    """Only a good live model is believed before them."""
    own = live.training.held_out_metrics or live.training.training_metrics
    if (own.roc_auc or 0) < _TRUSTED_AUC:
        return None
    if (at := _swapped_class(own, answers)) is not None:
        label = quoted(live.classes[at])
        return f"The labels look swapped: the live version takes the {label} rows for others."
    found = np.bincount(answers.truth, minlength=len(live.classes))
    # Either its training or its probabilities may explain the classes' shares.
    shares = [np.array([each.support for each in own.per_class]) / own.rows]
    if live.gives_probabilities:
        shares.append(live.decision.probabilities(answers.scores).mean(axis=0))
    expected = found.clip(np.min(shares, 0) * found.sum(), np.max(shares, 0) * found.sum())
    noise = 3 * np.sqrt((expected + 1) * (1 + found.sum() / own.rows))
    excess = np.maximum(found - expected * _RATE_CHANGE, expected / _RATE_CHANGE - found)
    is_off = (excess > 0) & (np.abs(found - expected) > noise)
    if not is_off.any():
        return None
    at = int(is_off.argmax())
    return (
        f"Some labels look lost or wrong: {found[at]:,} rows are {quoted(live.classes[at])}, "
        f"where the live version expects about {expected[at]:,.0f}."
    )


def _swapped_class(own: Metrics, answers: Answers) -> int | None:
    """One that is ranked clearly worse than by chance, or now nearly always taken for another."""
    chosen = answers.decision.choose(answers.scores)
    for scores, is_member in answers.rankings():
        at, count = int(answers.truth[is_member][0]), int(is_member.sum())
        auc = roc_auc(np.sort(scores[is_member]), np.sort(scores[~is_member]))
        given = np.bincount(chosen[is_member], minlength=len(own.classes))
        is_mistaken = len(given) > 2 and given[at] < count / 10 and given.max() > 0.7 * count
        if count >= _LEAST_ROWS and (
            0.5 - auc > 1.5 * margin(of_roc_auc(scores, is_member))
            or (is_mistaken and own.per_class[at].recall > 0.7 and count >= 2 * _LEAST_ROWS)
        ):
            return at
    return None
