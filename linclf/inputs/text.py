"""A column of free text. Its value only says that there is some; terms take the text itself."""

from typing import Any, ClassVar, Literal, Self

import numpy as np

from linclf.arrays import Floats
from linclf.errors import InputError, quoted
from linclf.graph import Graph
from linclf.inputs.base import Input, TextReader
from linclf.tables.columns import ColumnData
from linclf.tables.keys import ALWAYS_MISSING, exact_key, key
from linclf.tables.numbers import UNREADABLE
from linclf.tables.profile import ColumnProfile, FileOptions

# A longer text is judged by its beginning.
MAX_CHARACTERS = 10_000
_LONGEST_MARKER = 40


class TextInput(Input):
    group: ClassVar[str] = "texts"
    keeps_text: ClassVar[bool] = True

    kind: Literal["text"] = "text"

    @classmethod
    def learn(cls, column: ColumnProfile, cells: ColumnData, missing: list[str]) -> Self:
        return cls(name=column.name, missing=missing)

    def read(self, cell: object) -> float:
        return UNREADABLE if isinstance(cell, list | dict) else 0.0

    def read_column(self, cells: ColumnData) -> Floats:
        return np.zeros(len(cells))

    def file_reader(self, sample: list[str], options: FileOptions) -> TextReader:
        return self.read_column

    def text(self, cell: object) -> str:
        if not isinstance(cell, str):
            return exact_key(cell)
        if len(cell) > _LONGEST_MARKER:
            return cell[:MAX_CHARACTERS]
        is_missing = cell.strip().lower() in ALWAYS_MISSING or (
            self.missing and key(cell) in self.missing_keys
        )
        return "" if is_missing else cell

    @property
    def typical(self) -> float:
        return 0

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": ["string", "null"],
            "description": f"Text in any language. The first {MAX_CHARACTERS:,} characters count.",
            "examples": [""],
            "x-kind": "text",
        }

    def onnx(self, graph: Graph) -> str:
        raise InputError(
            "not_exportable",
            f"ONNX cannot cut the text in {quoted(self.name)} into n-grams as linclf does. Export "
            "the model as npz, or train one that excludes that column.",
        )
