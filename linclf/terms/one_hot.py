"""One weight for each value of each category."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.graph import INT64, Graph
from linclf.inputs.values import Values
from linclf.learning.blocks import OneOf
from linclf.terms.base import Term, Variable, WeightName


class OneHot(Term):
    kind: Literal["one_hot"] = "one_hot"
    variables: list[int]
    sizes: list[int]

    @property
    def width(self) -> int:
        return sum(self.sizes)

    @property
    def parts(self) -> list[tuple[int, ...]]:
        return [(at,) for at in self.variables]

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        return np.array(self.variables), np.cumsum([0.0, *self.sizes[:-1]])[:, None]

    def encode(self, values: Values) -> OneOf:
        columns, offsets = self._arrays
        codes = values.matrix.T.take(columns, axis=0)
        codes += offsets
        return OneOf((np.fmax(codes, -1) if values.may_have_gaps else codes).astype(np.intp))

    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        return [
            WeightName(f"{variables[at].name}={level}", (at,), level)
            for at in self.variables
            for level in variables[at].level_names
        ]

    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        x = graph.apply("Gather", values, self.variables, axis=1)
        x = graph.apply(
            "Where", graph.apply("IsNaN", x), -1.0, graph.apply("Add", x, self._arrays[1].T)
        )
        by_part = graph.apply("Gather", weights, graph.apply("Cast", x, to=INT64), axis=0)
        return graph.apply("ReduceSum", by_part, [1], keepdims=0)

    def fits(self, variables: Sequence[Variable]) -> bool:
        return all(self.sizes) and self.sizes == [
            len(variables[at].level_names) for at in self.variables
        ]
