"""What the dataset routes answer."""

from datetime import datetime

from pydantic import BaseModel, Field, computed_field

from linclf.tables.profile import Profile, ReadOptions
from service.names import EXAMPLE

EXAMPLE_CREDIT = (
    'R. A. Fisher, "The use of multiple measurements in taxonomic problems" (1936), '
    "from scikit-learn's copy"
)


class DatasetSummary(BaseModel):
    name: str
    rows: int
    column_count: int
    bytes: int
    sha256: str
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def read_only(self) -> bool:
        return self.name == EXAMPLE

    @computed_field  # type: ignore[prop-decorator]
    @property
    def credit(self) -> str | None:
        return EXAMPLE_CREDIT if self.read_only else None


class Dataset(Profile, DatasetSummary):
    options: ReadOptions = Field(description="The overrides that it was read with")


class Reading(BaseModel):
    progress: float | None = Field(description="From 0 to 1. Null unless it is being read")
