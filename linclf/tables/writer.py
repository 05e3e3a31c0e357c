"""Columns of text as CSV that a spreadsheet opens as text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats
from linclf.tables.casting import holds
from linclf.tables.profile import WHITESPACE, DecimalMark

_FORMULA = r"^[\s\x{a0}\x{3000}]*[=+\-@＝＋－＠]|^[\t\r]"
# A signed number, or a lone sign, is a value in any spreadsheet.
_HARMLESS = r"^ *[+\-](?:[$€£]?[0-9., \x{a0}']*(?:[0-9][eE][+\-]?[0-9]+)?%?) *$"
_FORMULA_BYTES = (b"=", b"+", b"-", b"@", b"\t", b"\r", b"\xef\xbc")


def number_cells(values: Floats, decimal: DecimalMark) -> pa.Array:
    cells = pa.array(np.ascontiguousarray(values)).cast(pa.string())
    return pc.replace_substring(cells, ".", ",") if decimal == "," else cells


def defused(cells: pa.Array) -> pa.Array:
    """With an apostrophe before each cell that a spreadsheet would run as a formula."""
    if not holds(cells, *_FORMULA_BYTES):
        return cells
    runs = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _HARMLESS)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)


def to_csv(columns: Sequence[pa.Array], delimiter: str) -> pa.Buffer:
    """Quotes only the cells that need it, which Arrow's own writer cannot do."""
    *others, last = (_quoted(cells, delimiter) for cells in columns)
    return _joined([*others, pc.binary_join_element_wise(last, "", "\n")], delimiter)


def extended(bare_rows: pa.Array, columns: Sequence[pa.Array], delimiter: str) -> list[pa.Buffer]:
    """A batch's `bare_rows`, with more cells at the end of each."""
    text = _joined([bare_rows, *(_quoted(cells, delimiter) for cells in columns)], delimiter)
    return [text[1:] if text[0] == ord("\n") else text, pa.py_buffer(b"\n")]


def _joined(columns: Sequence[pa.Array], delimiter: str) -> pa.Buffer:
    lines = pc.binary_join_element_wise(*columns, delimiter)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py() or 0]


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    marks = f'{delimiter}"\r\n\t'
    if delimiter != WHITESPACE and not holds(cells, *(mark.encode() for mark in marks)):
        return cells
    pattern = "[" + "".join(f"\\x{ord(mark):02x}" for mark in marks) + "]"
    needs = pc.match_substring_regex(cells, pattern + "|^$" * (delimiter == WHITESPACE))
    wrapped = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs, wrapped, cells)
