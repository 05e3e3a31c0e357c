"""A table for each pair of variables: what the two do together, beyond what each does alone."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import ClassVar, Literal

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.documents import Document
from linclf.graph import INT64, Graph, total
from linclf.inputs.values import Values
from linclf.learning.blocks import OneOf
from linclf.terms.base import Term, Variable, WeightName, WeightTable
from linclf.terms.locator import Edges, Locator


class Axis(Document):
    """Its bins are: no value, below the first edge, and from each edge on."""

    variable: int
    edges: Edges

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def bin_names(self, variable: Variable) -> list[str]:
        if levels := variable.level_names:
            names = [*levels, "(none)"][: self.bins - 1]
            return ["(none)", *names[:-1], "(others)" if len(levels) > len(names) else names[-1]]
        edges = [variable.spell(edge) for edge in self.edges]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return ["(missing)", f"under {edges[0]}", *between, f"from {edges[-1]}"]

    def onnx(self, graph: Graph, values: str) -> str:
        """(rows,) bins. NaN is at or above no edge."""
        x = graph.apply("Gather", values, [self.variable], axis=1)
        is_past = graph.apply("GreaterOrEqual", x, [-np.inf, *self.edges])
        return graph.apply("ReduceSum", graph.apply("Cast", is_past, to=INT64), [1], keepdims=0)


class Pairs(Term):
    """A pair's weights run along its second axis, for each bin of its first."""

    stiffness: ClassVar[float] = 30.0

    kind: Literal["pairs"] = "pairs"
    axes: list[Axis]
    pairs: list[tuple[int, int]]  # positions among `axes`

    @property
    def _sides(self) -> list[tuple[Axis, Axis]]:
        return [(self.axes[first], self.axes[second]) for first, second in self.pairs]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((a.bins * b.bins for a, b in self._sides), initial=0))

    @property
    def width(self) -> int:
        return self._offsets[-1]

    @property
    def parts(self) -> list[tuple[int, ...]]:
        return [(a.variable, b.variable) for a, b in self._sides]

    @cached_property
    def _arrays(self) -> tuple[Locator, Ints, Ints, Ints, Ints]:
        locator = Locator([axis.variable for axis in self.axes], [axis.edges for axis in self.axes])
        first, second = np.array(self.pairs).T.copy()
        strides = np.array([axis.bins for _, axis in self._sides])
        offsets = self._offsets[:-1] - locator.firsts[first] * strides - locator.firsts[second]
        return locator, first, second, strides[:, None], offsets[:, None]

    def encode(self, values: Values) -> OneOf:
        locator, first, second, strides, offsets = self._arrays
        intervals = locator.locate(values)[0]
        cells = intervals.take(first, axis=0)
        cells *= strides
        cells += intervals.take(second, axis=0)
        cells += offsets
        return OneOf(cells)

    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        return []

    def weight_tables(self, variables: Sequence[Variable]) -> list[WeightTable]:
        names = [axis.bin_names(variables[axis.variable]) for axis in self.axes]
        return [
            WeightTable(part, names[first], names[second], at)
            for (first, second), part, at in zip(
                self.pairs, self.parts, self._offsets, strict=False
            )
        ]

    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        bins = [axis.onnx(graph, values) for axis in self.axes]

        def score(pair: tuple[int, int], at: int) -> str:
            rows, columns = (self.axes[side].bins for side in pair)
            cell = graph.apply("Add", graph.apply("Mul", bins[pair[0]], columns), bins[pair[1]])
            return graph.apply("Gather", weights[at : at + rows * columns], cell, axis=0)

        return total(graph, map(score, self.pairs, self._offsets, strict=False))

    def fits(self, variables: Sequence[Variable]) -> bool:
        return {side for pair in self.pairs for side in pair} == set(range(len(self.axes)))
