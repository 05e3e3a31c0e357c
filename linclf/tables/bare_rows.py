"""A batch's rows as the file spells them, so that scoring need not write each cell again."""

import numpy as np
import pyarrow as pa

from linclf.arrays import Ints
from linclf.tables.casting import holds
from linclf.tables.layout import Layout
from linclf.tables.parsing import Parsed
from linclf.tables.profile import WHITESPACE
from linclf.tables.source import count_pairs

_LINE_FEED, _QUOTE = b'\n"'


def bare_rows(text: bytes, parsed: Parsed, layout: Layout) -> pa.Array | None:
    """None unless any reader would find the same cells in them.

    Each but the first starts with the line feed before it, so that no byte need be moved.
    """
    delimiter = layout.format.delimiter
    if not layout.width == len(layout.names) > 1 or delimiter == WHITESPACE:
        return None
    # A spreadsheet may split a row at any tab.
    if delimiter != "\t" and b"\t" in text:
        return None
    if b"\r" in text:
        bare = text.replace(b"\r", b"")
        has_lone_return = len(text) - len(bare) > count_pairs(text, b"\r\n")
        if has_lone_return or any(holds(column, b"\r") for column in parsed.columns):
            return None
        text = bare
    if (ends := _row_ends(text, delimiter)) is None:
        return None
    offsets = pa.py_buffer(np.append(0, ends).astype(np.int32))
    rows = pa.Array.from_buffers(pa.string(), len(ends), [None, offsets, pa.py_buffer(text)])
    if (is_empty := np.diff(ends, prepend=-1) == 1).any():
        rows = rows.filter(~is_empty)
    if parsed.is_kept is not None and len(parsed.is_kept) == len(rows):
        rows = rows.filter(parsed.is_kept)
    # Any row that was left out in another way leaves too many.
    return rows if len(rows) == len(parsed.columns[0]) else None


def _row_ends(text: bytes, delimiter: str) -> Ints | None:
    """The line feeds outside quotes. None if a quote is neither doubled nor round a cell."""
    codes = np.frombuffer(text, np.uint8)
    feeds = np.flatnonzero(codes == _LINE_FEED)
    if b'"' not in text:
        return feeds
    quotes = np.flatnonzero(codes == _QUOTE)
    # The text ends with a line feed, which thus also stands before its first byte.
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(beside, [ord(delimiter), _LINE_FEED, _QUOTE]).all():
        return None
    outside: Ints = feeds[np.searchsorted(quotes, feeds) % 2 == 0]
    return outside
