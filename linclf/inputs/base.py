"""What every kind of input offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from linclf.arrays import Floats, Texts, median
from linclf.documents import Document
from linclf.graph import Graph
from linclf.tables.columns import Coded, ColumnData, as_coded, from_arrow
from linclf.tables.keys import key
from linclf.tables.numbers import LARGEST, marker_numbers
from linclf.tables.profile import ColumnProfile, DecimalMark, FileOptions

# What a cell reads as when the model has nothing for it, and its `stand_in` takes its place.
SET_ASIDE = -1.75e308

# From a column of a file, as an Arrow array of strings.
TextReader = Callable[[Any], Floats]


class Concern(NamedTuple):
    """What is wrong with some cells, and what the model does about it."""

    code: Literal["unseen_category", "filled_in", "out_of_range"]
    what: str
    effect: str


class Input(Document, ABC):
    """Reads each cell as one float: NaN for no value, `SET_ASIDE`, or `UNREADABLE`."""

    # The heading under which exports list inputs of this kind.
    group: ClassVar[str]
    # Whether a number in a request is already the value.
    takes_numbers: ClassVar[bool] = False
    # Whether terms need each cell's `text`, which no float can hold.
    keeps_text: ClassVar[bool] = False

    name: str
    missing: list[str] = Field(description="Keys of the further cells that mean no value")

    @classmethod
    @abstractmethod
    def learn(cls, column: ColumnProfile, cells: ColumnData, missing: list[str]) -> Self:
        """From the training rows alone."""

    @classmethod
    def plain_width(cls, column: ColumnProfile) -> int:
        """The most weights that plain terms give it."""
        return 1

    @abstractmethod
    def read(self, cell: object) -> float:
        """A JSON value, or a file's text."""

    def read_column(self, cells: ColumnData) -> Floats:
        return read_distinct(as_coded(cells), self.read)

    def text(self, cell: object) -> str:
        return str(cell)

    def texts(self, cells: ColumnData) -> Texts:
        coded = as_coded(cells)
        return np.array(list(map(self.text, coded.values)), object)[coded.codes]

    def decimal_mark(self, sample: list[str], options: FileOptions) -> DecimalMark | None:
        """With which it reads a file's cells, if as numbers."""
        return None

    def file_reader(self, sample: list[str], options: FileOptions) -> TextReader:
        """The file's first cells, and its overrides, settle only what `read` cannot."""
        return lambda cells: self.read_column(from_arrow(cells.dictionary_encode()))

    @property
    def seen_range(self) -> tuple[float, float]:
        """Of the values in training."""
        return 0, len(self.level_names) - 1

    @property
    def usual_range(self) -> tuple[float, float]:
        """A value outside it is reported."""
        return -LARGEST, LARGEST

    @property
    def stand_in(self) -> float:
        return math.nan

    @property
    @abstractmethod
    def typical(self) -> float:
        """The median, or the commonest value."""

    @property
    def level_names(self) -> list[str]:
        """A name for each value from 0 up, if values are not quantities."""
        return []

    def spell(self, value: float) -> str:
        return f"{value:.6g}"

    def concern(self, is_set_aside: bool) -> Concern:
        """For a cell that is set aside, or else for one outside the `usual_range`."""
        return Concern("filled_in", "a cell that it cannot use", "It counts as no value.")

    def refusal(self, shown: str) -> tuple[str, str]:
        """The code and the words for a cell that cannot be read."""
        return "invalid_cell", f"{shown} stands where a single value belongs."

    @abstractmethod
    def json_schema(self) -> dict[str, Any]: ...

    @property
    def tensor_type(self) -> str:
        return "BYTES"

    @abstractmethod
    def onnx(self, graph: Graph) -> str | None:
        """Adds its own tensor, and returns its values. None if it is a column of `numbers`."""

    @property
    def size(self) -> int:
        """Its memory, in units of one weight."""
        return 1

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        return frozenset(self.missing)

    @cached_property
    def markers(self) -> list[float]:
        """The numbers, such as -999, that mean no value."""
        return marker_numbers(self.missing)


class Quantity(Input, ABC):
    """An input whose values have an order."""

    words: list[str] = Field(description="Keys of the words that training found among its values")
    low: float = Field(ge=-LARGEST, le=LARGEST)
    high: float = Field(ge=-LARGEST, le=LARGEST)
    median: float = Field(ge=-LARGEST, le=LARGEST)

    @staticmethod
    def statistics(present: Floats) -> dict[str, Any]:
        seen = present if len(present) else np.zeros(1)
        return {"low": float(seen.min()), "high": float(seen.max()), "median": median(seen)}

    @property
    def seen_range(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def typical(self) -> float:
        return self.median

    def _widened(self, margin: float) -> tuple[float, float]:
        return max(self.low - margin, -LARGEST), min(self.high + margin, LARGEST)

    def _set_aside_if_known(self, value: float, cell: object) -> float:
        return SET_ASIDE if math.isinf(value) and key(cell) in self._words else value

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.words)


def read_distinct(cells: Coded, read: Callable[[Any], float]) -> Floats:
    used = np.flatnonzero(np.bincount(cells.codes, minlength=len(cells.values)))
    values = np.empty(len(cells.values))
    values[used] = [read(cells.values[at]) for at in used.tolist()]
    return values[cells.codes]
