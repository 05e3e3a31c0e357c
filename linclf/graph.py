"""What inputs, terms and decisions write their ONNX to, without loading the onnx package."""

from typing import Any, Protocol


class Graph(Protocol):
    """Each method returns the name of the tensor that it adds."""

    def input(self, name: str, dtype: type) -> str:
        """One value a row, of `float` or `str`."""

    def constant(self, values: Any) -> str: ...

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no tensor's name becomes a constant."""
