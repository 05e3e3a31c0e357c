"""A column of dates or times. Its values are seconds since 1970, in UTC."""

import math
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from linclf.arrays import Floats
from linclf.graph import Graph
from linclf.inputs.base import Concern, Quantity, TextReader, read_distinct
from linclf.tables.columns import Coded, ColumnData, as_coded, from_arrow, without_markers
from linclf.tables.dates import (
    DAY,
    from_numbers,
    is_date,
    parse_date,
    parse_iso_dates,
    proven_day_first,
    spell_date,
)
from linclf.tables.keys import key
from linclf.tables.numbers import UNREADABLE, parse_number
from linclf.tables.profile import ColumnProfile, FileOptions

_REMEMBERED_WORDS = 1_000
_CENTURY = 36_525 * DAY


class DateInput(Quantity):
    group: ClassVar[str] = "dates"

    kind: Literal["date"] = "date"
    day_first: bool | None = Field(description="Unset if training's dates did not settle it")

    @classmethod
    def learn(cls, column: ColumnProfile, cells: ColumnData, missing: list[str]) -> Self:
        texts = [x for x in cells.values if isinstance(x, str)] if isinstance(cells, Coded) else []
        day_first = proven_day_first(texts) if column.day_first is None else column.day_first
        draft = cls(
            name=column.name,
            missing=missing,
            day_first=day_first,
            words=[],
            low=0,
            high=0,
            median=0,
        )
        seconds = draft.read_column(cells)
        odd = as_coded(cells[np.flatnonzero(np.isinf(seconds))])
        words = [key(odd.values[at]) for at in np.unique(odd.codes)[:_REMEMBERED_WORDS]]
        seen = cls.statistics(seconds[np.isfinite(seconds)])
        return cls(**dict(draft) | seen | {"words": [*words, *map(key, column.stray_words)]})

    def read(self, cell: object, day_first: bool | None = None) -> float:
        """`day_first` is the order that the cell's file shows."""
        if cell is None:
            return math.nan
        if isinstance(cell, bool | list | dict):
            return UNREADABLE
        text = str(cell)
        if self.missing and key(cell) in self.missing_keys:
            return math.nan
        seconds = parse_date(text, bool(self.day_first if day_first is None else day_first))
        if seconds == UNREADABLE and (number := parse_number(text, ".")) != UNREADABLE:
            seconds = float(from_numbers(np.array([number]))[0])
        return self._set_aside_if_known(seconds, cell)

    def read_column(self, cells: ColumnData) -> Floats:
        if isinstance(cells, Coded):
            return self._read_coded(cells, None)
        return from_numbers(without_markers(cells, self.markers))

    def _read_coded(self, cells: Coded, day_first: bool | None) -> Floats:
        seconds = (
            None
            if self.missing
            else parse_iso_dates([None if x == "" else x for x in cells.values])
        )
        if seconds is None:
            return read_distinct(cells, partial(self.read, day_first=day_first))
        return seconds[cells.codes]

    def file_reader(self, sample: list[str], options: FileOptions) -> TextReader:
        from linclf.tables.casting import read_numbers

        shown = proven_day_first(sample) if options.day_first is None else options.day_first
        has_text = any(map(is_date, sample[:20]))

        def read_text(cells: Any) -> Floats:
            if not has_text and not np.isinf(numbers := read_numbers(cells, ".")).any():
                return self.read_column(numbers)
            return self._read_coded(as_coded(from_arrow(cells.dictionary_encode())), shown)

        return read_text

    @property
    def usual_range(self) -> tuple[float, float]:
        """Later dates are what a model is for, so only a wild one is reported."""
        margin = max(self.high - self.low, _CENTURY / 4)
        return self._widened(margin)

    def spell(self, value: float) -> str:
        spelled = spell_date(value)
        return (spelled.partition("T")[2] or "00:00:00") if self.is_clock else spelled

    @property
    def is_clock(self) -> bool:
        """Times of day alone are read as on the first day of 1970."""
        return self.low >= 0 and 0 < self.high < DAY

    def concern(self, is_set_aside: bool) -> Concern:
        if is_set_aside:
            return Concern("filled_in", "a word in place of a date", "It counts as no value.")
        seen = f"{self.spell(self.low)} to {self.spell(self.high)}"
        return Concern(
            "out_of_range", f"a date far outside the {seen} that training saw", "Check it."
        )

    def refusal(self, shown: str) -> tuple[str, str]:
        return (
            "not_a_date",
            f"{shown} is not a date. Send one such as 2024-01-31T14:30:00, or no value.",
        )

    def json_schema(self) -> dict[str, Any]:
        order = "February" if self.day_first else "January"
        return {
            "type": ["string", "number", "null"],
            "description": f"A date. Training saw {self.spell(self.low)} to "
            f"{self.spell(self.high)}. 01/02/2024 is read as in {order}.",
            "examples": [self.spell(self.median)],
            "x-kind": "date",
        }

    def onnx(self, graph: Graph) -> str:
        return graph.input(f"date:{self.name}", float)
