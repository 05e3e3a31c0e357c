"""A file's rows as text, in batches that can be parsed side by side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from linclf.arrays import Mask
from linclf.errors import InputError, LimitError, counted
from linclf.tables.bare_rows import bare_rows
from linclf.tables.dialect import MAX_ROW_BYTES, Record, is_blank
from linclf.tables.header import used_width
from linclf.tables.layout import Layout
from linclf.tables.parsing import Parsed, PlainNumbers, block_bytes, parse_numbers, parse_text
from linclf.tables.source import Source, count_lines
from linclf.tables.summaries import ROWS_AFTER_TOTALS, summary_rows

# Each column of each batch costs some Python.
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
    share_read: float
    is_first: bool
    is_last: bool = False
    skipped: dict[int, str] = field(default_factory=dict)
    _is_regular: bool = False
    _is_kept: Mask | None = None

    @cached_property
    def _regular(self) -> bytes:
        return self.layout.dialect.regular(self.text)

    def cells(self, plain: PlainNumbers | None = None) -> list[pa.Array]:
        """A string array for each column, or floats for those that prove to be `plain`."""
        layout, count = self.layout, len(self.layout.names)
        short = {}
        if parsed := self._parse(plain):
            columns, self._is_kept, self._is_regular = parsed.columns, parsed.is_kept, True
        else:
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

    def bare_rows(self, cells: list[pa.Array]) -> pa.Array | None:
        """Each row of its `cells` as the file has it, if that can stand for them."""
        if not self._is_regular:
            return None
        return bare_rows(self._regular, Parsed(cells, self._is_kept), self.layout)

    def lines(self) -> list[int]:
        """The line that each row of `cells` starts on."""
        return [line for line, _ in self._rows() if line not in self.skipped]

    def empty_rows(self, cells: list[pa.Array]) -> int:
        """How many stand before or among the batch's rows."""
        lines = count_lines(self.text.rstrip(_BLANKS)) + 1 if self.is_last else self.line_count
        spare = lines - len(cells[0]) - len(self.skipped)
        if spare > 0 and b'"' in self.text:
            texts = (column.buffers()[2] for column in cells if pa.types.is_string(column.type))
            spare -= sum(count_lines(bytes(text or b"")) for text in texts)
        return max(spare, 0)

    def _parse(self, plain: PlainNumbers | None) -> Parsed | None:
        # The last rows may be totals, which are known by their text.
        if plain and plain.columns and not self.is_last:
            if parsed := parse_numbers(self._regular, self.layout, plain):
                return parsed
            plain.give_up()
        parsed = parse_text(self._regular, self.layout)
        if parsed and self.is_last and is_blank([x[-1].as_py() for x in parsed.columns]):
            return None
        return parsed

    def _rows(self) -> Iterator[Record]:
        layout, count = self.layout, len(self.layout.names)
        records = list(layout.dialect.records(self._regular, self.first_line))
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


def read_batches(source: Source, layout: Layout) -> Iterator[Batch]:
    """At least one block. The last is marked, and holds the file's last row."""
    held = None
    for line, next_line, text in _whole_records(source, layout):
        if line < layout.data_line:
            lines = text.splitlines(keepends=True)
            text = b"".join(lines[layout.data_line - line :])
            line += min(len(lines), layout.data_line - line)
        if held is not None and len(text) < block_bytes(layout):
            held.text, held.line_count = held.text + text, next_line - held.first_line
            continue
        if held is not None:
            yield held
        held = Batch(layout, text, line, next_line - line, source.share_read, is_first=held is None)
    assert held is not None
    held.is_last = True
    yield held


def _batch_bytes(layout: Layout) -> int:
    return _BLOCKS_A_BATCH * block_bytes(layout)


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
