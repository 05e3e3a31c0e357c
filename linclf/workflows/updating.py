"""On from a model, with more rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.trainer import Progress, fit
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.monitoring.references import extended_reference
from linclf.terms.scorer import Scorer
from linclf.workflows.examples import check_texts
from linclf.workflows.metrics import measure
from linclf.workflows.new_rows import NewRows, labelled_rows
from linclf.workflows.outcome import outcome, run_warnings
from linclf.workflows.relearning import (
    choose_again,
    is_at_minimum,
    should_choose_again,
    weigh_old_and_new,
)
from linclf.workflows.samples import mixed_sample, shown_rows
from linclf.workflows.score_sketch import TRAINING, sketch, stacked

if TYPE_CHECKING:
    from linclf.workflows.new_rows import LabelledRows

# Fewer new rows leave the importances as they were.
_IMPORTANCE_ROWS = 200


def update(
    model: Model,
    data: "LabelledRows",
    *,
    epochs: int | None = None,
    learning_rate: float | None = None,
    dataset: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress | None = None,
) -> Model:
    """A new model that has learned on from `model`'s weights, with the same inputs."""
    new = labelled_rows(model, data, limits, keeps_values=True)
    check_texts(new.values.texts.values(), limits)
    updated = learn_on(model, new, epochs, learning_rate, progress)
    return updated.with_training(dataset=dataset, dataset_sha256=None) if dataset else updated


def learn_on(
    model: Model,
    new: NewRows,
    epochs: int | None = None,
    learning_rate: float | None = None,
    progress: Progress | None = None,
) -> Model:
    before = model.training
    is_automatic = before.automatic_learning_rate and learning_rate is None
    # Given `epochs`, a model with a textbook rule takes that many of its steps.
    is_stepped = epochs is not None and before.hyperparameters.l2 is not None
    is_anchored = is_automatic and is_at_minimum(model) and not is_stepped
    changes = {
        "epochs": epochs or (None if is_anchored else 1),
        "tolerance": None,
        "validation_fraction": None,
        "learning_rate": "auto" if is_automatic else learning_rate or model.state.learning_rate,
    }
    settings = Hyperparameters.model_validate(before.hyperparameters.model_dump() | changes)
    encoder, start = model.encoder, model.state
    if is_anchored and not epochs and should_choose_again(model, len(new.labels)):
        encoder, run = choose_again(model, new, settings, progress)
    elif is_anchored:
        run = weigh_old_and_new(model, (encoder.design(new.values), new.labels), epochs, progress)
    else:
        learned = encoder.design(new.values), new.labels
        run = fit(
            learned, model.classes, before.algorithm, settings, start=start, progress=progress
        )
    scorer = Scorer(encoder, run.state.coefficients)
    scores = scorer.scores(new.values)
    training = before.model_copy(
        update=outcome(run, settings)
        | {
            "automatic_learning_rate": is_automatic,
            "rows_without_label": new.left_out,
            "training_metrics": measure(new.labels, scores, model.classes, model.decision),
            "validation_metrics": None,
            "cross_validation": None,
            "warnings": new.warnings + _repeats(model, new) + run_warnings(run, model.decision),
        }
    )
    changed: dict[str, Any] = {"training": training, "encoder": encoder}
    if len(new.labels) >= _IMPORTANCE_ROWS:
        changed["importances"] = scorer.importances(shown_rows(new.values, len(model.features)))
    known = model.fingerprints
    return Model(
        model.description.model_copy(update=changed),
        run.state,
        np.array(run.costs),
        np.empty(0),
        sample=mixed_sample(model, new.values, new.labels),
        fingerprints=known and known.joined(new.hashes),
        reference=extended_reference(model, new.values, scores),
        score_sketch=stacked(sketch(TRAINING, new.labels, scores)),
    )


def _repeats(model: Model, new: NewRows) -> list[str]:
    again = model.fingerprints.overlap(new.hashes).learned_rows if model.fingerprints else 0
    detail = f"The model had already learned from {again:,} of these rows, which now count twice."
    return [detail] if again else []
