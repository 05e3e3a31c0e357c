"""Every kind of term."""

from typing import Annotated

from pydantic import Field

from linclf.terms.curves import Curves
from linclf.terms.linear import Linear
from linclf.terms.ngrams import NGrams
from linclf.terms.one_hot import OneHot
from linclf.terms.pairs import Pairs

AnyTerm = Annotated[Linear | OneHot | Curves | Pairs | NGrams, Field(discriminator="kind")]
