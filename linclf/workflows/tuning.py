"""A grid search, on cross-validation's folds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from linclf.errors import DivergedError
from linclf.learning.rules import neuron_count
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.report import LOSSES, Candidate, Metric
from linclf.tables.reader import as_table
from linclf.workflows.examples import gather
from linclf.workflows.grid import TuningRecipe
from linclf.workflows.held_out import HeldOut, make_folds, part_of, run_trials
from linclf.workflows.recipe import Recipe, Trial
from linclf.workflows.training import Trained, train_on
from linclf.workflows.validation import Validation

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

# With more scores than this among the candidates, the winner's folds are run again instead.
_KEPT_SCORES = 10_000_000


@dataclass(frozen=True)
class Tuned(Trained):
    leaderboard: list[Candidate]
    metric: Metric


def tune(
    data: "TableLike",
    recipe: TuningRecipe,
    *,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Tuned:
    """Ranks the grid's candidates on the same folds, and trains the best on all the rows."""
    trials = recipe.trials(limits)
    examples, metric = gather(as_table(data, limits), recipe, limits), recipe.ranking_metric(trials)
    scores = len(trials) * len(examples.labels) * neuron_count(len(examples.classes.labels))
    folds, searching = make_folds(examples, recipe), part_of(progress, 0, 0.95)
    outcomes = run_trials(examples, folds, trials, searching, keeps_scores=scores <= _KEPT_SCORES)
    sign = 1 if metric in LOSSES else -1
    while True:
        rows = [_candidate(*pair, metric) for pair in zip(trials, outcomes, strict=True)]
        ranking = sorted(
            range(len(rows)),
            key=lambda at: (rows[at].status == "diverged", sign * (rows[at].score or 0)),
        )
        if isinstance(outcome := outcomes[best := ranking[0]], DivergedError):
            outcome.detail = f"Every candidate diverged. {outcome.detail}"
            raise outcome
        winner = _recipe_of(trials[best], recipe)
        folded = Validation(outcome, recipe.goal) if outcome.fold_scores else None
        try:
            trained = train_on(examples, winner, dataset, part_of(progress, 0.95, 1), folded)
        except DivergedError as error:
            # Steps are summed, so a rate that suits a fold can be too large for all the rows.
            error.detail = f"It was stable on the folds, but not on all the rows. {error.detail}"
            outcomes[best] = error.with_traceback(None)
        else:
            ranked = [rows[at].model_copy(update={"rank": n}) for n, at in enumerate(ranking, 1)]
            return Tuned(trained.model, winner, trained.validation, ranked, metric)


def _recipe_of(trial: Trial, recipe: TuningRecipe) -> Recipe:
    held_out = {"validation_fraction": recipe.hyperparameters.validation_fraction}
    own = {
        "algorithm": trial.algorithm,
        "hyperparameters": trial.settings.model_copy(update=held_out),
        "terms": trial.terms,
        "pairs": trial.pairs,
    }
    return Recipe.model_validate(recipe.own_fields() | own)


def _candidate(trial: Trial, outcome: HeldOut | DivergedError, metric: Metric) -> Candidate:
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
        row.status, row.fold_scores = "succeeded", outcome.by_fold(metric)
        row.score, row.mean_accuracy = outcome.mean(metric), outcome.mean("accuracy")
    return row
