"""Cross-validation, and the grid search that is built on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import DivergedError, InputError, counted, quoted
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.model.report import Candidate, CrossValidation, Metrics
from linclf.tables.reader import as_table
from linclf.threads import in_order
from linclf.workflows.doubts import flattering_split_warnings, table_warnings
from linclf.workflows.examples import Examples, Subset, gather
from linclf.workflows.folds import Fold
from linclf.workflows.grid import LOSSES, Metric, TuningRecipe
from linclf.workflows.metrics import measure, weak_model_warnings
from linclf.workflows.recipe import FoldedRecipe, Recipe, Trial
from linclf.workflows.split import Split
from linclf.workflows.training import train

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

# With one candidate, each thread holds a fold of its own. Large tables take them in turn.
_CELLS_SIDE_BY_SIDE = 10_000_000

Outcome = list[Metrics] | DivergedError


@dataclass(frozen=True)
class Tuned:
    model: Model
    leaderboard: list[Candidate]
    metric: Metric


def cross_validate(
    data: "TableLike",
    recipe: Recipe,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> CrossValidation:
    """Give a `FoldedRecipe` for other than five folds."""
    folded = recipe if isinstance(recipe, FoldedRecipe) else FoldedRecipe(**dict(recipe))
    examples = gather(as_table(data), folded, limits)
    folds = _folds(examples, slice(None), folded)
    held_scores: list[Floats] = []
    (measured,) = _run_trials(examples, folds, [folded.trial], progress, held_scores)
    if isinstance(measured, DivergedError):
        raise measured
    truth, accuracies = (
        examples.labels[np.concatenate([held for _, held in folds])],
        [fold.accuracy for fold in measured],
    )
    pooled = measure(truth, np.vstack(held_scores), examples.classes.labels, folded.trial.decision)
    # Each fold's model has a scale of its own, so their scores do not rank together.
    pooled.roc_auc, pooled.average_precision = (
        _mean(measured, "roc_auc"),
        _mean(measured, "average_precision"),
    )
    return CrossValidation(
        **dict(pooled),
        folds=len(folds),
        fold_accuracies=accuracies,
        mean_accuracy=float(np.mean(accuracies)),
        std_accuracy=float(np.std(accuracies)),
        rows_left_out=examples.without_label + examples.other_labels,
        warnings=table_warnings(examples)
        + weak_model_warnings(pooled)
        + flattering_split_warnings(examples),
    )


def tune(
    data: "TableLike",
    recipe: TuningRecipe,
    *,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Tuned:
    """Ranks the grid's candidates on the same folds, and trains the best on all the rows."""
    table, trials = as_table(data), recipe.trials(limits)
    examples, metric, settings = (
        gather(table, recipe, limits),
        recipe.ranking_metric(trials),
        recipe.hyperparameters,
    )
    # Rows that will measure the winner must have no say in choosing it.
    folds = _folds(
        examples, examples.divider.hold_out(settings.validation_fraction, settings.seed)[0], recipe
    )
    outcomes, sign = (
        _run_trials(examples, folds, trials, _part_of(progress, 0, 0.95)),
        1 if metric in LOSSES else -1,
    )
    while True:
        rows = [_candidate(*pair, metric) for pair in zip(trials, outcomes, strict=True)]
        ranking = sorted(
            range(len(rows)),
            key=lambda at: (rows[at].status == "diverged", sign * (rows[at].score or 0)),
        )
        if isinstance(failure := outcomes[best := ranking[0]], DivergedError):
            failure.detail = f"Every candidate diverged. {failure.detail}"
            raise failure
        winner, finishing = _recipe_of(trials[best], recipe), _part_of(progress, 0.95, 1)
        try:
            model = train(table, winner, dataset=dataset, limits=limits, progress=finishing)
        except DivergedError as error:
            # Steps are summed, so a rate that suits a fold can be too large for all the rows.
            error.detail = f"It was stable on the folds, but not on all the rows. {error.detail}"
            outcomes[best] = error.with_traceback(None)
        else:
            ranked = enumerate(ranking, 1)
            return Tuned(
                model, [rows[at].model_copy(update={"rank": rank}) for rank, at in ranked], metric
            )


