"""Every kind of term."""

from typing import Annotated

from pydantic import Field

from linclf.terms.linear import Linear
from linclf.terms.one_hot import OneHot

AnyTerm = Annotated[Linear | OneHot, Field(discriminator="kind")]
