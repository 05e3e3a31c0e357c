"""A column of names or codes. Its values are positions among `level_names`."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from linclf.graph import DOUBLE, Graph
from linclf.inputs.base import SET_ASIDE, Concern, Input
from linclf.tables.columns import ColumnData, as_coded
from linclf.tables.keys import (
    ALWAYS_MISSING,
    MISSING,
    OFTEN_MISSING,
    exact_key,
    key,
    loosened,
    plain_number,
    spell_number,
)
from linclf.tables.numbers import UNREADABLE, other_mark, parse_number
from linclf.tables.profile import ColumnProfile, DecimalMark
from linclf.tables.spellings import Vocabulary

MAX_LEVELS = 500

_RARE_REMEMBERED = 200_000


class CategoryInput(Input):
    group: ClassVar[str] = "categories"

    kind: Literal["category"] = "category"
    decimal: DecimalMark | None = Field(description="Set if the training column held numbers")
    levels: list[str] = Field(description="Commonest first. An empty one stands for no value")
    rare: list[str] = Field(description="Keys that share one value, after those of the levels")
    unseen_is_rare: bool = Field(description="Whether a new category takes that value too")
    is_private: bool = Field(description="Whether the levels are free text, and so never shown")

    @model_validator(mode="after")
    def _has_a_value(self) -> Self:
        if not self.levels and not self.rare:
            raise ValueError("a category needs a level")
        return self

    @classmethod
    def learn(cls, column: ColumnProfile, cells: ColumnData, missing: list[str]) -> Self:
        coded, counts, spellings = as_coded(cells), Counter[str](), dict[str, str]()
        tally = np.bincount(coded.codes, minlength=len(coded.values))
        for at in np.flatnonzero(tally).tolist():
            value = coded.values[at]
            counts[level := exact_key(value)] += int(tally[at])
            spellings.setdefault(level, value if isinstance(value, str) else level)
        ranked = sorted(counts, key=lambda level: (-counts[level], loosened(level), level))
        least = 2 if len(ranked) > 20 else 1
        common = [level for level in ranked[:MAX_LEVELS] if counts[level] >= least]
        return cls(
            name=column.name,
            decimal=column.decimal,
            missing=[*missing, *map(key, column.stray_words)],
            levels=[spellings[level] for level in common],
            rare=[loosened(level) for level in ranked[len(common) :][:_RARE_REMEMBERED]],
            unseen_is_rare=True,
            is_private=column.kind == "text",
        )

    @classmethod
    def plain_width(cls, column: ColumnProfile) -> int:
        return min(column.distinct, MAX_LEVELS) + 2

    @cached_property
    def _by_key(self) -> tuple[dict[str, float], dict[str, float]]:
        """The value of each exact key, and of each loose one."""
        known = Vocabulary(self.levels)
        exact: dict[str, float] = dict(known.exact)
        loose: dict[str, float] = {**known.loose, **dict.fromkeys(self.rare, len(self.levels))}
        if MISSING not in loose:
            # A file that wrote NA for no value taught the model what a null means, unless NA
            # stands among other short codes, as for North America or Namibia.
            are_codes = all(len(level) <= 5 and level.isupper() for level in self.levels)
            words = [x for x in known.loose if x in OFTEN_MISSING and (x != "na" or not are_codes)]
            loose[MISSING] = loose[words[0]] if words else math.nan
        return exact, loose | dict.fromkeys(ALWAYS_MISSING | self.missing_keys, loose[MISSING])

    def read(self, cell: object) -> float:
        if isinstance(cell, list | dict):
            return UNREADABLE
        exact, loose = self._by_key
        spellings = [exact_key(cell)]
        if self.decimal and isinstance(cell, str):
            numbers = (parse_number(cell, x) for x in (self.decimal, other_mark(self.decimal)))
            spellings[:0] = [MISSING if math.isnan(x) else spell_number(x) for x in numbers]
        for spelling in spellings:
            value = exact[spelling] if spelling in exact else loose.get(loosened(spelling))
            if value is not None:
                return value
        return SET_ASIDE

    @property
    def stand_in(self) -> float:
        return len(self.levels) if self.rare and self.unseen_is_rare else math.nan

    @property
    def typical(self) -> float:
        return 0

    @property
    def level_names(self) -> list[str]:
        return [level or "(missing)" for level in self.levels] + ["(rare)"] * bool(self.rare)

    def spell(self, value: float) -> str:
        return self.level_names[int(value)]

    def concern(self, is_set_aside: bool) -> Concern:
        effect = "neutral" if math.isnan(self.stand_in) else "a rare one"
        return Concern(
            "unseen_category", "a category not seen in training", f"It counts as {effect}."
        )

    def json_schema(self) -> dict[str, Any]:
        levels: list[Any] = [level for level in self.levels if level and not self.is_private]
        if self.decimal:
            levels = [number if (number := plain_number(x)) is not None else x for x in levels]
        shown = " The examples are those of training, commonest first." if levels else ""
        # Not an enum: a category that training never saw is valid.
        return {
            "type": ["string", "number", "boolean", "null"],
            "description": f"A category.{shown}",
            "examples": levels or [None],
        }

    @property
    def tensor_type(self) -> str:
        return "FP64" if self.decimal else "BYTES"

    def onnx(self, graph: Graph) -> str:
        """Takes a level's spelling in training, or its key."""
        exact, loose = self._by_key
        known = loose | exact | {level: self.read(level) for level in self.levels}
        numbers = np.nan_to_num([*known.values(), self.stand_in], nan=-1).astype(int).tolist()
        positions = graph.apply(
            "LabelEncoder",
            graph.input(f"category:{self.name}", str),
            domain="ai.onnx.ml",
            keys_strings=list(known),
            values_int64s=numbers[:-1],
            default_int64=numbers[-1],
        )
        values = graph.apply("Cast", positions, to=DOUBLE)
        return graph.apply("Where", graph.apply("Less", values, 0.0), math.nan, values)

    @property
    def size(self) -> int:
        return 10 * (len(self.levels) + len(self.rare))
