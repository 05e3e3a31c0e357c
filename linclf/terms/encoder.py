"""A model's inputs and terms: the one way from values to weighted columns."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from linclf.arrays import Floats, spans
from linclf.documents import Document
from linclf.inputs.kinds import AnyInput
from linclf.inputs.values import Rows, Values
from linclf.learning.blocks import Block, Sparse
from linclf.learning.design import Design
from linclf.tables.keys import exact_key
from linclf.terms.base import Variable, WeightName
from linclf.terms.kinds import AnyTerm
from linclf.threads import each

Result = TypeVar("Result")

# Rows go through in stretches that stay in the processor's cache.
_STRETCH_CELLS = 120_000


class Encoder(Document):
    inputs: list[AnyInput] = Field(min_length=1)
    terms: list[AnyTerm] = Field(min_length=1, description="In the order of the weights")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        used = {at for term in self.terms for part in term.parts for at in part}
        if not (
            len({exact_key(each.name) for each in self.inputs}) == len(self.inputs)
            and used <= set(range(len(self.variables)))
            and all(term.parts and term.fits(self.variables) for term in self.terms)
        ):
            raise ValueError("the terms do not fit the inputs")
        return self

    @cached_property
    def variables(self) -> list[Variable]:
        return [*self.inputs]

    def inputs_of(self, variables: tuple[int, ...]) -> list[int]:
        return list(variables)

    @cached_property
    def columns(self) -> list[slice]:
        """Where each term's weights stand."""
        ends = accumulate((term.width for term in self.terms), initial=0)
        return [slice(start, end) for start, end in pairwise(ends)]

    @property
    def width(self) -> int:
        return int(self.columns[-1].stop)

    @cached_property
    def row_cells(self) -> int:
        return sum(term.row_cells for term in self.terms)

    def weight_names(self) -> list[WeightName]:
        return [name for term in self.terms for name in term.weight_names(self.variables)]

    def blocks(self, values: Values) -> list[Block]:
        return [term.encode(values) for term in self.terms]

    def in_stretches(
        self, rows: Rows, work: Callable[[Values, slice], Result], neurons: int = 1
    ) -> list[Result]:
        """`work` on each stretch of the rows, side by side if there are many."""
        stretches = spans(len(rows), max(_STRETCH_CELLS // (self.row_cells * neurons), 256))
        return each(lambda span: work(rows[span], span), stretches, len(rows) * self.row_cells)

    def design(self, rows: Rows) -> Design:
        """The rows as the learning rules take them."""
        offsets = [columns.start for columns in self.columns]
        first = Design.of(self.blocks(rows[:1]), offsets, self.width)
        numbers: Floats = np.empty((len(rows), first.numbers.shape[1]))
        codes = np.empty((len(rows), first.codes.shape[1]), np.int32)

        def encode(values: Values, span: slice) -> Sparse:
            part = Design.of(self.blocks(values), offsets, self.width)
            numbers[span], codes[span] = part.numbers, part.codes
            return part.sparse

        sparse = self.in_stretches(rows, encode)
        return Design(
            numbers, codes, self.width, Sparse.stacked(sparse) if first.is_sparse else first.sparse
        )
