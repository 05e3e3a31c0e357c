"""A whole column of text as numbers. Arrow takes the plain cells, and Python the rest."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Ints
from linclf.tables.numbers import LARGEST, PLAIN, UNREADABLE, WHOLE_DIGITS, parse_number
from linclf.tables.profile import DecimalMark

COMMON_BLANKS = ["", "NA", "?", "N/A", "n/a", "null", "NULL", "None"]
_BLANKS = pa.array(COMMON_BLANKS)
_NO_TEXT = pa.scalar(None, pa.string())

Parse = Callable[[str], float]


def as_text(cells: pa.Array) -> pa.Array:
    """A typed file's cells as a CSV would have them."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    cells = cells if pa.types.is_string(cells.type) else cells.cast(pa.string())
    return cells.fill_null("") if cells.null_count else cells


def holds(cells: pa.Array, *marks: bytes) -> bool:
    """Whether any cell may hold one of these bytes: a quick look at the array's buffer."""
    data = cells.buffers()[2] if pa.types.is_string(cells.type) else None
    text = data.to_pybytes() if data else b""
    return any(mark in text for mark in marks)


def read_numbers(cells: pa.Array, decimal: DecimalMark, parse: Parse | None = None) -> Floats:
    """`parse` reads each cell that is more than a plain number, as `parse_number` does."""
    if not pa.types.is_string(cells.type):
        typed: Floats = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        is_too_large = np.abs(typed) > LARGEST
        return np.where(is_too_large, UNREADABLE, typed) if is_too_large.any() else typed
    values = _cast(cells, decimal)
    if values is None:
        trimmed = pc.ascii_trim_whitespace(cells)
        values = _cast(pc.if_else(pc.is_in(trimmed, _BLANKS), _NO_TEXT, trimmed), decimal)
    if values is None:
        pattern = PLAIN.replace(r"\.", f"[{decimal}]")
        is_plain = pc.match_substring_regex(trimmed, f"^{pattern}$")
        plain = pc.replace_substring(pc.if_else(is_plain, trimmed, _NO_TEXT), ",", ".")
        values = pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        odd = np.flatnonzero(~(np.abs(values) <= LARGEST))
        values[odd] = parse_rows(cells, odd, parse or (lambda text: parse_number(text, decimal)))
    return values


def parse_rows(cells: pa.Array, rows: Ints, parse: Parse) -> Floats:
    """Each distinct cell is parsed once."""
    encoded = cells.take(rows).dictionary_encode()
    parsed = np.array(list(map(parse, encoded.dictionary.to_pylist())), float)
    return np.asarray(parsed[encoded.indices.to_numpy()])


def _cast(cells: pa.Array, decimal: DecimalMark) -> Floats | None:
    if decimal == ",":
        if holds(cells, b"."):
            return None
        cells = _with_points(cells)
    try:
        values: Floats = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if (np.abs(values) > LARGEST).any() else values


def _with_points(cells: pa.Array) -> pa.Array:
    """One byte takes another's place, so the cells keep their offsets."""
    gaps, offsets, data = cells.buffers()
    text = pa.py_buffer(data.to_pybytes().replace(b",", b".") if data else b"")
    return pa.Array.from_buffers(cells.type, len(cells), [gaps, offsets, text], offset=cells.offset)


def padded_rows(cells: pa.Array, values: Floats) -> Ints:
    """The cells with leading zeros, or with more digits than a float keeps."""
    if not pa.types.is_string(cells.type) or not len(cells) or not cells.buffers()[2]:
        return np.empty(0, np.intp)
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells), 4 * cells.offset)
    firsts = np.frombuffer(data, np.uint8).take(starts, mode="clip")
    is_led = (firsts == ord("0")) | (firsts == ord(" "))
    rows = np.flatnonzero((is_led & (values >= 1)) | (np.abs(values) >= WHOLE_DIGITS))
    if not len(rows):
        return rows
    is_padded = pc.match_substring_regex(cells.take(rows), r"^\s*(0\d+(\.\d+)?|-?\d{16,})\s*$")
    padded: Ints = rows[is_padded.to_numpy(zero_copy_only=False)]
    return padded
