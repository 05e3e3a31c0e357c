"""The one reader, behind uploads, scoring and `read_table`."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.errors import InputError
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.tables.blocks import Block, read_blocks, skipped_warnings
from linclf.tables.casting import has_codes, read_numbers
from linclf.tables.columns import Coded, as_coded, from_series
from linclf.tables.header import column_names
from linclf.tables.keys import key
from linclf.tables.kinds import FEW_VALUES, Cells, Column, number_column
from linclf.tables.layout import Expected, Layout, decide_layout
from linclf.tables.numbers import LARGEST, is_number
from linclf.tables.profile import Format, ReadOptions
from linclf.tables.source import Source
from linclf.tables.table import Table
from linclf.threads import each, in_order

if TYPE_CHECKING:
    import pandas as pd

    TableLike = Table | pd.DataFrame | str | os.PathLike[str]

FilePath = str | os.PathLike[str]
# One block of one column: numbers, a dictionary of text, or None if not plain numbers after all.
Piece: TypeAlias = Floats | pa.DictionaryArray | None


def read_table(path: FilePath, *, as_text: bool = False, **options: Any) -> "pd.DataFrame":
    """Reads a file as the service does. `options` are the fields of `ReadOptions`.

    `frame.attrs` holds the `format`, `columns` and `warnings`. With `as_text`, every cell is the
    string that the file holds.
    """
    with Path(path).open("rb") as file:
        if not as_text:
            return read_file(file, ReadOptions(**options)).to_frame()
        source, layout = open_file(file, ReadOptions(**options), DEFAULT_LIMITS, Expected())
        blocks = [pa.table(b.cells(), names=layout.names) for b in read_blocks(source, layout)]
    frame: pd.DataFrame = pa.concat_tables(blocks).to_pandas()
    return frame


def as_table(data: "TableLike") -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        with Path(data).open("rb") as file:
            return read_file(file, ReadOptions())
    return _from_frame(data)


def open_file(
    file: IO[bytes], options: ReadOptions, limits: Limits, expected: Expected
) -> tuple[Source, Layout]:
    source = Source(file, options.encoding, limits.max_upload_bytes)
    return source, decide_layout(source, options, limits, expected)


def no_rows() -> InputError:
    return InputError("no_rows", "The table has a header but no rows. Add at least one.")


def read_file(file: IO[bytes], options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    source, layout = open_file(file, options, limits, Expected())
    missing, positions = frozenset(map(key, options.missing)), range(len(layout.names))
    skipped: dict[int, str] = {}

    def read(columns: list[int], as_numbers: set[int]) -> tuple[dict[int, list[Piece]], list[int]]:
        def convert(block: Block) -> tuple[list[Piece], int]:
            cells = block.cells()
            skipped.update(block.skipped)
            return [
                _plain_numbers(cells[at], layout, at, missing, options)
                if at in as_numbers
                else cells[at].dictionary_encode()
                for at in columns
            ], len(cells[0])

        blocks = list(in_order(convert, read_blocks(source, layout)))
        pieces = {at: [block[index] for block, _ in blocks] for index, at in enumerate(columns)}
        return pieces, list(accumulate((rows for _, rows in blocks), initial=0))

    # Columns that start as measurements go straight to floats. One that turns out to hold more
    # than that is read again as text, so its kind is still decided on every cell.
    pieces, starts = read(list(positions), {at for at in positions if _is_measured(layout, at)})
    if not starts[-1]:
        raise no_rows()
    if doubtful := [at for at in positions if any(piece is None for piece in pieces[at])]:
        pieces |= read(doubtful, set())[0]
    place_of = _line_finder(source, layout, starts)

    def finish(at: int) -> Column:
        name, decimal, parts = layout.names[at], layout.decimals[at], pieces.pop(at)
        if isinstance(parts[0], np.ndarray):
            # Arrow's allocator reuses the pieces that it has just been given back.
            values = pa.concat_arrays([pa.array(part) for part in parts]).to_numpy()
            return number_column(name, values, decimal)
        joined = pa.chunked_array(parts).combine_chunks()
        cells = Cells(name, joined.dictionary, joined.indices.to_numpy(), missing, place_of)
        return cells.typed(decimal, may_change_decimal=options.decimal is None)

    columns = each(finish, positions, starts[-1] * len(positions) if starts[-1] > 5_000 else 0)
    marks = {c.profile.decimal for c in columns if c.profile.decimal != layout.format.decimal}
    if "," in marks and not any("." in cell for cells in layout.sample for cell in cells):
        layout.format.decimal = ","
    return Table.of(columns, layout.format, layout.warnings + skipped_warnings(skipped))


def _is_measured(layout: Layout, at: int) -> bool:
    cells = layout.sample[at]
    return len(set(cells)) > FEW_VALUES and 2 * sum(map(is_number, cells[:6])) >= len(
        set(cells[:6])
    )


def _plain_numbers(
    cells: pa.Array, layout: Layout, at: int, missing: frozenset[str], options: ReadOptions
) -> Floats | None:
    numbers = read_numbers(cells, layout.decimals[at], missing)
    changes_mark = not options.decimal and numbers.decimal_shown not in (None, layout.decimals[at])
    if changes_mark or numbers.strays.any() or has_codes(cells, numbers.values):
        return None
    return numbers.values


def _line_finder(source: Source, layout: Layout, starts: list[int]) -> Callable[[int], str]:
    """Finds a row's line by reading its block again, which only a warning ever needs."""
    lock = threading.Lock()

    @cache
    def lines_in(index: int) -> list[int]:
        return next(islice(read_blocks(source, layout), index, None)).lines()

    def place_of(row: int) -> str:
        index = bisect_right(starts, row) - 1
        with lock:
            return f"line {lines_in(index)[row - starts[index]]:,}"

    return place_of


def _from_frame(frame: "pd.DataFrame") -> Table:
    if frame.empty:
        raise no_rows()
    columns = []
    for at, name in enumerate(column_names([str(name) for name in frame.columns])):
        data = from_series(frame.iloc[:, at])
        if not isinstance(data, Coded) and not (np.abs(data) > LARGEST).any():
            columns.append(number_column(name, data, "."))
            continue
        data = as_coded(data)
        texts = pa.array(["" if value is None else str(value) for value in data.values])
        cells = Cells(name, texts, data.codes, (), lambda row: f"row {row}")
        columns.append(cells.typed(".", may_change_decimal=True))
    file_format = Format(encoding="utf-8", delimiter=",", decimal=".", header=True)
    return Table.of(columns, Format(**frame.attrs.get("format", file_format.model_dump())), [])
