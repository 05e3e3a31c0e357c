"""From a table to a model, and on from a model with more rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.arrays import Ints, seeded_rows
from linclf.inputs.values import Rows, Values
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.splits import hold_out
from linclf.learning.trainer import Progress, Run, fit
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.description import Description, Origin
from linclf.model.model import Model
from linclf.model.report import Evaluation, Training
from linclf.tables.reader import as_table
from linclf.terms.scorer import Scorer
from linclf.workflows.doubts import table_warnings
from linclf.workflows.examples import check_texts, gather
from linclf.workflows.metrics import measure, weak_model_warnings
from linclf.workflows.new_rows import OpenFile, labelled_rows
from linclf.workflows.recipe import Recipe
from linclf.workflows.split import Split

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

    LabelledRows = TableLike | OpenFile | list[Any]

_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 100_000
# Fewer new rows leave the importances as they were.
_IMPORTANCE_ROWS = 200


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
    examples, trial = gather(table, recipe, limits), recipe.trial
    classes, settings, plan = examples.classes, trial.settings, examples.plan
    split = Split(examples, *hold_out(examples.labels, settings.validation_fraction, settings.seed))
    fitted = split.fit(trial, progress, watch=True)
    run, encoder, metrics = fitted.run, fitted.encoder, split.measure(fitted, is_held=False)
    validation = None if split.held is None else split.measure(fitted, is_held=True)
    training = Training(
        algorithm=recipe.algorithm,
        dataset=dataset,
        target=examples.plan.target.name,
        classes=classes.labels,
        ignored_columns=split.ignored(encoder),
        terms=trial.terms,
        max_pairs=trial.pairs,
        weight=plan.weight.name if plan.weight else None,
        rows_without_label=examples.without_label,
        training_metrics=metrics,
        validation_metrics=validation,
        warnings=table_warnings(examples, encoder)
        + weak_model_warnings(validation or metrics)
        + _doubts(run),
        automatic_learning_rate=settings.learning_rate == "auto",
        **_outcome(run, settings),
    )
    origin = Origin(
        format=table.profile.format,
        columns=[column.name for column in table.profile.columns],
        spellings=classes.spellings,
        target_decimal=classes.read_as,
        has_other_classes=examples.other_labels > 0,
        near_classes=classes.near_others,
    )
    sample = _sample(
        split.rows(split.kept, encoder), examples.labels[split.kept], len(encoder.inputs)
    )
    description = Description(
        training=training,
        encoder=encoder,
        decision=fitted.decision,
        origin=origin,
        importances=Scorer(encoder, run.state.coefficients).importances(sample[0]),
    )
    costs = np.array(run.costs), np.array(run.validation_costs)
    return Model(description, run.state, *costs, _without_texts(*sample))


def update(
    model: Model,
    data: "LabelledRows",
    *,
    epochs: int = 1,
    learning_rate: float | None = None,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Model:
    """A new model that has learned on from `model`'s weights, with the features frozen."""
    new, before = labelled_rows(model, data, limits), model.training
    check_texts(new.values.texts.values(), limits)
    is_automatic = before.automatic_learning_rate and learning_rate is None
    changes = {
        "epochs": epochs,
        "tolerance": None,
        "validation_fraction": None,
        "learning_rate": "auto" if is_automatic else learning_rate or model.state.learning_rate,
    }
    settings = Hyperparameters.model_validate(before.hyperparameters.model_dump() | changes)
    learned = model.encoder.design(new.values), new.labels
    run = fit(
        learned, model.classes, before.algorithm, settings, start=model.state, progress=progress
    )
    scores = learned[0].scores(run.state.coefficients)
    training = before.model_copy(
        update=_outcome(run, settings)
        | {
            "automatic_learning_rate": is_automatic,
            "dataset": dataset or before.dataset,
            "rows_without_label": new.left_out,
            "training_metrics": measure(new.labels, scores, model.classes, model.decision),
            "validation_metrics": None,
            "warnings": new.warnings + _doubts(run),
        }
    )
    changed: dict[str, Any] = {"training": training}
    if len(new.labels) >= _IMPORTANCE_ROWS:
        scorer = Scorer(model.encoder, run.state.coefficients)
        changed["importances"] = scorer.importances(
            new.values[seeded_rows(len(new.labels), _SAMPLE_ROWS)]
        )
    description = model.description.model_copy(update=changed)
    sample = model.sample or _without_texts(*_sample(new.values, new.labels, len(model.features)))
    return Model(description, run.state, np.array(run.costs), np.empty(0), sample)


def evaluate(model: Model, data: "LabelledRows", *, limits: Limits = DEFAULT_LIMITS) -> Evaluation:
    new = labelled_rows(model, data, limits)
    metrics = measure(new.labels, model.run(new.values).scores, model.classes, model.decision)
    warnings = new.warnings + weak_model_warnings(metrics)
    return Evaluation(**dict(metrics), rows_left_out=new.left_out, warnings=warnings)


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


def _sample(rows: Rows, labels: Ints, inputs: int) -> tuple[Values, Ints]:
    picked = seeded_rows(len(rows), min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // inputs, 100)))
    return rows[picked], labels[picked]


def _without_texts(values: Values, labels: Ints) -> tuple[Values, Ints]:
    """No model keeps a training text."""
    return Values(values.matrix), labels
