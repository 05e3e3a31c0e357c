"""A model's inputs and terms: the one way from values to weighted columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from linclf.arrays import Floats, spans
from linclf.documents import Document
from linclf.inputs.kinds import AnyInput
from linclf.inputs.values import Rows, Values
from linclf.learning.blocks import Block, Sparse
from linclf.learning.design import Design
from linclf.tables.keys import exact_key
from linclf.terms.base import Variable, WeightName, WeightTable
from linclf.terms.date_parts import DatePart
from linclf.terms.kinds import AnyTerm
from linclf.threads import each

# Rows go through in stretches that stay in the processor's cache.
_STRETCH_CELLS = 120_000


class Encoder(Document):
    inputs: list[AnyInput] = Field(min_length=1)
    date_parts: list[DatePart] = Field(default=[], description="Variables after the inputs")
    terms: list[AnyTerm] = Field(min_length=1, description="In the order of the weights")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        used = {at for term in self.terms for part in term.parts for at in part}
        if not (
            len({exact_key(each.name) for each in self.inputs}) == len(self.inputs)
            and all(0 <= at < len(self.inputs) for part in self.date_parts for at in part.inputs)
            and used <= set(range(len(self.variables)))
            and all(term.parts and term.fits(self.variables) for term in self.terms)
        ):
            raise ValueError("the terms do not fit the inputs")
        return self

    @cached_property
    def variables(self) -> list[Variable]:
        names = [each.name for each in self.inputs]
        return [*self.inputs, *(part.named(names) for part in self.date_parts)]

    def inputs_of(self, variables: tuple[int, ...]) -> list[int]:
        count = len(self.inputs)
        sources = ([at] if at < count else self.date_parts[at - count].inputs for at in variables)
        return [at for source in sources for at in source]

    @cached_property
    def part_inputs(self) -> list[list[int]]:
        """The inputs of each part of each term."""
        return [self.inputs_of(part) for term in self.terms for part in term.parts]

    def range_of(self, variable: int) -> tuple[float, float]:
        """About what training saw."""
        if variable < len(self.inputs):
            return self.inputs[variable].seen_range
        part = self.date_parts[variable - len(self.inputs)]
        first, last = (np.linspace(*self.inputs[part.inputs[at]].seen_range, 997) for at in (0, -1))
        values = part.of(first, last[::-1])
        return float(values.min()), float(values.max())

    def with_date_parts(self, values: Values) -> Values:
        """From a column for each input to one for each variable."""
        if values.matrix.shape[1] == len(self.variables):
            return values
        x = values.matrix.T
        parts = [part.of(x[part.inputs[0]], x[part.inputs[-1]]) for part in self.date_parts]
        return replace(values, matrix=np.concatenate([x, parts]).T)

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

    def weight_names(self) -> dict[int, WeightName]:
        """By column."""
        return {
            column: name
            for term, own in zip(self.terms, self.columns, strict=True)
            for column, name in enumerate(term.weight_names(self.variables), own.start)
        }

    def weight_tables(self) -> list[WeightTable]:
        return [
            table._replace(start=own.start + table.start)
            for term, own in zip(self.terms, self.columns, strict=True)
            for table in term.weight_tables(self.variables)
        ]

    def blocks(self, values: Values) -> list[Block]:
        values = self.with_date_parts(values) if self.date_parts else values
        return [term.encode(values) for term in self.terms]

    def in_stretches[Result](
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
