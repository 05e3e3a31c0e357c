"""A file's rows as text, in batches that can be parsed side by side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linclf.errors import InputError, LimitError, counted
from linclf.tables.dialect import MAX_ROW_BYTES, Dialect, Record, is_blank
from linclf.tables.header import used_width
from linclf.tables.layout import Layout
from linclf.tables.profile import WHITESPACE
from linclf.tables.source import Source, count_lines
from linclf.tables.summaries import ROWS_AFTER_TOTALS, summary_rows

_BATCH_BYTES = 4 << 20
# Each column of each batch costs some Python, so wide tables take larger batches.
_BYTES_A_COLUMN = 8 << 10
_BLOCKS_A_BATCH = 4
# Database shells end their output so.
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")
_BLANKS = b' \t\r\n,;|"'
_STRAY_QUOTES = (
    "A quote that would have joined several rows into one cell was read as a character. Set "
    "`quotes` to true if it does open a cell."
)


@dataclass
class Batch:
    """Whole records. No row is dropped or shifted: it is read, noted in `skipped`, or refused."""

    layout: Layout
    text: bytes
    first_line: int
    line_count: int
    is_last: bool
    is_first: bool
    skipped: dict[int, str] = field(default_factory=dict)
    _is_regular: bool = False

    @property
    def _dialect(self) -> Dialect:
        return self.layout.dialect

    def cells(self) -> list[pa.Array]:
        """A string array for each column."""
        layout, count = self.layout, len(self.layout.names)
        columns, short = self._parse_regular(), {}
        self._is_regular = columns is not None
        if columns is None:
            rows = list(self._rows())
            short = {line: cells for line, cells in rows if len(cells) < count}
            filled = (cells + [""] * (count - len(cells)) for _, cells in rows)
            by_column = zip(*filled, strict=True) if rows else [()] * count
            columns = [pa.array(cells, pa.string()) for cells in by_column]
        if self.is_last and not layout.keep_all_rows:
            marks = [layout.decimal_of(at) for at in range(count)]
            if totals := summary_rows(columns, marks, self.is_first):
                lines, kept = self.lines(), np.delete(np.arange(len(columns[0])), totals)
                self.skipped |= {lines[row]: "a row of totals" for row in totals}
                columns = [column.take(kept) for column in columns]
        for line in sorted(short.keys() - self.skipped.keys()):
            raise self._ragged(line, short[line])
        return columns

    def bare_lines(self, rows: int) -> pa.Array | None:
        """Each of its `rows` as the file has it, if the cells need only be joined to give that.

        Each but the first starts with the line feed before it, so that no byte need be moved.
        """
        layout, text = self.layout, self.text
        marks = [b'"'] if layout.format.delimiter == "\t" else [b'"', b"\t"]
        is_exact = layout.width == len(layout.names) > 1 and layout.format.delimiter != WHITESPACE
        if not (is_exact and self._is_regular) or any(mark in text for mark in marks):
            return None
        if b"\r" in text and b"\r" in (text := text.replace(b"\r\n", b"\n")):
            return None
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 10)
        if len(ends) - text.endswith(b"\n\n") != rows:
            return None
        offsets = pa.py_buffer(np.append(0, ends).astype(np.int32))
        return pa.Array.from_buffers(pa.string(), rows, [None, offsets, pa.py_buffer(text)])

    def lines(self) -> list[int]:
        """The line that each row of `cells` starts on."""
        return [line for line, _ in self._rows() if line not in self.skipped]

    def empty_rows(self, cells: list[pa.Array]) -> int:
        """How many stand before or among the batch's rows."""
        lines = count_lines(self.text.rstrip(_BLANKS)) + 1 if self.is_last else self.line_count
        spare = lines - len(cells[0]) - len(self.skipped)
        if spare > 0 and b'"' in self.text:
            spare -= sum(count_lines(bytes(column.buffers()[2] or b"")) for column in cells)
        return max(spare, 0)

    def _parse_regular(self) -> list[pa.Array] | None:
        """Arrow's fast parse. None if any row needs the closer look that `_rows` gives."""
        layout, count = self.layout, len(self.layout.names)
        text = self._dialect.regular(self.text)
        try:
            table = csv.read_csv(
                pa.py_buffer(text),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=_block_bytes(text, layout),
                    column_names=[str(at) for at in range(layout.width)],
                ),
                csv.ParseOptions(
                    delimiter=self._dialect.separator,
                    newlines_in_values=True,
                    invalid_row_handler=self._skip_if_blank,
                ),
                csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        if not len(table) or any(pc.max(pc.binary_length(c)).as_py() for c in columns[count:]):
            return None
        if (is_blank_row := _blank_rows(columns)) is not None:
            columns = [column.filter(pc.invert(is_blank_row)) for column in columns]
        if not len(columns[0]) or self._may_repeat_header(columns[0]):
            return None
        is_last_blank = self.is_last and is_blank([column[-1].as_py() for column in columns])
        return None if is_last_blank else columns[:count]

    def _skip_if_blank(self, row: csv.InvalidRow) -> str:
        return "skip" if is_blank(row.text.split(self._dialect.separator)) else "error"

    def _may_repeat_header(self, first_column: pa.Array) -> bool:
        header = self.layout.header_cells
        return bool(header and pc.any(pc.equal(first_column, header[0])).as_py())

    def _rows(self) -> Iterator[Record]:
        layout, count = self.layout, len(self.layout.names)
        records = list(self._dialect.records(self._dialect.regular(self.text), self.first_line))
        last = records[-1][1] if self.is_last and records and not layout.keep_all_rows else []
        if _ROW_COUNT.fullmatch(" ".join(last).strip()):
            self.skipped[records.pop()[0]] = "a count of the rows"
        # A row of totals may stop short, so the last rows are judged later.
        last_lines = [line for line, _ in records[-1 - ROWS_AFTER_TOTALS :] if self.is_last]
        for line, cells in records:
            if (len(cells) < count and line not in last_lines) or used_width(cells) > count:
                raise self._ragged(line, cells)
            if count > 1 and cells[:count] == layout.header_cells and not layout.keep_all_rows:
                self.skipped[line] = "a repeat of the header"
            else:
                yield line, cells[:count]

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return InputError(
            "ragged_row",
            f"Line {line:,} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(len(self.layout.names), 'column')}. Mend or delete that line, quote cells "
            f"that hold {self.layout.format.delimiter!r}, or set `delimiter`.",
            line=line,
        )


