"""The one reader, behind uploads, scoring and `read_table`."""

import os
import threading
from bisect import bisect_right
from functools import cache
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.errors import InputError, quoted, warn
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.tables.batches import Batch, read_batches, skipped_warnings
from linclf.tables.casting import holds, padded_rows, read_numbers
from linclf.tables.columns import Coded, Place, as_coded, from_frame, without_markers
from linclf.tables.date_columns import holds_date_numbers, settle_day_order
from linclf.tables.decimal_marks import are_choices, proven_mark
from linclf.tables.keys import key
from linclf.tables.kinds import Cells
from linclf.tables.layout import Expected, Layout, decide_layout
from linclf.tables.names import column_names
from linclf.tables.numbers import LARGEST, UNREADABLE, is_number, is_percentage, parse_number
from linclf.tables.profile import FileOptions, Format, Kind, ReadOptions
from linclf.tables.source import Source
from linclf.tables.table import Table
from linclf.tables.typed import FEW_VALUES, Column, number_column
from linclf.tables.usefulness import judge
from linclf.threads import each_column, in_order

if TYPE_CHECKING:
    import pandas as pd

    TableLike = Table | pd.DataFrame | str | os.PathLike[str]

FilePath = str | os.PathLike[str]
# One batch of one column: numbers, a dictionary of text, or None if not plain numbers after all.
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
        parts = [pa.table(b.cells(), names=layout.names) for b in read_batches(source, layout)]
    frame: pd.DataFrame = pa.concat_tables(parts).to_pandas()
    return frame


def as_table(data: "TableLike") -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        with Path(data).open("rb") as file:
            table = read_file(file, ReadOptions())
    else:
        table = _from_frame(data)
    warn(table.profile.warnings)
    return table


def open_file(
    file: IO[bytes], options: FileOptions, limits: Limits, expected: Expected
) -> tuple[Source, Layout]:
    likely = expected.trained_on.encoding if expected.trained_on else None
    source = Source(file, options.encoding, limits.max_upload_bytes, likely)
    return source, decide_layout(source, options, limits, expected)


def no_rows() -> InputError:
    return InputError("no_rows", "The table has a header but no rows. Add at least one.")


