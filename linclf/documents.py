"""The base of everything that is stored or answered as JSON."""

from pydantic import BaseModel, ConfigDict

Label = int | float | str


class Document(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
