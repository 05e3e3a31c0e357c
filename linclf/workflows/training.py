"""From a table to a model, and how well a model does on another."""

from typing import TYPE_CHECKING

import numpy as np

from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.description import Description, Origin
from linclf.model.model import Model
from linclf.model.report import Evaluation, Training
from linclf.tables.reader import as_table
from linclf.terms.scorer import Scorer
from linclf.workflows.doubts import flattering_split_warnings, table_warnings
from linclf.workflows.examples import gather
from linclf.workflows.metrics import measure, weak_model_warnings
from linclf.workflows.new_rows import labelled_rows
from linclf.workflows.outcome import outcome, run_warnings, sample_of, without_texts
from linclf.workflows.recipe import Recipe
from linclf.workflows.split import Split

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike
    from linclf.workflows.new_rows import LabelledRows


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
    split = Split(examples, *examples.divider.hold_out(settings.validation_fraction, settings.seed))
    fitted = split.fit(trial, progress, watch=True)
    run, encoder, metrics = fitted.run, fitted.encoder, split.measure(fitted, is_held=False)
    validation = None if split.held is None else split.measure(fitted, is_held=True)
    training = Training(
        algorithm=recipe.algorithm,
        dataset=dataset,
        target=plan.target.name,
        classes=classes.labels,
        ignored_columns=split.ignored(encoder),
        terms=trial.terms,
        max_pairs=trial.pairs,
        group_by=plan.group_by.name if plan.group_by else None,
        order_by=plan.order_by.name if plan.order_by else None,
        weight=plan.weight.name if plan.weight else None,
        rows_without_label=examples.without_label,
        training_metrics=metrics,
        validation_metrics=validation,
        warnings=table_warnings(examples, encoder)
        + weak_model_warnings(validation or metrics)
        + (flattering_split_warnings(examples) if validation else [])
        + run_warnings(run, fitted.decision),
        automatic_learning_rate=settings.learning_rate == "auto",
        **outcome(run, settings),
    )
    origin = Origin(
        format=table.profile.format,
        columns=[column.name for column in table.profile.columns],
        spellings=classes.spellings,
        target_decimal=classes.read_as,
        has_other_classes=examples.other_labels > 0,
        near_classes=classes.near_others,
    )
    sample = sample_of(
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
    return Model(description, run.state, *costs, without_texts(*sample))


def evaluate(model: Model, data: "LabelledRows", *, limits: Limits = DEFAULT_LIMITS) -> Evaluation:
    new = labelled_rows(model, data, limits)
    metrics = measure(new.labels, model.run(new.values).scores, model.classes, model.decision)
    warnings = new.warnings + weak_model_warnings(metrics)
    return Evaluation(**dict(metrics), rows_left_out=new.left_out, warnings=warnings)
