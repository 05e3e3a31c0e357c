"""What the model routes take and answer."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from linclf.learning.hyperparameters import Algorithm, Strict
from linclf.model.report import Evaluation, Training, Verdict
from linclf.monitoring.report import Status
from service.names import VersionNumber

Source = Literal["train", "tune", "update", "threshold", "import"]
HeldOutSource = Literal["cross_validation", "validation", "evaluation"]


class VersionIdentity(BaseModel):
    name: str
    version: int
    live: bool
    source: Source
    created_at: datetime


class Promoted(Verdict):
    live_version: int | None = Field(description="The version that it was set against")


class KeptEvaluation(Evaluation):
    dataset: str
    dataset_sha256: str | None = Field(description="Of the file that the dataset then held")
    created_at: datetime


class HeldOut(BaseModel):
    """Figures from rows that the version did not learn from."""

    source: HeldOutSource
    dataset: str | None
    rows: int
    accuracy: float
    roc_auc: float | None
    log_loss: float | None = None


class VersionDetails(Training):
    parent_version: int | None = Field(description="The version that it was made from")
    features: list[str] = Field(description="In the order that rows by position must have")
    categorical: list[str] = Field(description="The features that are categories")
    pairs: list[list[str]] = Field(description="The pairs that it uses. /weights has their tables")
    threshold: float | None = Field(description="For two classes. Null: 0.5, or a score of 0")
    promotion: Promoted | None = Field(description="Why it went live or not, if that was in doubt")


class Version(VersionDetails, VersionIdentity):
    """One version of a model. Only its `evaluations` grow."""

    evaluations: list[KeptEvaluation] = Field(description="The latest, one a table, newest first")
    changes: list[str] = Field(description="In the answer that made it live: what callers notice")
    weight_names: list[str] = Field(description="A name for each column of `weights`")
    weights: list[list[float]] = Field(description="A row a neuron; one row for two classes")
    bias: list[float]


class VersionSummary(VersionIdentity):
    algorithm: Algorithm
    dataset: str | None
    learning_rate: float
    training_accuracy: float
    validation_accuracy: float | None
    held_out: HeldOut | None = Field(description="Null if it has never been measured fairly")
    drift: Status | None = Field(description="Of its last 24 hours as the live version")


class CostHistory(BaseModel):
    model: str
    version: int
    cost: str = Field(description="What is measured")
    costs: list[float] = Field(description="One an epoch, each taken before the step it causes")
    validation_costs: list[float] = Field(description="On the held-out rows, after each epoch")


class Promotion(Strict):
    version: VersionNumber