def read_file(file: IO[bytes], options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    source, layout = open_file(file, options, limits, Expected())
    missing, positions = frozenset(map(key, options.missing)), range(len(layout.names))
    kinds, skipped = options.kinds(layout.names), dict[int, str]()

    def read(columns: list[int], as_numbers: set[int]) -> tuple[dict[int, list[Piece]], list[int]]:
        def convert(batch: Batch) -> tuple[list[Piece], int]:
            cells = batch.cells()
            skipped.update(batch.skipped)
            return [
                _plain_numbers(cells[at], layout, at, missing)
                if at in as_numbers
                else cells[at].dictionary_encode()
                for at in columns
            ], len(cells[0])

        batches = list(in_order(convert, read_batches(source, layout)))
        pieces = {at: [batch[index] for batch, _ in batches] for index, at in enumerate(columns)}
        return pieces, list(accumulate((rows for _, rows in batches), initial=0))

    # Columns that start as measurements go straight to floats. One that turns out to hold more
    # than that is read again as text, so its kind is still decided on every cell.
    measured = {at for at in positions if at not in kinds and _is_measured(layout.sample[at])}
    pieces, starts = read(list(positions), measured)
    if not starts[-1]:
        raise no_rows()
    if doubtful := [at for at in positions if any(piece is None for piece in pieces[at])]:
        pieces |= read(doubtful, set())[0]
    place_of = _line_finder(source, layout, starts)

    def finish(at: int) -> Column:
        name, parts = layout.names[at], pieces.pop(at)
        if isinstance(parts[0], np.ndarray):
            # Arrow's allocator reuses the pieces that it has just been given back.
            values = pa.concat_arrays([pa.array(part) for part in parts]).to_numpy()
            return number_column(name, values, layout.decimal_of(at))
        joined = pa.chunked_array(parts).combine_chunks()
        marks = options.decimal and layout.decimals[at], layout.format.decimal
        cells = Cells(name, joined.dictionary, joined.indices.to_numpy(), missing, place_of, *marks)
        return _typed(cells, kinds.get(at))

    columns = each_column(finish, positions, starts[-1])
    if not any(layout.decimals):
        _doubt_marks(columns, layout)
    warnings = layout.warnings + skipped_warnings(skipped)
    return _table(columns, kinds, layout.format, warnings, options.day_first)


def _typed(cells: Cells, kind: Kind | None) -> Column:
    if kind == "date" and (column := cells.typed()).profile.kind == "number":
        column.profile.kind = kind
        return column
    return cells.typed(kind)


def _table(
    columns: list[Column],
    kinds: dict[int, Kind],
    file_format: Format,
    warnings: list[str],
    day_first: bool | None,
) -> Table:
    for at, column in enumerate(columns):
        column.profile.declared = at in kinds
        judge(column, is_unnamed_first=at == 0 and not file_format.header)
        if at not in kinds and not column.profile.left_out_because and holds_date_numbers(column):
            column.profile.kind, column.profile.suspected = "date", None
            judge(column, is_unnamed_first=False)
    settle_day_order(columns, day_first)
    return Table.of(columns, file_format, warnings)


def _is_measured(cells: list[str]) -> bool:
    values = set(cells)
    if len(values) <= FEW_VALUES or 2 * sum(map(is_number, cells[:6])) < len(set(cells[:6])):
        return False
    # Versions such as 1.1 and 1.10 would be one number.
    has_twins = 2 * len(values) <= len(cells) and any(
        "." in x and x + "0" in values for x in values
    )
    return not (has_twins or are_choices(values))


def _plain_numbers(
    cells: pa.Array, layout: Layout, at: int, missing: frozenset[str]
) -> Floats | None:
    if layout.decimals[at] is None and holds(cells, b".", b","):
        return None
    decimal, unusual = layout.decimal_of(at), []

    def parse(text: str) -> float:
        unusual.append(text)
        if missing and key(text) in missing:
            return np.nan
        return UNREADABLE if is_percentage(text) else parse_number(text, decimal)

    numbers = read_numbers(cells, decimal, parse)
    if unusual and (np.isinf(numbers).any() or proven_mark(unusual) not in (None, decimal)):
        return None
    return None if len(padded_rows(cells, numbers)) else without_markers(numbers, missing)


def _doubt_marks(columns: list[Column], layout: Layout) -> None:
    """For a file whose first rows settle no decimal mark."""
    delimiter = layout.format.delimiter
    if any(column.profile.decimal == "," for column in columns):
        layout.format.decimal = ","
    for column in columns:
        name, cell = quoted(column.profile.name), column.ambiguous_cell or ""
        if "," in cell and delimiter != ",":
            raise InputError(
                "ambiguous_decimal",
                f"In column {name}, the comma in {quoted(cell)} could mark decimals or "
                "thousands, and no cell settles it. Set `decimal` to ',' or '.'.",
            )
        if cell and delimiter == ";":
            column.warnings.append(
                f"In column {name}, the point in {quoted(cell)} was read as a decimal "
                "mark. If it separates thousands, set `decimal` to ','."
            )


def _line_finder(source: Source, layout: Layout, starts: list[int]) -> Place:
    """Finds a row's line by reading its batch again, which only a warning ever needs."""
    lock = threading.Lock()

    @cache
    def lines_in(index: int) -> list[int]:
        batch = next(islice(read_batches(source, layout), index, None))
        batch.cells()
        return batch.lines()

    def place_of(row: int) -> str:
        index = bisect_right(starts, row) - 1
        with lock:
            return f"line {lines_in(index)[row - starts[index]]:,}"

    return place_of


def _from_frame(frame: "pd.DataFrame") -> Table:
    """A frame from `read_table` keeps what was decided, or declared, about its file."""
    if frame.empty:
        raise no_rows()
    read_as = {column["name"]: column for column in frame.attrs.get("columns", [])}
    columns, kinds = [], {}
    names = column_names([str(name) for name in frame.columns])
    for at, data in enumerate(from_frame(frame, range(len(names)))):
        name, known = names[at], read_as.get(names[at], {})
        is_numbers = not isinstance(data, Coded) and not (np.abs(data) > LARGEST).any()
        if known.get("declared") and is_numbers == bool(known["decimal"]):
            kinds[at] = known["kind"]
        if is_numbers and not isinstance(data, Coded):
            column = number_column(name, data, known.get("decimal") or ".")
            column.profile.kind, column.profile.unit = kinds.get(at, "number"), known.get("unit")
        else:
            data = as_coded(data)
            texts = pa.array(["" if value is None else str(value) for value in data.values])
            column = _typed(Cells(name, texts, data.codes, (), "row {}".format), kinds.get(at))
        column.profile.day_first = known.get("day_first")
        columns.append(column)
    file_format = Format(encoding="utf-8", delimiter=",", decimal=".", header=True)
    file_format = Format(**frame.attrs.get("format", file_format.model_dump()))
    return _table(columns, kinds, file_format, [], None)
