"""From a table to a model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.learning.trainer import Progress
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.description import Description, Origin
from linclf.model.fingerprints import Fingerprints, hash_rows
from linclf.model.model import Model
from linclf.model.report import Metrics, Training
from linclf.monitoring.references import with_reference
from linclf.tables.reader import as_table
from linclf.terms.scorer import Scorer
from linclf.threads import meanwhile
from linclf.workflows.doubts import flattering_split_warnings, table_warnings
from linclf.workflows.examples import Examples, gather
from linclf.workflows.held_out import part_of
from linclf.workflows.metrics import measure, weak_model_warnings
from linclf.workflows.outcome import outcome, run_warnings
from linclf.workflows.recipe import Recipe
from linclf.workflows.samples import sample_of, shown_rows
from linclf.workflows.score_sketch import TRAINING, VALIDATION, sketch, stacked
from linclf.workflows.split import Split
from linclf.workflows.streaming import check_rows, fit_all_rows
from linclf.workflows.validation import Validation

if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

_SCALE_WARNING = (
    "A perceptron's scores have another scale in every run, so the threshold that suited the folds "
    "may miss its goal. Set it again on a table that the model has not seen."
)


@dataclass(frozen=True)
class Trained:
    model: Model
    recipe: Recipe
    validation: Validation | None


def train(
    data: "TableLike",
    recipe: Recipe,
    *,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Model:
    """`data` is a path or a DataFrame. `dataset` is a name for it, which the model records."""
    return train_on(gather(as_table(data, limits), recipe, limits), recipe, dataset, progress).model


def train_on(
    examples: Examples,
    recipe: Recipe,
    dataset: str | None,
    progress: Progress | None,
    folded: Validation | None = None,
) -> Trained:
    """`folded` is the recipe's cross-validation, if that has been run."""
    trial, classes, plan = recipe.trial, examples.classes, examples.plan
    settings = trial.settings
    if is_sample := examples.table.is_sample:
        check_rows(examples, trial)
        progress, rest = part_of(progress, 0, 0.2), part_of(progress, 0.2, 1)
    if not folded and (recipe.folds or recipe.goal):
        folded = Validation.run(examples, recipe, part_of(progress, 0, 0.8))
        progress = part_of(progress, 0.8, 1)
    decision = trial.decision.at(folded.threshold if folded else None, len(classes.labels))
    split = Split(examples, *examples.divider.hold_out(settings.validation_fraction, settings.seed))
    fitted, points = split.fit(trial, progress, watch=True), list[Floats]()
    run, encoder = fitted.run, fitted.encoder
    rows = split.rows(split.kept, encoder)
    # The metrics take one core only.
    row_hashes = meanwhile(lambda: hash_rows(encoder, rows), len(rows) * len(encoder.inputs))

    def judge(part: int, truth: Ints, scores: Floats) -> Metrics:
        points.extend(sketch(part, truth, scores))
        return measure(truth, scores, classes.labels, decision)

    labels, scores, validation = examples.labels[split.kept], fitted.scores(False), None
    metrics = judge(TRAINING, labels, scores)
    if split.held is not None:
        validation = judge(VALIDATION, examples.labels[split.held], fitted.scores(True))
    cross_validation = folded.metrics([]) if folded else None
    held_out = cross_validation or validation
    if folded:
        held = folded.held_out
        for at, (fold, own) in enumerate(zip(held.folds, held.fold_scores, strict=True)):
            points += sketch(at, examples.labels[fold.held], own, len(held.folds))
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
        cross_validation=cross_validation,
        threshold_goal=recipe.goal,
        warnings=table_warnings(examples, encoder)
        + weak_model_warnings(held_out or metrics)
        + (flattering_split_warnings(examples) if held_out else [])
        + ([_SCALE_WARNING] if recipe.goal and trial.algorithm == "perceptron" else [])
        + run_warnings(run, decision),
        automatic_learning_rate=settings.learning_rate == "auto",
        **outcome(run, settings),
    )
    shown = shown_rows(rows, len(encoder.inputs))
    description = Description(
        training=training,
        encoder=encoder,
        decision=decision,
        origin=_origin(examples),
        importances=Scorer(encoder, run.state.coefficients).importances(shown),
    )
    model = Model(
        description,
        run.state,
        np.array(run.costs),
        np.array(run.validation_costs),
        sample=sample_of(rows, labels, training, encoder),
        fingerprints=Fingerprints.of(row_hashes()),
        score_sketch=stacked(points),
    )
    if is_sample and model.reads_text:
        model.training.warnings.append("With text, the weights too come from that sample alone.")
    elif is_sample:
        run, hashes, doubts = fit_all_rows(model, examples, trial, split.inputs, fitted.terms, rest)
        scores = Scorer(encoder, run.state.coefficients).scores(rows)
        points = [piece for piece in points if len(piece) and piece[0, 0] != TRAINING]
        model = model.with_training(
            training_metrics=judge(TRAINING, labels, scores),
            warnings=training.warnings + doubts,
            **outcome(run, settings),
        )
        model = replace(
            model,
            state=run.state,
            costs=np.array(run.costs),
            validation_costs=np.empty(0),
            fingerprints=hashes,
            score_sketch=stacked(points),
        )
    return Trained(with_reference(model, rows, scores), recipe, folded)


def _origin(examples: Examples) -> Origin:
    profile, classes = examples.table.profile, examples.classes
    return Origin(
        format=profile.format,
        columns=[column.name for column in profile.columns],
        spellings=classes.spellings,
        target_decimal=classes.read_as,
        has_other_classes=examples.other_labels > 0,
        near_classes=classes.near_others,
    )
