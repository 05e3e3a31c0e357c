"""On from a model, with more rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.learning.anchored import fit_anchored
from linclf.learning.design import Design
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.trainer import Labelled, Progress, Run, fit
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.model import Model
from linclf.terms.scorer import Scorer
from linclf.workflows.examples import check_texts
from linclf.workflows.metrics import measure
from linclf.workflows.new_rows import labelled_rows
from linclf.workflows.outcome import outcome, run_warnings, sample_of, without_texts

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
    """A new model that has learned on from `model`'s weights, with the features frozen."""
    new, before = labelled_rows(model, data, limits), model.training
    check_texts(new.values.texts.values(), limits)
    is_automatic = before.automatic_learning_rate and learning_rate is None
    is_anchored = is_automatic and before.hyperparameters.l2 is None
    changes = {
        "epochs": epochs or (None if is_anchored else 1),
        "tolerance": None,
        "validation_fraction": None,
        "learning_rate": "auto" if is_automatic else learning_rate or model.state.learning_rate,
    }
    settings = Hyperparameters.model_validate(before.hyperparameters.model_dump() | changes)
    learned = model.encoder.design(new.values), new.labels
    if is_anchored:
        run = _weigh_old_and_new(model, learned, epochs, progress)
    else:
        run = fit(
            learned, model.classes, before.algorithm, settings, start=model.state, progress=progress
        )
    scores = learned[0].scores(run.state.coefficients)
    training = before.model_copy(
        update=outcome(run, settings)
        | {
            "automatic_learning_rate": is_automatic,
            "dataset": dataset or before.dataset,
            "rows_without_label": new.left_out,
            "training_metrics": measure(new.labels, scores, model.classes, model.decision),
            "validation_metrics": None,
            "warnings": new.warnings + run_warnings(run, model.decision),
        }
    )
    changed: dict[str, Any] = {"training": training}
    sample = sample_of(new.values, new.labels, len(model.features))
    if len(new.labels) >= _IMPORTANCE_ROWS:
        changed["importances"] = Scorer(model.encoder, run.state.coefficients).importances(
            sample[0]
        )
    description = model.description.model_copy(update=changed)
    return Model(
        description,
        run.state,
        np.array(run.costs),
        np.empty(0),
        model.sample or without_texts(*sample),
    )


def _weigh_old_and_new(
    model: Model, new: Labelled, epochs: int | None, progress: Progress | None
) -> Run:
    """The model's sample and the new rows' own inputs stand in for the rows that it has seen."""
    encoder, seen, design = model.encoder, model.state.rows, new[0]
    # A few new rows must not be held as if all the old ones had been just like them.
    like_new = min(seen, len(design)) if model.sample else seen
    anchors = [_standing_for(design, like_new)]
    if model.sample and seen > like_new:
        anchors.append(_standing_for(encoder.design(model.sample[0]), seen - like_new))
    terms = encoder.terms
    stiffness = np.repeat([term.stiffness for term in terms], [term.width for term in terms])
    return fit_anchored(new, anchors, np.append(stiffness, 1.0), model.state, epochs, progress)


def _standing_for(design: Design, rows: int) -> Design:
    return replace(design, row_weights=np.full(len(design), rows / len(design)))
