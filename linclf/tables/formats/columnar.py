"""Parquet and Arrow, whose numbers need no parsing. Their other cells are read as text is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import spans
from linclf.errors import InputError, LimitError, quoted
from linclf.limits import Limits
from linclf.tables.casting import as_text
from linclf.tables.dialect import Dialect
from linclf.tables.formats.containers import starts_with, too_large
from linclf.tables.layout import Layout, check_width
from linclf.tables.names import column_names
from linclf.tables.numbers import WHOLE_DIGITS
from linclf.tables.profile import FileOptions, FileType, Format

_BATCH_CELLS, _BATCH_BYTES, _LEAST_ROWS = 400_000, 4 << 20, 256
_SAMPLE_CELLS = 50_000


@dataclass
class ColumnarBatch:
    record: pa.RecordBatch
    first_row: int
    share_read: float
    skipped: dict[int, str] = field(default_factory=dict)

    def cells(self, plain: object = None) -> list[pa.Array]:
        with _refusing_damage():
            return [_cells(name, array) for name, array in _leaves(self.record)]

    def bare_rows(self, cells: list[pa.Array]) -> None:
        return None

    def lines(self) -> range:
        return range(self.first_row, self.first_row + len(self.record))

    def empty_rows(self, cells: list[pa.Array]) -> int:
        return 0


class Columnar:
    def __init__(
        self, file: IO[bytes], kind: FileType, options: FileOptions, limits: Limits
    ) -> None:
        self._file, self._kind, self._limits, self.share_read = file, kind, limits, 0.0
        if not (first := next(self.batches(), None)):
            raise InputError("no_rows", "The table has no rows. Add at least one.")
        leaves = list(_leaves(first.record))
        check_width(len(leaves), limits)
        first.record = first.record[: max(_SAMPLE_CELLS // max(len(leaves), 1), 64)]
        cells, names = first.cells(), [name for name, _ in leaves]
        self.layout = Layout(
            Format(
                type=kind, encoding="utf-8", delimiter=",", decimal=options.decimal or ".",
                header=True, missing=options.missing,
            ),
            Dialect(","), column_names(names), names, len(names), 1,
            [as_text(column).to_pylist() for column in cells],
            [options.decimal] * len(names), keep_all_rows=True,
        )  # fmt: skip
        self.layout.set_numbers([at for at, (_, x) in enumerate(leaves) if _is_number(x.type)])

    def batches(self) -> Iterator[ColumnarBatch]:
        row, size = 1, 0
        with _refusing_damage():
            for record in self._parquet() if self._kind == "parquet" else self._arrow():
                # A dictionary can stand for far more than it takes.
                unpacked = sum(map(_unpacked_bytes, record.columns))
                if (size := size + unpacked) > self._limits.max_upload_bytes:
                    raise too_large(self._limits.max_upload_bytes, is_packed=True)
                fitting = len(record) * _BATCH_BYTES // max(unpacked, 1)
                for rows in spans(len(record), min(fitting, _batch_rows(record.num_columns))):
                    yield ColumnarBatch(record[rows], row + rows.start, self.share_read)
                row += len(record)

    def _parquet(self) -> Iterator[pa.RecordBatch]:
        from pyarrow import parquet

        about = parquet.read_metadata(self._file)
        check_width(about.num_columns, self._limits)
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        if max(stored, about.num_rows * about.num_columns) > self._limits.max_upload_bytes:
            raise too_large(self._limits.max_upload_bytes, is_packed=True)
        self.schema = about.schema.to_arrow_schema()
        texts = [each.name for each in self.schema if _is_text(each.type)]
        reader = parquet.ParquetFile(
            self._file, metadata=about, read_dictionary=texts, buffer_size=1 << 16, pre_buffer=False
        )
        rows, done = (
            min(
                _batch_rows(about.num_columns), 1 + about.num_rows * _BATCH_BYTES // max(stored, 1)
            ),
            0,
        )
        for group in range(about.num_row_groups):
            for record in reader.iter_batches(rows, [group], use_threads=False):
                self.share_read = (done := done + len(record)) / about.num_rows
                yield record

    def _arrow(self) -> Iterator[pa.RecordBatch]:
        is_file, size = starts_with(self._file, b"ARROW1"), self._file.seek(0, 2)
        self._file.seek(0)
        reader = pa.ipc.open_file(self._file) if is_file else pa.ipc.open_stream(self._file)
        self.schema = reader.schema
        for record in (
            map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        ):
            if record.nbytes > self._limits.working_bytes / 2:
                detail = (
                    "A record batch is too large for the memory. Write smaller ones, or Parquet."
                )
                raise LimitError("table_too_large", detail)
            record.validate(full=True)
            self.share_read = self._file.tell() / size
            yield record


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(
            "not_a_table", "The Parquet or Arrow file is damaged or cut short."
        ) from None


def _batch_rows(columns: int) -> int:
    return max(_BATCH_CELLS // max(columns, 1), _LEAST_ROWS)


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _unpacked_bytes(array: pa.Array) -> int:
    if not (pa.types.is_dictionary(array.type) and _is_text(array.type.value_type)):
        return int(array.nbytes)
    return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)


def _leaves(record: pa.RecordBatch) -> Iterator[tuple[str, pa.Array]]:
    """Structs are flattened, and pandas' unnamed index is left out."""
    waiting = list(zip(record.schema.names, record.columns, strict=True))[::-1]
    while waiting:
        name, array = waiting.pop()
        if pa.types.is_struct(array.type):
            names = (f"{name}.{each.name}" for each in array.type)
            waiting += list(zip(names, array.flatten(), strict=True))[::-1]
        elif not name.startswith("__index_level_"):
            yield name, array


def _cells(name: str, array: pa.Array) -> pa.Array:
    """Doubles, whole numbers that a double holds, or else strings."""
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    if pa.types.is_float64(kind := array.type):
        return array
    if pa.types.is_integer(kind):
        is_exact = not (np.abs(array.fill_null(0).to_numpy(), dtype=float) >= WHOLE_DIGITS).any()
        return array if is_exact else as_text(array)
    if pa.types.is_boolean(kind):
        return as_text(pc.if_else(array, "True", "False"))
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return as_text(
            pa.array([x if x is None else str(x) for x in array.to_pylist()], pa.string())
        )
    if pa.types.is_timestamp(kind):
        # To the second, and in UTC, as dates are read.
        array = pc.floor_temporal(array.cast(pa.timestamp(kind.unit)), unit="second")
        array = array.cast(pa.timestamp("s"))
    try:
        text = as_text(array)
        text.validate(full=True)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        detail = f"Column {quoted(name)} holds {kind}, which is no number, date or text."
        raise InputError("not_a_table", f"{detail} Leave it out of the file.") from None
    return text
