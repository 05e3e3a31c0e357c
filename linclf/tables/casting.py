"""`parse_number` for a whole column. Arrow takes the plain cells, and Python the rest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Mask
from linclf.tables.columns import without_markers
from linclf.tables.keys import key
from linclf.tables.numbers import LARGEST, PLAIN, decimal_shown_by, parse_number
from linclf.tables.profile import Decimal

_COMMON_BLANKS = pa.array(["", "NA", "?", "N/A", "n/a", "null", "NULL", "None"])
_NO_TEXT = pa.scalar(None, pa.string())


@dataclass
class Numbers:
    values: Floats  # NaN where missing or stray
    strays: Mask
    # The mark that the unusual cells prove, which may not be the one asked for.
    decimal_shown: Decimal | None = None


def holds(cells: pa.Array, *marks: bytes) -> bool:
    """Whether any cell may hold one of these bytes: a quick look at the array's buffer."""
    data = cells.buffers()[2]
    text = data.to_pybytes() if data else b""
    return any(mark in text for mark in marks)


def read_numbers(cells: pa.Array, decimal: Decimal, missing: Collection[str] = ()) -> Numbers:
    """`missing` holds the keys of further cells that mean no value."""
    values, shown = _cast(cells, decimal), None
    strays = np.zeros(len(cells), bool)
    if values is None:
        trimmed = pc.ascii_trim_whitespace(cells)
        values = _cast(pc.if_else(pc.is_in(trimmed, _COMMON_BLANKS), _NO_TEXT, trimmed), decimal)
    if values is None:
        pattern = PLAIN.replace(r"\.", f"[{decimal}]")
        is_plain = pc.match_substring_regex(trimmed, f"^{pattern}$")
        plain = pc.replace_substring(pc.if_else(is_plain, trimmed, _NO_TEXT), ",", ".")
        values = pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        odd = np.flatnonzero(~(np.abs(values) <= LARGEST))
        encoded = cells.take(odd).dictionary_encode()
        words, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        parsed = [
            np.nan if missing and key(word) in missing else parse_number(word, decimal)
            for word in words
        ]
        values[odd] = np.array(parsed, float)[codes]
        strays[odd] = np.array([number is None for number in parsed], bool)[codes]
        shown = decimal_shown_by(words)
    return Numbers(without_markers(values, missing), strays, shown)


def _cast(cells: pa.Array, decimal: Decimal) -> Floats | None:
    if decimal == ",":
        if holds(cells, b"."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values: Floats = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if np.fmax.reduce(np.abs(values), initial=0) > LARGEST else values


def has_codes(cells: pa.Array, values: Floats) -> bool:
    """Whether whole numbers have leading zeros, or more digits than a float keeps."""
    if (values - np.floor(values) > 0).any():
        return False
    suspects = np.abs(values) >= 1e15
    for start in "0 ":
        suspects |= pc.starts_with(cells, start).to_numpy(zero_copy_only=False) & (values != 0)
    coded = pc.match_substring_regex(cells.filter(suspects), r"^\s*(0\d+|-?\d{16,})\s*$")
    return bool(pc.any(coded).as_py())
