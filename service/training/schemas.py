"""The kinds of job request, and their results."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from linclf.errors import InputError
from linclf.learning.hyperparameters import Epochs, Positive, Strict
from linclf.model.goals import Goal
from linclf.model.report import Candidate, Difference, Evaluation, Metric, Metrics
from linclf.workflows.grid import TuningRecipe
from linclf.workflows.recipe import FoldedRecipe, Recipe
from service.models.schemas import Version
from service.names import Name, VersionNumber


class OnDataset(Strict):
    dataset: Name


class Promoting(Strict):
    promote: bool | Literal["if_better"] = Field(
        default=True,
        description="Whether the new version goes live. `if_better`: only if it clearly beats the "
        "live one on rows that neither learned from",
    )
    compare_on: Name | None = Field(
        default=None, description="For `if_better`: a dataset with trusted labels to judge on"
    )

    @model_validator(mode="after")
    def _is_compared(self) -> Self:
        if self.compare_on and self.promote != "if_better":
            raise InputError("invalid_request", '`compare_on` needs "promote": "if_better".')
        return self


class TrainRequest(Promoting, Recipe, OnDataset):
    pass


class CrossValidationRequest(FoldedRecipe, OnDataset):
    pass


class TuneRequest(Promoting, TuningRecipe, OnDataset):
    pass


class EvaluateRequest(OnDataset):
    pass


class UpdateRequest(Promoting):
    rows: list[Any] | None = Field(
        default=None,
        min_length=1,
        description="Objects that hold the target too, or lists of the features and then the label",
    )
    dataset: Name | None = None
    epochs: Epochs | None = Field(
        default=None,
        description="Passes over the new rows. Unset: until the cost settles, or 1 by a step rule",
    )
    learning_rate: Positive | None = Field(default=None, description="Unset: the version's own")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise InputError("invalid_request", "Send either labelled `rows` or a `dataset`.")
        return self


class ThresholdRequest(Strict):
    threshold: float | Goal | None = Field(description="A number, a goal, or null for the default")
    dataset: Name | None = Field(
        default=None, description="Labelled rows to meet a goal on, and to evaluate the result"
    )
    promote: bool = Field(default=True, description="Whether the new version goes live")

    @model_validator(mode="after")
    def _has_rows_for_a_goal(self) -> Self:
        if isinstance(self.threshold, Goal) and not self.dataset:
            raise InputError("invalid_request", "A goal needs labelled rows. Name a `dataset`.")
        return self


class CompareRequest(OnDataset):
    versions: list[VersionNumber] = Field(min_length=2, max_length=2)
    metric: Metric | None = Field(
        default=None, description="Unset: log_loss if both are logistic, else accuracy"
    )
    group_by: str | None = Field(
        default=None, description="A column whose rows count as one. Unset: the versions' own"
    )


class VersionMetrics(Metrics):
    version: int


class VersionComparison(Difference):
    model: str
    dataset: str
    versions: list[VersionMetrics]
    better: int | None = Field(description="A version, or null if the interval holds zero")


class TunedVersion(Version):
    """The winner, trained on all the rows."""

    metric: str
    leaderboard: list[Candidate]


class ModelEvaluation(Evaluation):
    model: str
    version: int
    dataset: str
