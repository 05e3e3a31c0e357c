"""One weight for each number."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from linclf.arrays import Floats, Ints
from linclf.graph import Graph
from linclf.inputs.values import Values
from linclf.learning.blocks import Dense
from linclf.learning.design import centre_and_scale
from linclf.terms.base import Term, Variable, WeightName

Moments = tuple[float, float, float]


def moments(values: Floats, fill: float, standardize: bool) -> Moments:
    """One variable's fill, centre and scale."""
    if not standardize:
        return fill, 0.0, 1.0
    gaps = np.isnan(values)
    centre, scale = centre_and_scale(np.where(gaps, fill, values) if gaps.any() else values)
    return fill, float(centre), float(scale)


class Linear(Term):
    kind: Literal["linear"] = "linear"
    variables: list[int]
    fill: list[float]
    centre: list[float]
    scale: list[Annotated[float, Field(gt=0)]]

    @classmethod
    def of(cls, learned: dict[int, Moments]) -> Self:
        fill, centre, scale = ([each[at] for each in learned.values()] for at in range(3))
        return cls(variables=list(learned), fill=fill, centre=centre, scale=scale)

    @property
    def width(self) -> int:
        return len(self.variables)

    @property
    def parts(self) -> list[tuple[int, ...]]:
        return [(at,) for at in self.variables]

    @cached_property
    def _arrays(self) -> tuple[Ints | slice, Floats, Floats, Floats]:
        are_first = self.variables == list(range(self.width))
        columns = slice(self.width) if are_first else np.array(self.variables)
        return columns, np.array([self.fill]), np.array([self.centre]), np.array([self.scale])

    def encode(self, values: Values) -> Dense:
        columns, fill, centre, scale = self._arrays
        numbers = values.matrix[:, columns] - centre
        if values.may_have_gaps:
            np.copyto(numbers, fill - centre, where=np.isnan(numbers))
        numbers /= scale
        return Dense(numbers)

    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        return [
            WeightName(variables[at].name, (at,), None, centre, scale)
            for at, centre, scale in zip(self.variables, self.centre, self.scale, strict=True)
        ]

    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        x = graph.apply("Gather", values, self.variables, axis=1)
        x = graph.apply("Where", graph.apply("IsNaN", x), self.fill, x)
        x = graph.apply("Div", graph.apply("Sub", x, self.centre), self.scale)
        return graph.apply("MatMul", x, weights[:-1])

    def fits(self, variables: Sequence[Variable]) -> bool:
        return self.width == len(self.fill) == len(self.centre) == len(self.scale)