def _blank_rows(columns: list[pa.Array]) -> pa.Array | None:
    """None if there are none. Each column is looked at only where those before it were blank."""
    rows = None
    for column in columns:
        cells = column if rows is None else column.take(rows)
        is_empty = pc.equal(pc.utf8_trim(cells, " \t\r\n\xa0\x1a"), "")
        rows = pc.indices_nonzero(is_empty) if rows is None else rows.filter(is_empty)
        if not len(rows):
            return None
    return pc.is_in(pa.array(np.arange(len(columns[0]), dtype=np.uint64)), rows)


def read_batches(source: Source, layout: Layout) -> Iterator[Batch]:
    """At least one block. The last is marked, and holds the file's last row."""
    held = None
    for line, next_line, text in _whole_records(source, layout):
        if line < layout.data_line:
            lines = text.splitlines(keepends=True)
            text = b"".join(lines[layout.data_line - line :])
            line += min(len(lines), layout.data_line - line)
        if held is not None and len(text) < _BATCH_BYTES // 4:
            held.text, held.line_count = held.text + text, next_line - held.first_line
            continue
        if held is not None:
            yield held
        held = Batch(layout, text, line, next_line - line, is_last=False, is_first=held is None)
    assert held is not None
    held.is_last = True
    yield held


def _batch_bytes(layout: Layout) -> int:
    return max(_BATCH_BYTES, _BYTES_A_COLUMN * layout.width)


def _block_bytes(text: bytes, layout: Layout) -> int:
    """Arrow walks down each column of a block, which is much quicker if that fits the cache."""
    size = _batch_bytes(layout) // _BLOCKS_A_BATCH
    # It drops the line feed of a CRLF that two blocks share, even inside a quoted cell.
    return len(text) + 1 if b"\r" in text[size - 1 :: size] else size


def _whole_records(source: Source, layout: Layout) -> Iterator[tuple[int, int, bytes]]:
    """Each text with its first line, and the line after its last."""
    size = _batch_bytes(layout)
    pending: list[bytes] = []
    line, titles = 1, layout.format.skip_lines
    for piece in chain(source.pieces(), [None]):
        pending.append(b"\n" if piece is None else piece)
        if piece is not None and sum(map(len, pending)) < size:
            continue
        text = b"".join(pending)
        if line <= titles:
            # Titles are prose, so their quotes need not pair up.
            text, line = b"".join(text.splitlines(keepends=True)[titles:]), titles + 1
        mended, end = layout.dialect.mended(text)
        is_guess = len(mended) != len(text) and layout.dialect.quotes is None
        if is_guess and _STRAY_QUOTES not in layout.warnings:
            layout.warnings.append(_STRAY_QUOTES)
        whole, rest = mended[:end], mended[end:]
        first_line, line, pending = line, line + count_lines(whole), [rest]
        if (piece is None and rest) or len(rest) > MAX_ROW_BYTES:
            if b'"' in rest:
                raise InputError(
                    "unclosed_quote",
                    f"The row on line {line:,} opens a quote that is not closed properly. Close "
                    'it and write a quote inside a cell as "", or set `quotes` to false.',
                    line=line,
                )
            raise LimitError(
                "row_too_long", f"Line {line:,} is longer than {MAX_ROW_BYTES:,} bytes.", line=line
            )
        yield first_line, line, whole


def skipped_warnings(skipped: dict[int, str]) -> list[str]:
    warnings = []
    for reason in dict.fromkeys(skipped.values()):
        first, *others = sorted(line for line, why in skipped.items() if why == reason)
        more = f" and {counted(len(others), 'other')}" if others else ""
        warnings.append(
            f"Skipped line {first:,}{more} as {reason}. Set `keep_all_rows` to keep it."
        )
    return warnings
