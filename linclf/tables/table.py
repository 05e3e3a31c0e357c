"""A typed table with its profile, in memory or in an Arrow file."""

import mmap
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from linclf.arrays import Ints, seeded_rows
from linclf.tables.columns import ColumnData, from_arrow
from linclf.tables.numbers import WHOLE_DIGITS
from linclf.tables.profile import Format, Profile
from linclf.tables.typed import Column

if TYPE_CHECKING:
    import pandas as pd

    from linclf.tables.opening import OpenFile

_PREVIEW_ROWS = 10
_WARNINGS = 50


@dataclass(frozen=True)
class Table:
    data: pa.RecordBatch
    profile: Profile
    # If `data` is only a sample: the profile of all the rows.
    whole: Profile | None = None
    # Opens the file that it was read from.
    reopen: "Callable[[], AbstractContextManager[OpenFile]] | None" = None

    @classmethod
    def of(cls, columns: list[Column], file_format: Format, warnings: list[str]) -> Self:
        warnings = warnings + [warning for column in columns for warning in column.warnings]
        if len(warnings) > _WARNINGS:
            warnings[_WARNINGS:] = [f"{len(warnings) - _WARNINGS:,} more warnings are not shown."]
        tops = [map(_shown, column.data[:_PREVIEW_ROWS].to_pylist()) for column in columns]
        profile = Profile(
            rows=len(columns[0].data),
            format=file_format,
            columns=[column.profile for column in columns],
            warnings=warnings,
            preview=[list(row) for row in zip(*tops, strict=True)],
        )
        names = [column.profile.name for column in columns]
        return cls(pa.record_batch([column.data for column in columns], names=names), profile)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: at for at, column in enumerate(self.profile.columns)}

    @cached_property
    def _columns(self) -> dict[str, ColumnData]:
        return {}

    @property
    def all_rows(self) -> int:
        return (self.whole or self.profile).rows

    @property
    def is_sample(self) -> bool:
        return len(self.data) < self.all_rows

    def column(self, name: str) -> ColumnData:
        if name not in self._columns:
            self._columns[name] = from_arrow(self.data.column(self._positions[name]))
        return self._columns[name]

    def sampled(self, names: list[str], most: int, also: Ints | None = None) -> Self:
        """A seeded sample of some columns, with the rows `also`. The profile stays that of all."""
        total, positions = len(self.data), [self._positions[name] for name in names]
        rows = np.arange(total)[seeded_rows(total, most)]
        rows = rows if also is None else np.union1d(rows, also)
        arrays = [
            array.dictionary_decode().dictionary_encode() if hasattr(array, "dictionary") else array
            for array in self.data.select(positions).take(rows).columns
        ]
        kept = {"columns": [self.profile.columns[at] for at in positions], "preview": []}
        data = pa.record_batch(arrays, names=names)
        return replace(self, data=data, profile=self.profile.model_copy(update=kept))

    def write(self, file: IO[bytes]) -> None:
        profiles = {"profile": self.profile, "whole": self.whole}
        schema = self.data.schema.with_metadata(
            {name: x.model_dump_json() for name, x in profiles.items() if x}
        )
        with pa.ipc.new_file(file, schema) as writer:
            writer.write_batch(self.data)

    @classmethod
    def open(cls, file: IO[bytes]) -> Self:
        """Maps the file, so that only the columns used are ever read. It may then be closed."""
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.ipc.open_file(pa.py_buffer(mapped))
        stored = reader.schema.metadata
        whole = Profile.model_validate_json(stored[b"whole"]) if b"whole" in stored else None
        return cls(reader.get_batch(0), Profile.model_validate_json(stored[b"profile"]), whole)

    def to_frame(self) -> "pd.DataFrame":
        """Numbers as int64 or float64, the rest as strings, and the profile in `attrs`."""
        columns = []
        for array in self.data.columns:
            if pa.types.is_dictionary(array.type):
                array = array.dictionary_decode()
            elif ((values := array.to_numpy()) == values.round()).all() and np.abs(
                values
            ).max() < WHOLE_DIGITS:
                array = array.cast(pa.int64())
            columns.append(array)
        frame: pd.DataFrame = pa.table(columns, names=self.data.schema.names).to_pandas()
        report: Any = self.profile.model_dump(include={"format", "columns", "warnings"})
        frame.attrs = report
        return frame


def _shown(cell: float | str | None) -> float | int | str | None:
    if isinstance(cell, float):
        return (
            None
            if np.isnan(cell)
            else int(cell)
            if cell.is_integer() and abs(cell) < WHOLE_DIGITS
            else cell
        )
    return cell if cell is None or len(cell) <= 200 else cell[:200] + "…"
