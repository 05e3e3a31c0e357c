"""What a query string and a command's flags share. It loads no web framework."""

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from service.names import VersionNumber

# Lets a list be given as ?name=a,b as well as ?name=a&name=b.
CommaSeparated = BeforeValidator(
    lambda given: [part.strip() for text in given for part in str(text).split(",") if part]
)


class Options(BaseModel):
    """A query string. A misspelt option is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Versioned(Options):
    version: VersionNumber | None = Field(default=None, description="Unset: the live version")
