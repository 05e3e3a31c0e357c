"""What a threshold may be chosen for."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from linclf.errors import InputError, listed
from linclf.learning.hyperparameters import Positive, Strict


def _unless_unset(**details: Any) -> Any:
    return Field(default=None, exclude_if=lambda value: value is None, **details)


class ErrorCosts(Strict):
    false_positive: Positive
    false_negative: Positive


class Goal(Strict):
    """One of these, for the second of two classes."""

    maximize: Literal["f1", "accuracy", "balanced_accuracy"] | None = _unless_unset()
    min_recall: float | None = _unless_unset(gt=0, le=1)
    min_precision: float | None = _unless_unset(gt=0, le=1)
    cost: ErrorCosts | None = _unless_unset()

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if len(self.model_dump()) != 1:
            fields = listed(type(self).model_fields)
            raise InputError("invalid_request", f"A threshold's goal has exactly one of {fields}.")
        return self
