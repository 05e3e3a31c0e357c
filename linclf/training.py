"""From a table to a model, and on from a model with more rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.arrays import Ints
from linclf.examples import gather
from linclf.folds import hold_out
from linclf.learning.design import Design
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.trainer import Progress, Run, fit
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.metrics import measure, weak_model_warnings
from linclf.model import Description, Model, Origin, Scorer
from linclf.new_rows import NewRows, labelled_rows
from linclf.recipe import Recipe
from linclf.report import Evaluation, Label, Metrics, Training
from linclf.tables.reader import as_table

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 100_000


def train(
    data: "TableLike",
    recipe: Recipe,
    *,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Model:
    """`data` is a path or a DataFrame. `dataset` is a name for it, which the model records."""
    table = as_table(data)
    examples, settings = gather(table, recipe, limits), recipe.settings
    classes, is_logistic = examples.classes, recipe.algorithm == "logistic"
    kept, held = hold_out(examples.labels, settings.validation_fraction, settings.seed)
    encoder = examples.learn_encoder(kept, settings.standardize)
    learned = examples.encode(encoder, kept)
    held_out = None if held is None else examples.encode(encoder, held)
    run = fit(
        learned, classes.spellings, recipe.algorithm, settings,
        validation=held_out, progress=progress,
    )  # fmt: skip
    metrics = score_run(run, learned, classes.labels, is_logistic)
    validation = score_run(run, held_out, classes.labels, is_logistic) if held_out else None
    training = Training(
        algorithm=recipe.algorithm,
        dataset=dataset,
        target=examples.plan.target.name,
        classes=classes.labels,
        ignored_columns=examples.plan.ignored,
        rows_without_label=examples.without_label,
        training_metrics=metrics,
        validation_metrics=validation,
        warnings=examples.warnings() + weak_model_warnings(validation or metrics) + _doubts(run),
        automatic_learning_rate=settings.learning_rate == "auto",
        **_outcome(run, settings),
    )
    origin = Origin(
        format=table.profile.format,
        columns=[column.name for column in table.profile.columns],
        spellings=classes.spellings,
        target_decimal=classes.read_as,
        has_other_classes=examples.other_labels > 0,
    )
    description = Description(training=training, features=encoder.features, origin=origin)
    costs = np.array(run.costs), np.array(run.validation_costs)
    return Model(description, run.state, *costs, _sample(*learned))


def update(
    model: Model,
    data: "TableLike | list[Any]",
    *,
    epochs: int = 1,
    learning_rate: float | None = None,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Model:
    """A new model that has learned on from `model`'s weights, with the features frozen."""
    new, before = _new_rows(model, data, limits), model.training
    is_automatic = before.automatic_learning_rate and learning_rate is None
    changes = {
        "epochs": epochs,
        "tolerance": None,
        "validation_fraction": None,
        "learning_rate": "auto" if is_automatic else learning_rate or model.state.learning_rate,
    }
    settings = Hyperparameters.model_validate(before.hyperparameters.model_dump() | changes)
    learned = new.design, new.labels
    run = fit(
        learned, model.classes, before.algorithm, settings, start=model.state, progress=progress
    )
    training = before.model_copy(
        update=_outcome(run, settings)
        | {
            "automatic_learning_rate": is_automatic,
            "dataset": dataset or before.dataset,
            "rows_without_label": new.left_out,
            "training_metrics": score_run(run, learned, model.classes, model.gives_probabilities),
            "validation_metrics": None,
            "warnings": new.warnings + _doubts(run),
        }
    )
    description = model.description.model_copy(update={"training": training})
    sample = model.sample or _sample(*learned)
    return Model(description, run.state, np.array(run.costs), np.empty(0), sample)


def evaluate(
    model: Model, data: "TableLike | list[Any]", *, limits: Limits = DEFAULT_LIMITS
) -> Evaluation:
    new = _new_rows(model, data, limits)
    scores = model.scores(new.design)
    metrics = measure(new.labels, scores, model.classes, model.gives_probabilities)
    warnings = new.warnings + weak_model_warnings(metrics)
    return Evaluation(**dict(metrics), rows_left_out=new.left_out, warnings=warnings)


def score_run(
    run: Run, rows: tuple[Design, Ints], classes: list[Label], is_logistic: bool
) -> Metrics:
    design, labels = rows
    scores = Scorer(run.state.coefficients, design.numbers.shape[1])(design)
    return measure(labels, scores, classes, is_logistic)


def _new_rows(model: Model, data: "TableLike | list[Any]", limits: Limits) -> NewRows:
    return labelled_rows(model, data if isinstance(data, list) else as_table(data), limits)


def _outcome(run: Run, settings: Hyperparameters) -> dict[str, Any]:
    return {
        "hyperparameters": settings.model_copy(update={"learning_rate": run.state.learning_rate}),
        "solver": run.solver,
        "epochs_run": len(run.costs),
        "stop_reason": run.stop_reason,
        "rows_learned": run.state.rows,
    }


def _doubts(run: Run) -> list[str]:
    if run.costs[-1] > 2 * run.costs[0] + 10:
        return ["The cost ended well above where it began. Try a smaller learning_rate."]
    if run.stop_reason == "epoch_limit":
        is_falling = run.costs[-1] < run.costs[-2] == min(run.costs[:-1])
        advice = "Set `epochs` to run longer" if is_falling else "Try a smaller learning_rate"
        return [f"The cost had not settled at the epoch limit. {advice}."]
    if run.rate_used < run.state.learning_rate:
        return [f"To stay stable, these rows were learned at the smaller rate {run.rate_used:g}."]
    return []


def _sample(design: Design, labels: Ints) -> tuple[Design, Ints]:
    count = min(len(design), _SAMPLE_ROWS, max(_SAMPLE_CELLS // design.row_cells, 100))
    rows = np.sort(np.random.default_rng(0).choice(len(design), count, replace=False))
    return design[rows], labels[rows]
