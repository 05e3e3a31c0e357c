"""How well a model does on labelled rows, and the same model under another threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from linclf.arrays import Floats, Mask
from linclf.errors import InputError, counted, warn
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.fingerprints import Overlap
from linclf.model.goals import Goal
from linclf.model.model import Model
from linclf.model.report import Evaluation
from linclf.workflows.metrics import measure, weak_model_warnings
from linclf.workflows.new_rows import NewRows, labelled_rows
from linclf.workflows.outcome import calibration_warnings
from linclf.workflows.score_sketch import remeasured
from linclf.workflows.thresholds import choose_threshold

if TYPE_CHECKING:
    from linclf.workflows.new_rows import LabelledRows

# Fewer rows than this say too little, however new they are to a model.
ENOUGH_ROWS = 30


@dataclass(frozen=True)
class Tested:
    """A model's scores on some labelled rows."""

    model: Model
    new: NewRows

    @property
    def scores(self) -> Floats:
        return self.new.scores

    @cached_property
    def overlap(self) -> Overlap | None:
        """None if the model has no record of its rows."""
        known = self.model.fingerprints
        return known.overlap(self.new.hashes) if known else None

    @property
    def is_fresh(self) -> Mask:
        return self.overlap.is_fresh if self.overlap else np.ones(len(self.scores), bool)

    def evaluation(self) -> Evaluation:
        model, new, learned = self.model, self.new, self.overlap and self.overlap.learned_rows
        metrics = measure(new.labels, self.scores, model.classes, model.decision)
        warnings = new.warnings + weak_model_warnings(metrics)
        if learned:
            warnings.append(
                f"The model trained on {learned:,} of these {counted(metrics.rows, 'row')}, so "
                "the figures flatter it. Judge it on rows that it has not seen."
            )
        return Evaluation(
            **dict(metrics),
            threshold=model.decision.threshold,
            rows_trained_on=learned,
            rows_left_out=new.left_out,
            warnings=warnings,
        )


def evaluate(model: Model, data: "LabelledRows", *, limits: Limits = DEFAULT_LIMITS) -> Evaluation:
    return Tested(model, labelled_rows(model, data, limits)).evaluation()


def with_threshold(
    model: Model,
    threshold: float | Goal | dict[str, Any] | None,
    data: "LabelledRows | None" = None,
    *,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The same weights under a number, a goal that is met on `data`, or with None the default."""
    tested = None if data is None else Tested(model, labelled_rows(model, data, limits))
    changed = rethreshold(
        model, Goal(**threshold) if isinstance(threshold, dict) else threshold, tested
    )
    warn(changed.training.warnings)
    return changed


def rethreshold(model: Model, wish: float | Goal | None, tested: Tested | None) -> Model:
    default, warnings = model.decision.model_copy(update={"threshold": None}), list[str]()
    goal = wish if isinstance(wish, Goal) else None
    if isinstance(wish, Goal):
        default.check_threshold(len(model.classes))
        wish, warnings = _meeting(wish, tested)
    decision = default.at(wish, len(model.classes))
    if len(model.classes) == 2 and not len(model.score_sketch):
        warnings.append(
            "This model keeps no scores of its training rows, so its own metrics are still those "
            "of its former threshold. `evaluate` follows the new one."
        )
    measured = remeasured(model.training, model.score_sketch, decision)
    warnings += calibration_warnings(model.state, decision)
    changed = model.with_training(threshold_goal=goal, warnings=warnings, **measured)
    return replace(
        changed, description=changed.description.model_copy(update={"decision": decision})
    )


def _meeting(goal: Goal, tested: Tested | None) -> tuple[float, list[str]]:
    """On the rows that the model did not train on, if there are enough."""
    if tested is None:
        raise InputError("invalid_request", "A goal needs labelled rows. Name a `dataset`.")
    used, labels, warnings = tested.is_fresh, tested.new.labels, []
    if not used.all():
        if used.sum() >= ENOUGH_ROWS and np.ptp(labels[used]):
            warnings = [f"The threshold was chosen on the {used.sum():,} rows new to the model."]
        else:
            used = np.ones_like(used)
            warnings = [
                "The model trained on these rows, so new ones may miss the goal. Use another "
                "table, or give the goal to `train`, which chooses on held-out folds."
            ]
    threshold = choose_threshold(goal, labels[used], tested.scores[used], tested.model.decision)
    return threshold, tested.new.warnings + warnings
