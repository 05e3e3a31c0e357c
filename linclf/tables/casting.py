"""A whole column of text as numbers. Arrow takes the plain cells, and Python the rest."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Ints
from linclf.tables.numbers import LARGEST, PLAIN, parse_number
from linclf.tables.profile import DecimalMark

_COMMON_BLANKS = pa.array(["", "NA", "?", "N/A", "n/a", "null", "NULL", "None"])
_NO_TEXT = pa.scalar(None, pa.string())

Parse = Callable[[str], float]


def holds(cells: pa.Array, *marks: bytes) -> bool:
    """Whether any cell may hold one of these bytes: a quick look at the array's buffer."""
    data = cells.buffers()[2]
    text = data.to_pybytes() if data else b""
    return any(mark in text for mark in marks)


def read_numbers(cells: pa.Array, decimal: DecimalMark, parse: Parse | None = None) -> Floats:
    """`parse` reads each cell that is more than a plain number, as `parse_number` does."""
    values = _cast(cells, decimal)
    if values is None:
        trimmed = pc.ascii_trim_whitespace(cells)
        values = _cast(pc.if_else(pc.is_in(trimmed, _COMMON_BLANKS), _NO_TEXT, trimmed), decimal)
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
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values: Floats = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if np.fmax.reduce(np.abs(values), initial=0) > LARGEST else values


def padded_rows(cells: pa.Array, values: Floats) -> Ints:
    """The cells with leading zeros, or with more digits than a float keeps."""
    suspects = np.abs(values) >= 1e15
    for start in "0 ":
        suspects |= pc.starts_with(cells, start).to_numpy(zero_copy_only=False) & (values >= 1)
    rows = np.flatnonzero(suspects)
    if not len(rows):
        return rows
    is_padded = pc.match_substring_regex(cells.take(rows), r"^\s*(0\d+(\.\d+)?|-?\d{16,})\s*$")
    padded: Ints = rows[is_padded.to_numpy(zero_copy_only=False)]
    return padded
