"""The names of datasets and models."""

from typing import Annotated

from pydantic import AfterValidator, Field

from linclf.naming import NAME_RULE, checked_name

EXAMPLE = "example-iris"
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]
Name = Annotated[str, Field(description=NAME_RULE), AfterValidator(checked_name)]
