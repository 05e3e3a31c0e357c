"""All of a model but its arrays."""

from pydantic import Field

from linclf.documents import Document
from linclf.model.decision import Decision
from linclf.model.report import Training
from linclf.tables.profile import DecimalMark, Format
from linclf.terms.encoder import Encoder


class Origin(Document):
    """The training file, as far as later files are read by it."""

    format: Format
    columns: list[str]
    spellings: list[str]  # of the classes
    target_decimal: DecimalMark | None
    has_other_classes: bool  # whether the recipe's `classes` left some out
    near_classes: list[str] = Field(
        default=[], description="Those left out that differ from a class only in spelling"
    )


class Description(Document):
    training: Training
    encoder: Encoder
    decision: Decision
    origin: Origin
    importances: list[float] = Field(default=[], description="Of each input, over training rows")
