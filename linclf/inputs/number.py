"""A column of quantities."""

import math
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from linclf.arrays import Floats
from linclf.graph import Graph
from linclf.inputs.base import Concern, Quantity, TextReader
from linclf.tables.columns import Coded, ColumnData, without_markers
from linclf.tables.decimal_marks import AMBIGUOUS, proven_mark
from linclf.tables.keys import key
from linclf.tables.numbers import (
    LARGEST,
    UNREADABLE,
    is_percentage,
    marker_numbers,
    other_mark,
    parse_number,
    without_unit,
)
from linclf.tables.profile import ColumnProfile, DecimalMark, FileOptions

# Above this, a column that had no percent signs counts in percent and not in fractions.
_LARGEST_FRACTION = 1.5


class NumberInput(Quantity):
    group: ClassVar[str] = "numbers"
    takes_numbers: ClassVar[bool] = True

    kind: Literal["number"] = "number"
    decimal: DecimalMark
    unit: str | None = Field(description="What followed the training file's numbers")

    @classmethod
    def learn(cls, column: ColumnProfile, cells: ColumnData, missing: list[str]) -> Self:
        assert not isinstance(cells, Coded)
        present = cells[~np.isnan(cells)] if column.missing else cells
        return cls(
            name=column.name,
            missing=missing,
            decimal=column.decimal or ".",
            unit=column.unit,
            words=[key(word) for word in column.stray_words],
            **cls.statistics(present),
        )

    def read(
        self, cell: object, mark: DecimalMark | None = None, is_declared: bool = False
    ) -> float:
        """`mark` is the decimal mark that the cell's file shows, or that the user declares."""
        if cell is None:
            return math.nan
        if isinstance(cell, bool | list | dict):
            return UNREADABLE
        if isinstance(cell, int | float):
            number = UNREADABLE if abs(cell) > LARGEST else float(cell)
        elif self.missing and key(cell) in self.missing_keys:
            return math.nan
        else:
            number = self._parse(str(cell), mark or self.decimal, is_declared)
            number = self._set_aside_if_known(number, cell)
        return math.nan if number in self.markers else number

    @cached_property
    def markers(self) -> list[float]:
        return marker_numbers(self.missing, self.decimal)

    def _parse(self, text: str, mark: DecimalMark, is_declared: bool) -> float:
        text = text if self.unit == "%" else without_unit(text, self.unit)
        scale = self._percent_scale if is_percentage(text) else 1
        number = parse_number(text, mark) * scale
        # Programs write a point whatever the training file did, so that reading needs no reason.
        is_settled = is_declared or (mark == "." and "." in text) or self._is_plausible(number)
        if not is_settled and AMBIGUOUS.fullmatch(text):
            other = parse_number(text, other_mark(mark)) * scale
            number = other if self._is_plausible(other) or "." in text else number
        return number if scale == 1 else round(number, 10) if scale == 100 else UNREADABLE

    @cached_property
    def _plausible_sizes(self) -> tuple[float, float]:
        smallest, largest = sorted([abs(self.low), abs(self.high)])
        return (0 if self.low <= 0 <= self.high else smallest / 10), 10 * largest

    def _is_plausible(self, numbers: Any) -> Any:
        smallest, largest = self._plausible_sizes
        return (abs(numbers) >= smallest) & (abs(numbers) <= largest)

    @cached_property
    def _percent_scale(self) -> float:
        """Whether 92% is 0.92 or 92 here. NaN if training's numbers could be either."""
        if self.unit == "%" or max(abs(self.low), abs(self.high)) <= _LARGEST_FRACTION:
            return 1
        is_large = abs(self.median) > _LARGEST_FRACTION or self.high - self.low > 10
        return 100 if is_large else math.nan

    def read_column(self, cells: ColumnData) -> Floats:
        if isinstance(cells, Coded):
            return super().read_column(cells)
        return without_markers(cells, self.markers)

    def decimal_mark(self, sample: list[str], options: FileOptions) -> DecimalMark:
        return options.decimal or proven_mark(sample) or self.decimal

    def file_reader(self, sample: list[str], options: FileOptions) -> TextReader:
        from linclf.tables.casting import parse_rows, read_numbers

        mark = self.decimal_mark(sample, options)
        read = partial(self.read, mark=mark, is_declared=options.decimal is not None)

        def read_text(cells: Any) -> Floats:
            numbers = read_numbers(cells, mark, read)
            if mark == "," and len(odd := np.flatnonzero(~self._is_plausible(numbers))):
                numbers = numbers.copy()
                numbers[odd] = parse_rows(cells, odd, read)
            return self.read_column(numbers)

        return read_text

    @property
    def usual_range(self) -> tuple[float, float]:
        margin = self.high - self.low or abs(self.high) or 1.0
        return self._widened(margin)

    def concern(self, is_set_aside: bool) -> Concern:
        if is_set_aside:
            return Concern("filled_in", "a word in place of a number", "It is filled in.")
        what = f"a value far outside the {self.low:g} to {self.high:g} that training saw"
        return Concern("out_of_range", what, "Check its unit.")

    def refusal(self, shown: str) -> tuple[str, str]:
        if is_percentage(shown) and math.isnan(self._percent_scale):
            return "not_a_number", (
                f"{shown} has a percent sign, and training saw {self.low:g} to {self.high:g} "
                "without one. Send the number in training's unit."
            )
        return "not_a_number", (
            f"{shown} is not a usable number. Send a finite number, or no value to have it "
            "filled in."
        )

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": ["number", "null"],
            "description": f"Training saw {self.low:g} to {self.high:g}.",
            "examples": [float(f"{self.median:.12g}")],
        }

    @property
    def tensor_type(self) -> str:
        return "FP64"

    def onnx(self, graph: Graph) -> None:
        return None
