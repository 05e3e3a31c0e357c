"""What inputs, terms and decisions write their ONNX to, without loading the onnx package."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, Protocol

# ONNX's numbers for these types.
INT64, DOUBLE = 7, 11


class Graph(Protocol):
    """Each method returns the name of the tensor that it adds."""

    def input(self, name: str, dtype: type) -> str:
        """One value a row, of `float` or `str`."""

    def constant(self, values: Any) -> str: ...

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no tensor's name becomes a constant."""


def total(graph: Graph, tensors: Iterable[str]) -> str:
    return reduce(lambda so_far, more: graph.apply("Add", so_far, more), tensors)
