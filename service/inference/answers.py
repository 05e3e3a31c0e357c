"""Answers too large to hold: their rows are scored again for each field, as it is sent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from linclf.arrays import spans
from linclf.inputs.values import Values
from linclf.model.model import Model, Prediction
from service.inference.schemas import Deciding

# Writing this many values holds the interpreter for a few milliseconds.
VALUES_AT_ONCE = 100_000


def dumps(content: Any) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class InParts:
    model: Model
    values: Values
    options: Deciding
    values_a_row: int

    def __iter__(self) -> Iterator[Prediction]:
        for rows in spans(len(self.values), VALUES_AT_ONCE // self.values_a_row):
            part = self.values[rows]
            part.notices = () if rows.start else self.values.notices
            yield self.model.run(part, self.options.threshold, self.options.strict)

    def joined(self, head: bytes, field: Callable[[Prediction], Any]) -> Iterator[bytes]:
        """One JSON list of each part's items, after `head`."""
        for at, part in enumerate(self):
            yield (b"," if at else head + b"[") + dumps(field(part))[1:-1]
        yield b"]"
