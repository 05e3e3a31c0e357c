"""Where the rows and the cells of strict CSV end, found without parsing it."""

import numpy as np
import pyarrow as pa

from linclf.arrays import Ints
from linclf.tables.source import count_pairs


def positions_of(mark: str, text: bytes) -> Ints:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == ord(mark))


def has_lone_return(text: bytes) -> bool:
    return b"\r" in text and len(positions_of("\r", text)) > count_pairs(text, b"\r\n")


def strict_quotes(text: bytes, separator: str) -> Ints | None:
    """Their positions in whole lines, if every reader would take those the same way.

    Each quote must be doubled or round a cell, and each carriage return before a line feed.
    """
    if has_lone_return(text):
        return None
    if b'"' not in text:
        return np.empty(0, np.intp)
    codes, quotes = np.frombuffer(text, np.uint8), positions_of('"', text)
    # The text ends with a line feed, which thus also stands before its first byte.
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    is_strict = len(quotes) % 2 == 0 and np.isin(beside, list(f'{separator}"\r\n'.encode())).all()
    return quotes if is_strict else None


def outside(quotes: Ints, positions: Ints) -> Ints:
    return positions[np.searchsorted(quotes, positions) % 2 == 0] if len(quotes) else positions


def between(bounds: Ints, text: bytes) -> pa.Array:
    """The text from each bound to the next, with no byte copied."""
    buffers = [None, pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)
