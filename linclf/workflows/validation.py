"""Cross-validation: its metrics, and its prediction for each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from linclf.arrays import Ints, spans
from linclf.errors import InputError
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.goals import Goal
from linclf.model.report import CrossValidation
from linclf.model.scored_files import number_names
from linclf.tables.reader import as_table
from linclf.tables.writer import defused, to_csv
from linclf.workflows.doubts import flattering_split_warnings, table_warnings
from linclf.workflows.examples import Examples, gather
from linclf.workflows.held_out import HeldOut, make_folds, run_trial
from linclf.workflows.metrics import measure, of_folds, weak_model_warnings
from linclf.workflows.recipe import FoldedRecipe, Recipe
from linclf.workflows.thresholds import choose_threshold

if TYPE_CHECKING:
    import pandas as pd

    from linclf.tables.reader import TableLike

_WRITTEN_CELLS = 500_000
# Of more classes, only the predicted one's score and probability are given.
_LISTED_CLASSES = 50


@dataclass(frozen=True)
class Validation:
    held_out: HeldOut
    goal: Goal | None

    @classmethod
    def run(cls, examples: Examples, recipe: Recipe, progress: Progress | None) -> Self:
        folds = make_folds(examples, recipe)
        return cls(run_trial(examples, folds, recipe.trial, progress), recipe.goal)

    @cached_property
    def threshold(self) -> float | None:
        held = self.held_out
        if not self.goal:
            return held.decision.threshold
        return choose_threshold(self.goal, held.labels, held.scores, held.decision)

    @cached_property
    def chosen(self) -> Ints:
        """A fold's threshold comes from the other folds, or the goal would seem better met."""
        held, parts = self.held_out, []
        if not self.goal or len(held.folds) == 1:
            return held.decision.at(self.threshold, 2).choose(held.scores)
        for at, scores in enumerate(held.fold_scores):
            others = held.fold_numbers != at
            threshold = choose_threshold(
                self.goal, held.labels[others], held.scores[others], held.decision, self.threshold
            )
            parts.append(held.decision.at(threshold, 2).choose(scores))
        return np.concatenate(parts)

    def metrics(self, table_doubts: list[str]) -> CrossValidation:
        held, examples = self.held_out, self.held_out.examples
        pooled = measure(
            held.labels, held.scores, examples.classes.labels, held.decision, self.chosen
        )
        # Each fold's model has a scale of its own, so their scores do not rank together.
        pooled.roc_auc = held.mean("roc_auc")
        pooled.average_precision = held.mean("average_precision")
        return CrossValidation(
            **dict(pooled),
            **of_folds(held.fold_numbers, self.chosen == held.labels),
            threshold=self.threshold,
            rows_left_out=examples.without_label + examples.other_labels,
            warnings=table_doubts
            + weak_model_warnings(pooled)
            + flattering_split_warnings(examples),
        )

    def predictions(self) -> pa.RecordBatch:
        """In the table's order. `row` counts its data rows from 1."""
        held, spellings = self.held_out, self.held_out.examples.classes.spellings
        if held.examples.table.is_sample:
            detail = "The table is larger than memory, so its rows have no held-out predictions."
            raise InputError("no_predictions", detail)
        numbers = [held.scores]
        if held.decision.gives_probabilities:
            numbers.append(held.decision.probabilities(held.scores))
        added = number_names(spellings, ["scores", "probabilities"])
        if len(spellings) > _LISTED_CLASSES:
            numbers, added = (
                [x.max(axis=1, keepdims=True) for x in numbers],
                ["score", "probability"],
            )
        rows, labels = held.examples.positions[held.rows], pa.array(spellings)
        columns = [rows + 1, held.fold_numbers + 1, labels.take(held.labels)]
        columns += [labels.take(self.chosen), *np.hstack(numbers).T]
        names = ["row", "fold", "label", "prediction", *added][: len(columns)]
        return pa.record_batch(columns, names=names).take(np.argsort(rows))

    def write_predictions(self, out: IO[bytes]) -> None:
        table = self.predictions()
        out.write(to_csv([defused(pa.array([name])) for name in table.schema.names], ","))
        for rows in spans(len(table), _WRITTEN_CELLS // table.num_columns):
            out.write(to_csv([defused(x.cast(pa.string())) for x in table[rows].columns], ","))


def validate(
    data: "TableLike", recipe: Recipe, limits: Limits, progress: Progress | None
) -> Validation:
    folded = FoldedRecipe(**{name: x for name, x in recipe.own_fields().items() if x is not None})
    return Validation.run(gather(as_table(data, limits), folded, limits), folded, progress)


def summarize(validation: Validation) -> CrossValidation:
    return validation.metrics(table_warnings(validation.held_out.examples))


def cross_validate(
    data: "TableLike",
    recipe: Recipe,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> CrossValidation:
    """In five folds, unless the recipe has `folds`."""
    return summarize(validate(data, recipe, limits, progress))


def held_out_predictions(
    data: "TableLike", recipe: Recipe, *, limits: Limits = DEFAULT_LIMITS
) -> "pd.DataFrame":
    """What `cross_validate` measures: each row's fold, label, prediction and scores."""
    frame: pd.DataFrame = validate(data, recipe, limits, None).predictions().to_pandas()
    return frame
