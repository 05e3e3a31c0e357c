"""Parameters and shapes that several routes share."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import BaseModel, Field

from service.names import EXAMPLE, Name
from service.options import Options, Versioned
from service.web.helper import MEDIA_TYPES, ImageFormat


def example(value: Any) -> dict[str, Any]:
    """Swagger UI fills a parameter in from this."""
    return {"example": {"value": value}}


ModelName = Annotated[Name, Path(openapi_examples=example("iris"))]
DatasetName = Annotated[Name, Path(openapi_examples=example(EXAMPLE))]


class Paging(Options):
    limit: int = Field(default=100, ge=1, le=1_000)
    offset: int = Field(default=0, ge=0, lt=2**31)


class Page[Item](BaseModel):
    items: list[Item]
    total: int
    limit: int
    offset: int


class Picture(Options):
    format: ImageFormat = "png"


class CostPicture(Picture):
    log: bool = Field(default=False, description="A logarithmic cost axis")


NoOptions = Annotated[Options, Query()]
PagingQuery = Annotated[Paging, Query()]
VersionQuery = Annotated[Versioned, Query()]

BINARY = {"schema": {"type": "string", "format": "binary"}}


def gives(*media_types: str, status: int = 200) -> dict[int | str, dict[str, Any]]:
    return {status: {"description": "The file", "content": dict.fromkeys(media_types, BINARY)}}


# The plots of a set of metrics, by the name in their route.
METRIC_PLOTS = {
    "confusion": ("The confusion matrix", "summaries:draw_confusion"),
    "calibration": ("How often probabilities come true", "judging:draw_calibration"),
    "thresholds": ("Precision, recall and F1 by threshold", "judging:draw_thresholds"),
}
GIVES_PICTURE = gives(*MEDIA_TYPES.values())


def takes_file(raw_example: str | None = None, **fields: Any) -> dict[str, Any]:
    """Describes a body that `receive_file` reads. Swagger UI offers the first form listed."""
    form = {
        "type": "object",
        "required": ["file"],
        "properties": {"file": BINARY["schema"], **fields},
    }
    content: dict[str, Any] = {"multipart/form-data": {"schema": form}}
    if raw_example:
        content = {"text/csv": {"schema": {"type": "string"}, "example": raw_example}} | content
    if not fields:
        content["application/octet-stream"] = BINARY
    return {"requestBody": {"required": True, "content": content}}
