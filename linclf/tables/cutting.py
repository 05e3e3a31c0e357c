"""Cuts a file's text into batches of whole records, which can be parsed side by side."""

from collections.abc import Iterator
from itertools import chain

from linclf.errors import InputError, LimitError
from linclf.tables.batches import Batch
from linclf.tables.dialect import MAX_ROW_BYTES
from linclf.tables.layout import Layout
from linclf.tables.parsing import block_bytes
from linclf.tables.source import Source, count_lines

# Each column of each batch costs some Python.
_BLOCKS_A_BATCH = 4
_STRAY_QUOTES = (
    "A quote that would have joined several rows into one cell was read as a character. Set "
    "`quotes` to true if it does open a cell."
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


def _whole_records(source: Source, layout: Layout) -> Iterator[tuple[int, int, bytes]]:
    """Each text with its first line, and the line after its last."""
    size = _BLOCKS_A_BATCH * block_bytes(layout)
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
