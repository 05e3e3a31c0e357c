"""Any file as a layout and batches of cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Protocol

import pyarrow as pa

from linclf.limits import Limits
from linclf.tables.cutting import read_batches
from linclf.tables.formats.columnar import Columnar
from linclf.tables.formats.containers import unwrapped
from linclf.tables.formats.converted import convert
from linclf.tables.layout import Expected, Layout, decide_layout
from linclf.tables.parsing import PlainNumbers
from linclf.tables.profile import FileOptions
from linclf.tables.source import Source


@dataclass(frozen=True)
class OpenFile:
    """A file as it was sent, so that the model and not a guess reads its cells."""

    file: IO[bytes]
    options: FileOptions


class AnyBatch(Protocol):
    skipped: dict[int, str]
    share_read: float

    def cells(self, plain: PlainNumbers | None = None) -> list[pa.Array]:
        """An array for each column: strings with no null, or numbers that are typed or `plain`."""

    def bare_rows(self, cells: list[pa.Array]) -> pa.Array | None: ...

    def lines(self) -> Sequence[int]: ...

    def empty_rows(self, cells: list[pa.Array]) -> int: ...


@dataclass(frozen=True)
class Delimited:
    source: Source
    layout: Layout

    def batches(self) -> Iterator[AnyBatch]:
        return read_batches(self.source, self.layout)

    @property
    def share_read(self) -> float:
        return self.source.share_read


Opened = Delimited | Columnar


def open_file(file: IO[bytes], options: FileOptions, limits: Limits, expected: Expected) -> Opened:
    file, kind = unwrapped(file, limits.max_upload_bytes)
    if kind in ("parquet", "arrow"):
        return Columnar(file, kind, options, limits)
    converted = None if kind == "csv" else convert(file, kind, options.sheet, limits)
    if converted:
        known: dict[str, object] = {"delimiter": ",", "encoding": "utf-8", "quotes": True}
        if converted.has_names:
            known |= {"header": True, "skip_lines": 0, "keep_all_rows": True}
        file, options = converted.csv, options.model_copy(update=known)
    likely = expected.trained_on.encoding if expected.trained_on else None
    source = Source(file, options.encoding, limits.max_upload_bytes, likely)
    layout = decide_layout(source, options, limits, expected)
    if converted:
        layout.format.type, layout.format.sheet = kind, converted.sheet
        layout.warnings[:0] = converted.warnings
        layout.set_numbers([at for at in converted.numbers if at < len(layout.names)])
    return Delimited(source, layout)
