"""What a model weighs of a date: its hour, weekday and season, the time, and gaps to others."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from linclf.arrays import Floats
from linclf.documents import Document
from linclf.graph import Graph
from linclf.tables.dates import DAY, spell_date

Part = Literal["hour", "weekday", "season", "time", "gap"]

YEAR_DAYS = 365.2425
# Days to add, and days in a cycle. 1 January 1970 was a Thursday, and the three quarters keep
# 1 January at 0 through the leap years.
_CYCLES = {"weekday": (3.0, 7.0), "season": (0.75, YEAR_DAYS)}
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_OPERATORS: dict[str, Any] = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Floor": np.floor,
}  # fmt: skip


class DatePart(Document):
    part: Part
    inputs: list[int] = Field(min_length=1, max_length=2, description="For a gap, the later first")

    def of(self, seconds: Floats, earlier: Floats) -> Floats:
        """From the first and the last of its inputs."""
        values: Floats = self._formula(lambda name, *x: _OPERATORS[name](*x), seconds, earlier)
        return values

    def onnx(self, graph: Graph, values: str) -> str:
        """(rows, 1)."""
        ends = (graph.apply("Gather", values, [self.inputs[at]], axis=1) for at in (0, -1))
        return str(self._formula(graph.apply, *ends))

    def _formula(self, apply: Any, seconds: Any, earlier: Any) -> Any:
        """In ONNX's operators, so that the service and an export compute it alike."""

        def remainder(x: Any, period: float) -> Any:
            return apply("Sub", x, apply("Mul", apply("Floor", apply("Div", x, period)), period))

        if self.part == "time":
            return seconds
        if self.part == "gap":
            return apply("Div", apply("Sub", seconds, earlier), DAY)
        if self.part == "hour":
            return apply("Div", remainder(seconds, DAY), 3600.0)
        shift, period = _CYCLES[self.part]
        days = apply("Floor", apply("Div", seconds, DAY))
        return apply("Floor", remainder(apply("Add", days, shift), period))

    def named(self, names: list[str]) -> NamedPart:
        first, last = names[self.inputs[0]], names[self.inputs[-1]]
        name = f"days from {last} to {first}" if self.part == "gap" else f"{first} ({self.part})"
        return NamedPart(name, self.part)


class NamedPart(NamedTuple):
    """A date's part as a variable."""

    name: str
    part: Part

    @property
    def level_names(self) -> list[str]:
        return []

    def spell(self, value: float) -> str:
        if self.part == "weekday":
            return _WEEKDAYS[int(np.clip(np.ceil(value), 0, 6))]
        if self.part == "season":
            return f"{(np.datetime64('2001-01-01') + int(np.clip(value, 0, 364))).item():%d %b}"
        if self.part == "hour":
            return "{:02}:{:02}".format(*divmod(round(value * 60), 60))
        return spell_date(value) if self.part == "time" else f"{value:.6g}"
