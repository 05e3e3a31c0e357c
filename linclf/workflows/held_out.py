"""Each row's scores from a model that did not learn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import DivergedError, InputError, counted, quoted
from linclf.learning.trainer import Progress
from linclf.model.decision import Decision
from linclf.model.report import Metrics
from linclf.threads import in_order
from linclf.workflows.examples import Examples, Subset
from linclf.workflows.folds import Fold
from linclf.workflows.metrics import measure
from linclf.workflows.recipe import DEFAULT_FOLDS, Recipe, Trial
from linclf.workflows.split import Split

# With one candidate, each thread holds a fold of its own. Large tables take them in turn.
_CELLS_SIDE_BY_SIDE = 10_000_000


@dataclass
class HeldOut:
    examples: Examples
    folds: list[Fold]
    decision: Decision
    measured: list[Metrics] = field(default_factory=list)  # without tables, which can be large
    fold_scores: list[Floats] = field(default_factory=list)

    @cached_property
    def rows(self) -> Ints:
        """Among the examples, fold after fold."""
        return np.concatenate([held for _, held in self.folds])

    @cached_property
    def labels(self) -> Ints:
        return self.examples.labels[self.rows]

    @cached_property
    def scores(self) -> Floats:
        return np.vstack(self.fold_scores)

    @cached_property
    def fold_numbers(self) -> Ints:
        return np.repeat(np.arange(len(self.folds)), [len(held) for _, held in self.folds])

    def by_fold(self, metric: str) -> list[float]:
        """A fold with one class has no ranking."""
        return [score for fold in self.measured if (score := getattr(fold, metric)) is not None]

    def mean(self, metric: str) -> float | None:
        return float(np.mean(scores)) if (scores := self.by_fold(metric)) else None


def part_of(progress: Progress | None, start: float, end: float) -> Progress | None:
    return progress and (lambda share, costs: progress(start + share * (end - start), costs))


def learned_subset(examples: Examples, recipe: Recipe) -> Subset:
    """Rows that will measure a model must have no say in choosing it, or its threshold."""
    settings = recipe.hyperparameters
    return examples.divider.hold_out(settings.validation_fraction, settings.seed)[0]


def make_folds(examples: Examples, recipe: Recipe) -> list[Fold]:
    """As many as the recipe asks for, or else up to five."""
    subset = learned_subset(examples, recipe)
    divider, rows = examples.divider[subset], np.arange(len(examples.labels))[subset]
    counts = np.bincount(divider.labels, minlength=len(examples.classes.labels))
    count = recipe.folds or int(np.clip(counts.min(), 2, DEFAULT_FOLDS))
    if (smallest := int(counts.min())) < count:
        fewer = f"Use at most {smallest} folds, add" if smallest > 1 else "Add"
        raise InputError(
            "class_too_small",
            f"The class {quoted(examples.classes.spellings[counts.argmin()])} has "
            f"{counted(smallest, 'row')}, too few for {count} folds. {fewer} rows, or leave it "
            "out with `classes`.",
        )
    folds = divider.folds(count, recipe.hyperparameters.seed)
    if len(folds) < (recipe.folds or 1):
        raise divider.too_coarse(f"{count} folds")
    return [Fold(rows[kept], rows[held]) for kept, held in folds]


def run_trial(
    examples: Examples, folds: list[Fold], trial: Trial, progress: Progress | None
) -> HeldOut:
    (outcome,) = run_trials(examples, folds, [trial], progress, keeps_scores=True)
    if isinstance(outcome, DivergedError):
        raise outcome
    return outcome


def run_trials(
    examples: Examples,
    folds: list[Fold],
    trials: Sequence[Trial],
    progress: Progress | None,
    keeps_scores: bool,
) -> list[HeldOut | DivergedError]:
    outcomes = [HeldOut(examples, folds, trial.decision) for trial in trials]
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
        metrics, scores = result
        outcomes[at].measured.append(
            metrics.model_copy(update={"confusion_matrix": [], "per_class": []})
        )
        outcomes[at].fold_scores += [scores] if keeps_scores else []
    return [diverged.get(at, own) for at, own in enumerate(outcomes)]
