"""What the model routes take and answer."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from linclf.learning.hyperparameters import Algorithm, Strict
from linclf.model.report import Training
from service.names import VersionNumber

Source = Literal["train", "tune", "update", "import"]


class VersionIdentity(BaseModel):
    name: str
    version: int
    live: bool
    source: Source
    created_at: datetime


class VersionDetails(Training):
    parent_version: int | None = Field(description="The version that an update learned on from")
    features: list[str] = Field(description="In the order that rows by position must have")
    categorical: list[str] = Field(description="The features that are categories")
    pairs: list[list[str]] = Field(description="The pairs that it uses. /weights has their tables")
    weight_names: list[str] = Field(description="A name for each column of `weights`")
    weights: list[list[float]] = Field(description="A row a neuron; one row for two classes")
    bias: list[float]


class Version(VersionDetails, VersionIdentity):
    """One immutable version of a model."""


class VersionSummary(VersionIdentity):
    algorithm: Algorithm
    dataset: str | None
    learning_rate: float
    training_accuracy: float
    validation_accuracy: float | None


class CostHistory(BaseModel):
    model: str
    version: int
    cost: str = Field(description="What is measured")
    costs: list[float] = Field(description="One an epoch, each taken before the step it causes")
    validation_costs: list[float] = Field(description="On the held-out rows, after each epoch")


class Promotion(Strict):
    version: VersionNumber
