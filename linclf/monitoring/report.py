"""The documents that say whether a model's traffic has drifted."""

from typing import Literal

from pydantic import Field

from linclf.documents import Document, Label
from linclf.monitoring.changes import Change

Status = Literal["ok", "drifted", "too_few_rows"]


class FeatureDrift(Document):
    name: str
    status: Status
    effect: float = Field(description="How far its drift moves a row's score, on average")
    change: Change | None = None
    detail: str
    missing: float = Field(description="The share of the rows with no value")
    unseen: float = Field(description="The share with a new category, or a word among numbers")


class LabelShare(Document):
    label: Label
    training: float = Field(description="Of the labels that it gave to its training rows")
    traffic: float


class Drift(Document):
    rows: int
    status: Status
    detail: str
    features: list[FeatureDrift] = Field(description="The largest effect first")
    labels: list[LabelShare]
    expected_accuracy: float | None = Field(description="From the probabilities, with no labels")
    expected_accuracy_assumes: str

    @property
    def largest_effect(self) -> float:
        return self.features[0].effect if self.features else 0.0

    @property
    def warnings(self) -> list[str]:
        return [f"These rows have drifted. {self.detail}"] if self.status == "drifted" else []
