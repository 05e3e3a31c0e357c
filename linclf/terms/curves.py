"""A curve for each number: straight between knots, flat beyond them, and a weight for no value."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.documents import Document
from linclf.graph import Graph, total
from linclf.inputs.values import Values
from linclf.learning.blocks import Interpolated
from linclf.terms.base import Term, Variable, WeightName
from linclf.terms.locator import Edges, Locator


class Curve(Document):
    """Its weights are the one for no value, and then one at each knot."""

    variable: int
    knots: Edges


class Curves(Term):
    kind: Literal["curves"] = "curves"
    curves: list[Curve]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((len(curve.knots) + 1 for curve in self.curves), initial=0))

    @property
    def width(self) -> int:
        return self._offsets[-1]

    @property
    def parts(self) -> list[tuple[int, ...]]:
        return [(curve.variable,) for curve in self.curves]

    @property
    def row_cells(self) -> int:
        return 2 * len(self.curves)

    @cached_property
    def _by_interval(self) -> tuple[Locator, Ints, Floats]:
        """For each interval, the weight at its start and the next one's share for each unit."""
        locator = Locator([x.variable for x in self.curves], [x.knots for x in self.curves])
        columns, slopes = [], []
        for curve, at in zip(self.curves, self._offsets, strict=False):
            columns += [at, at + 1, *range(at + 1, at + 1 + len(curve.knots))]
            slopes += [0.0, 0.0, *(1 / np.diff(curve.knots)).tolist(), 0.0]
        return locator, np.array(columns), np.array(slopes)

    def encode(self, values: Values) -> Interpolated:
        locator, columns, slopes = self._by_interval
        intervals, shares = locator.locate(values)
        shares -= locator.starts.take(intervals)
        shares *= slopes.take(intervals)
        return Interpolated(columns.take(intervals), shares)

    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        names = []
        for curve in self.curves:
            variable, own = variables[curve.variable], (curve.variable,)
            names.append(WeightName(f"{variable.name}=(missing)", own, "(missing)"))
            names += [
                WeightName(f"{variable.name} at {variable.spell(x)}", own, at=x)
                for x in curve.knots
            ]
        return names

    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        def score(curve: Curve, at: int) -> str:
            knots, own = np.array(curve.knots), weights[at : at + 1 + len(curve.knots)]
            x = graph.apply("Gather", values, [curve.variable], axis=1)
            is_missing = graph.apply("IsNaN", x)
            # How far the value has come from each knot to the next.
            passed = graph.apply("Sub", graph.apply("Where", is_missing, knots[0], x), knots[:-1])
            passed = graph.apply("Clip", graph.apply("Div", passed, np.diff(knots)), 0.0, 1.0)
            rise = graph.apply("MatMul", passed, np.diff(own[1:], axis=0))
            return graph.apply("Add", rise, graph.apply("Where", is_missing, own[0], own[1]))

        return total(graph, map(score, self.curves, self._offsets, strict=False))

    def fits(self, variables: Sequence[Variable]) -> bool:
        return all(len(curve.knots) > 1 for curve in self.curves)