def _recipe_of(trial: Trial, recipe: TuningRecipe) -> Recipe:
    held_out = {"validation_fraction": recipe.hyperparameters.validation_fraction}
    settings = trial.settings.model_copy(update=held_out)
    shared = {name: getattr(recipe, name) for name in Recipe.model_fields}
    return Recipe.model_validate(
        shared
        | {
            "algorithm": trial.algorithm,
            "hyperparameters": settings,
            "terms": trial.terms,
            "pairs": trial.pairs,
        }
    )


def _part_of(progress: Progress | None, start: float, end: float) -> Progress | None:
    return progress and (lambda share, costs: progress(start + share * (end - start), costs))


def _scores(folds: list[Metrics], metric: Metric) -> list[float]:
    """A fold with one class has no ranking."""
    return [score for fold in folds if (score := getattr(fold, metric)) is not None]


def _mean(folds: list[Metrics], metric: Metric) -> float | None:
    return float(np.mean(scores)) if (scores := _scores(folds, metric)) else None


def _folds(examples: Examples, subset: Subset, recipe: FoldedRecipe) -> list[Fold]:
    divider, rows = examples.divider[subset], np.arange(len(examples.labels))[subset]
    _refuse_small_classes(divider.labels, examples.classes.spellings, recipe.folds)
    folds = divider.folds(recipe.folds, recipe.hyperparameters.seed)
    if len(folds) < recipe.folds:
        raise divider.too_coarse(f"{recipe.folds} folds")
    return [Fold(rows[kept], rows[held]) for kept, held in folds]


def _candidate(trial: Trial, outcome: Outcome, metric: Metric) -> Candidate:
    row = Candidate(
        rank=0,
        algorithm=trial.algorithm,
        hyperparameters=trial.given,
        terms=trial.terms,
        status="diverged",
    )
    if isinstance(outcome, DivergedError):
        row.detail = outcome.detail
    else:
        row.status, row.fold_scores = "succeeded", _scores(outcome, metric)
        row.score, row.mean_accuracy = _mean(outcome, metric), _mean(outcome, "accuracy")
    return row


def _run_trials(
    examples: Examples,
    folds: list[Fold],
    trials: Sequence[Trial],
    progress: Progress | None,
    held_scores: list[Floats] | None = None,
) -> list[Outcome]:
    """The folds' tables, which many classes make large, are not kept."""
    measured: list[list[Metrics]] = [[] for _ in trials]
    diverged: dict[int, DivergedError] = {}
    done, total = 0, len(folds) * len(trials)

    def tasks() -> Iterator[tuple[int, Split]]:
        """Each fold is prepared once, for all the candidates with the same terms."""
        for kept, held in folds:
            split = Split(examples, kept, held)
            for at, trial in enumerate(trials):
                if at not in diverged:
                    split.prepare(trial, report)
                    yield at, split

    def report(_share: float, _costs: Sequence[float]) -> None:
        if progress:
            progress(done / total, ())

    def attempt(task: tuple[int, Split]) -> tuple[int, tuple[Metrics, Floats] | DivergedError]:
        at, split = task
        trial = trials[at]
        try:
            fitted = split.fit(trial, report, watch=False)
        except DivergedError as error:
            # Its traceback would keep the fold's matrix alive.
            return at, error.with_traceback(None)
        scores, truth = fitted.scores(True), examples.labels[split.held]
        return at, (measure(truth, scores, examples.classes.labels, trial.decision), scores)

    is_small = len(examples.labels) * len(examples.plan.features) < _CELLS_SIDE_BY_SIDE
    results = in_order(attempt, tasks()) if is_small or len(trials) > 1 else map(attempt, tasks())
    for at, result in results:
        done += 1
        if isinstance(result, DivergedError):
            diverged.setdefault(at, result)
            continue
        if held_scores is not None:
            held_scores.append(result[1])
        measured[at].append(result[0].model_copy(update={"confusion_matrix": [], "per_class": []}))
    return [diverged.get(at, own) for at, own in enumerate(measured)]


def _refuse_small_classes(labels: Ints, spellings: list[str], folds: int) -> None:
    counts = np.bincount(labels)
    if (smallest := int(counts.min())) < folds:
        fewer = f"Use at most {smallest} folds, add" if smallest > 1 else "Add"
        raise InputError(
            "class_too_small",
            f"The class {quoted(spellings[counts.argmin()])} has "
            f"{counted(smallest, 'row')}, too few for {folds} folds. {fewer} rows, or leave it "
            "out with `classes`.",
        )
