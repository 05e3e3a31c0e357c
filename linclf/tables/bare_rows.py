"""A batch's rows as the file spells them, so that scoring need not write each cell again."""

import numpy as np
import pyarrow as pa

from linclf.tables.casting import holds
from linclf.tables.layout import Layout
from linclf.tables.marks import between, has_lone_return, outside, positions_of, strict_quotes
from linclf.tables.parsing import Parsed
from linclf.tables.profile import WHITESPACE


def bare_rows(parsed: Parsed, layout: Layout) -> pa.Array | None:
    """None unless any reader would find the same cells in them.

    Each but the first starts with the line feed before it, so that no byte need be moved.
    """
    text, delimiter = parsed.text, layout.format.delimiter
    if not layout.width == len(layout.names) > 1 or delimiter == WHITESPACE:
        return None
    # A spreadsheet may split a row at any tab.
    if delimiter != "\t" and b"\t" in text:
        return None
    if b"\r" in text:
        is_in_cell = any(holds(column, b"\r") for column in parsed.columns)
        if is_in_cell or has_lone_return(text):
            return None
        text = text.replace(b"\r", b"")
    if (quotes := strict_quotes(text, delimiter)) is None:
        return None
    ends = outside(quotes, positions_of("\n", text))
    rows = between(np.append(0, ends), text)
    if (is_empty := np.diff(ends, prepend=-1) == 1).any():
        rows = rows.filter(~is_empty)
    if parsed.is_kept is not None and len(parsed.is_kept) == len(rows):
        rows = rows.filter(parsed.is_kept)
    # Any row that was left out in another way leaves too many.
    return rows if len(rows) == len(parsed.columns[0]) else None
