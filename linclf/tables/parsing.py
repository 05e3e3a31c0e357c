"""Arrow's fast parse of rows that all have the table's width."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linclf.arrays import Mask, spans
from linclf.tables.casting import COMMON_BLANKS, holds
from linclf.tables.dialect import FENCE, SPACES, is_blank
from linclf.tables.layout import Layout
from linclf.tables.numbers import WHOLE_DIGITS
from linclf.tables.profile import DecimalMark

# Arrow walks down each column of a block, which is much quicker if that fits the cache.
_BLOCK_BYTES = 1 << 20
# Each column of each block has a fixed cost, so wide tables take larger blocks.
_BYTES_A_COLUMN = 2 << 10


@dataclass
class PlainNumbers:
    """Columns to parse straight to floats, where their text would have said nothing more."""

    columns: frozenset[int]
    decimal: DecimalMark
    may_be_codes: bool  # If so, leading zeros say something.

    def give_up(self) -> None:
        """A file that needed one batch parsed twice is likely to need it again."""
        self.columns = frozenset()


@dataclass(frozen=True)
class Parsed:
    columns: list[pa.Array]
    text: bytes  # that Arrow was given
    is_kept: Mask | None  # of the rows that were parsed, if any was blank


def block_bytes(layout: Layout) -> int:
    return max(_BLOCK_BYTES, _BYTES_A_COLUMN * layout.width)


def parse_text(text: bytes, layout: Layout) -> Parsed | None:
    """None if any row needs a closer look."""
    return _unless_header(_parse(text, layout, csv.ConvertOptions(), block_bytes(layout)), layout)


def parse_evened(text: bytes, layout: Layout) -> Parsed | None:
    """For rows that have had that look. There may be none, or one that is longer than a block."""
    parse = partial(_parse, text or b"\n", layout, csv.ConvertOptions())
    return parse(block_bytes(layout)) or parse(len(text) + 1)


def parse_numbers(text: bytes, layout: Layout, plain: PlainNumbers) -> Parsed | None:
    """None also if any of the numbers is not plain."""
    if plain.may_be_codes and _has_leading_zero(text, layout.dialect.separator):
        return None
    # A repeat of the header is known by its text, so one column stays text.
    numbers = plain.columns - {0}
    options = csv.ConvertOptions(
        column_types={str(at): pa.float64() for at in numbers},
        null_values=COMMON_BLANKS,
        decimal_point=plain.decimal,
    )
    parsed = _unless_header(_parse(text, layout, options, block_bytes(layout)), layout)
    # A row of NAs would have passed for a blank one.
    if not parsed or parsed.is_kept is not None:
        return None
    return parsed if all(_are_exact(parsed.columns[at]) for at in numbers) else None


def _parse(text: bytes, layout: Layout, converting: csv.ConvertOptions, size: int) -> Parsed | None:
    separator, count = layout.dialect.separator, len(layout.names)
    converting.default_column_type, converting.check_utf8 = pa.string(), False
    has_quotes = b'"' in text

    def skip_if_blank(row: csv.InvalidRow) -> str:
        return "skip" if is_blank(row.text.split(separator)) else "error"

    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(
                use_threads=False,
                # Arrow drops the line feed of a CRLF that two blocks share, even inside quotes.
                block_size=len(text) + 1 if b"\r" in text[size - 1 :: size] else size,
                column_names=[str(at) for at in range(layout.width)],
            ),
            csv.ParseOptions(
                delimiter=separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                invalid_row_handler=skip_if_blank,
            ),
            converting,
        )
    except pa.ArrowInvalid:
        return None
    if not len(table):
        return Parsed([pa.array([], pa.string())] * count, text, None)
    record = table.combine_chunks().to_batches()[0]
    if any(pc.max(pc.binary_length(column)).as_py() for column in record.columns[count:]):
        return None
    if (is_kept := _filled_rows(record)) is not None:
        record = record.filter(is_kept)
    return Parsed(record.columns[:count], text, is_kept)


def _filled_rows(record: pa.RecordBatch) -> Mask | None:
    """None if all are. Each column is looked at only where those before it were blank."""
    blank = None
    for column in record.columns:
        cells = column if blank is None else column.take(blank)
        is_empty = _are_blank(cells)
        blank = pc.indices_nonzero(is_empty) if blank is None else blank.filter(is_empty)
        if not len(blank):
            return None
    is_filled = np.ones(len(record), bool)
    is_filled[np.asarray(blank)] = False
    return is_filled


def _are_blank(cells: pa.Array) -> pa.Array:
    """By the rule of `is_blank`."""
    if not pa.types.is_string(cells.type):
        return cells.is_null()
    trimmed = pc.utf8_trim(cells, SPACES)
    if holds(cells, b"`"):
        return pc.match_substring_regex(trimmed, f"^({FENCE})?$")
    return pc.equal(trimmed, "")


def _unless_header(parsed: Parsed | None, layout: Layout) -> Parsed | None:
    """None if a row may repeat the header."""
    if not (parsed and layout.repeatable_header):
        return parsed
    pairs = zip(parsed.columns, layout.repeatable_header, strict=True)
    texts = ((cells, name) for cells, name in pairs if pa.types.is_string(cells.type))
    return None if all(pc.any(pc.equal(*pair)).as_py() for pair in texts) else parsed


def _are_exact(numbers: pa.Array) -> bool:
    """No nan or inf, and none with more digits than a float keeps."""
    is_small = np.abs(numbers.to_numpy(zero_copy_only=False)) < WHOLE_DIGITS
    return bool(np.count_nonzero(is_small) + numbers.null_count == len(numbers))


def _has_leading_zero(text: bytes, separator: str) -> bool:
    """Whether a cell, or a word in one, starts as 007 does."""
    for block in spans(len(text), _BLOCK_BYTES):
        codes = np.frombuffer(text, np.uint8)[block.start : block.stop + 2]
        before, first, second = codes[:-2], codes[1:-1], codes[2:]
        found = before <= ord('"')  # White space, or a quote.
        found |= before == ord(separator)
        found &= first == ord("0")
        found &= second - ord("0") < 10
        if found.any():
            return True
    return False
