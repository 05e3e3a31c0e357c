"""The five kinds of job request."""

from typing import Any, Self

from pydantic import Field, model_validator

from linclf.errors import InputError
from linclf.learning.hyperparameters import Epochs, Positive, Strict
from linclf.model.report import Candidate, Evaluation
from linclf.workflows.grid import TuningRecipe
from linclf.workflows.recipe import FoldedRecipe, Recipe
from service.models.schemas import Version
from service.names import Name


class OnDataset(Strict):
    dataset: Name


class Promoting(Strict):
    promote: bool = Field(default=True, description="Whether the new version goes live")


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
        description="Passes over the new rows. Unset: 1, or for the default model until it settles",
    )
    learning_rate: Positive | None = Field(default=None, description="Unset: the version's own")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise InputError("invalid_request", "Send either labelled `rows` or a `dataset`.")
        return self


class TunedVersion(Version):
    """The winner, trained on all the rows."""

    metric: str
    leaderboard: list[Candidate]


class ModelEvaluation(Evaluation):
    model: str
    version: int
    dataset: str
