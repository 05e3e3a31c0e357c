"""A job, as callers see it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from service.problems import Problem

Kind = Literal["train", "cross_validation", "tune", "update", "evaluate", "threshold", "compare"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobSummary(BaseModel):
    id: str
    kind: Kind
    model: str | None
    status: Status
    progress: float = Field(description="From 0 to 1")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job[Result](JobSummary):
    costs: list[float] = Field(description="Grows while the job runs, and survives divergence")
    result: Result | None
    error: Problem | None
