"""What the prediction routes take and answer."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from linclf.documents import Label
from linclf.tables.profile import FileOptions
from service.options import CommaSeparated, Versioned

Cell = float | str | bool | None


class Deciding(Versioned):
    threshold: float | None = Field(
        default=None,
        description="For two classes: the probability (logistic) or score at which the second wins",
    )
    strict: bool = Field(default=False, description="Refuse a category that training did not see")


class PredictOptions(Deciding):
    include: Annotated[
        list[Literal["scores", "probabilities", "contributions", "reasons"]], CommaSeparated
    ] = []


class ScoringOptions(FileOptions, Deciding):
    include: Annotated[list[Literal["scores", "probabilities", "reasons"]], CommaSeparated] = []

    @property
    def reading(self) -> FileOptions:
        return FileOptions(**self.model_dump(include=set(FileOptions.model_fields)))

    @property
    def deciding(self) -> dict[str, Any]:
        return self.model_dump(include={"include", "threshold", "strict"})


class Rows(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rows: list[list[Cell] | dict[str, Cell]] = Field(
        min_length=1, description="By name, or in the order of the model's `features`"
    )


class DecidingWord(BaseModel):
    feature: str
    word: str
    support: float = Field(description="What it adds to the score, towards the row's label")


class Prediction(BaseModel):
    model: str
    version: int
    labels: list[Label]
    warnings: list[str]
    classes: list[Label] | None = Field(default=None, description="With anything included")
    scores: list[float] | list[list[float]] | None = Field(
        default=None, description="One a row for two classes, else one for each class"
    )
    probabilities: list[list[float]] | None = None
    contributions: list[dict[str, float]] | list[list[dict[str, float]]] | None = Field(
        default=None, description="By feature, shaped like `scores`. With `bias` they add up to it"
    )
    bias: list[float] | None = None
    reasons: list[list[str]] | None = Field(
        default=None, description="The three features that spoke most for each row's label"
    )
    words: list[list[DecidingWord]] | None = Field(
        default=None, description="With reasons or contributions, if the model reads text"
    )
