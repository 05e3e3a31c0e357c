"""The one reader, behind uploads, scoring and `read_table`."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.errors import InputError, quoted, warn
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.tables import casting
from linclf.tables.batches import skipped_warnings
from linclf.tables.casting import holds, padded_rows, read_numbers
from linclf.tables.columns import Coded, Place, as_coded, from_frame, without_markers
from linclf.tables.date_columns import holds_date_numbers, settle_day_order
from linclf.tables.decimal_marks import are_choices, proven_mark
from linclf.tables.keys import key
from linclf.tables.kinds import Cells
from linclf.tables.layout import Expected, Layout
from linclf.tables.names import column_names
from linclf.tables.numbers import (
    LARGEST,
    UNREADABLE,
    is_number,
    is_percentage,
    marker_numbers,
    parse_number,
)
from linclf.tables.opening import AnyBatch, Opened, OpenFile, open_file
from linclf.tables.parsing import PlainNumbers
from linclf.tables.profile import Format, Kind, ReadOptions
from linclf.tables.sampling import Part, Sample, picked
from linclf.tables.table import Table
from linclf.tables.typed import FEW_VALUES, Column, number_column
from linclf.tables.usefulness import judge
from linclf.threads import each_column, in_order

if TYPE_CHECKING:
    import pandas as pd

    TableLike = Table | pd.DataFrame | str | os.PathLike[str]

FilePath = str | os.PathLike[str]
# Of the working memory, what a table's cells may take. Typing them takes about as much again.
_CELLS_SHARE = 0.35


def read_table(path: FilePath, *, as_text: bool = False, **options: Any) -> "pd.DataFrame":
    """Reads a file as the service does. `options` are the fields of `ReadOptions`.

    `frame.attrs` holds the `format`, `columns` and `warnings`. With `as_text`, every cell is the
    string that the file holds.
    """
    with Path(path).open("rb") as file:
        if not as_text:
            return read_file(file, ReadOptions(**options), may_sample=False).to_frame()
        opened = open_file(file, ReadOptions(**options), DEFAULT_LIMITS, Expected())
        names = opened.layout.names
        parts = [pa.table([*map(casting.as_text, b.cells())], names) for b in opened.batches()]
    frame: pd.DataFrame = pa.concat_tables(parts).to_pandas()
    return frame


def as_table(data: "TableLike", limits: Limits = DEFAULT_LIMITS) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        table = read_path(data, ReadOptions(), limits)
    else:
        table = _from_frame(data)
    warn(table.profile.warnings)
    return table


def read_path(
    path: FilePath,
    options: ReadOptions,
    limits: Limits,
    progress: Callable[[float], None] | None = None,
) -> Table:
    @contextmanager
    def reopen() -> Iterator[OpenFile]:
        with Path(path).open("rb") as file:
            yield OpenFile(file, options)

    with reopen() as opened:
        return replace(read_file(opened.file, options, limits, progress), reopen=reopen)


def no_rows() -> InputError:
    return InputError("no_rows", "The table has a header but no rows. Add at least one.")


def read_file(
    file: IO[bytes],
    options: ReadOptions,
    limits: Limits = DEFAULT_LIMITS,
    progress: Callable[[float], None] | None = None,
    *,
    may_sample: bool = True,
) -> Table:
    """A table that outgrows the memory comes as a sample, with the profile of all its rows."""
    opened = open_file(file, options, limits, Expected())
    layout, missing = opened.layout, frozenset(map(key, options.missing))
    positions, kinds = range(len(layout.names)), options.kinds(layout.names)
    room = int(_CELLS_SHARE * limits.working_bytes) if may_sample else 1 << 62
    sample, skipped = Sample(len(positions), room), dict[int, str]()

    def read(columns: Sequence[int], as_numbers: set[int]) -> Iterator[Part]:
        decimal = layout.format.decimal
        settled = frozenset(at for at in as_numbers if layout.decimals[at] == decimal)
        plain = PlainNumbers(settled, decimal, may_be_codes=True)

        def convert(batch: AnyBatch) -> Part:
            cells = batch.cells(plain)
            skipped.update(batch.skipped)
            pieces = [
                _plain_numbers(cells[at], layout, at, missing)
                if at in as_numbers
                else casting.as_text(cells[at]).dictionary_encode()
                for at in columns
            ]
            return Part(pieces, len(cells[0]), batch.share_read)

        for part in in_order(convert, opened.batches()):
            yield part
            if progress:
                progress(part.share_read)

    # Columns that start as measurements go straight to floats. One that turns out to hold more
    # than that is read again as text, so its kind is still decided on every cell.
    typed = layout.typed_numbers
    measured = {at for at in positions if at not in kinds and _is_measured(layout.sample[at])}
    for part in read(positions, measured if typed is None else measured & typed):
        sample.add(part)
    if not sample.all_rows:
        raise no_rows()
    if doubtful := [at for at in positions if any(x.pieces[at] is None for x in sample.parts)]:
        for part, again in zip(sample.parts, read(doubtful, set()), strict=True):
            for at, piece in zip(doubtful, again.pieces, strict=True):
                part.pieces[at] = piece if part.rows is None else picked(piece, part.rows)
    place_of, weights = _row_finder(opened, sample), dict[int, Floats | None]()

    def finish(at: int) -> Column:
        name, joined = layout.names[at], sample.take(at)
        if isinstance(joined, np.ndarray):
            return number_column(name, joined, layout.decimal_of(at))
        weights[at] = None if sample.is_whole else sample.row_weights(at, joined)
        marks = options.decimal and layout.decimals[at], layout.format.decimal
        cells = Cells(name, joined.dictionary, joined.indices.to_numpy(), missing, place_of, *marks)
        if typed is not None:
            cells.is_typed_text = at not in typed
            cells.declared_mark = "." if at in typed else cells.declared_mark
        return _typed(cells, kinds.get(at))

    rows = sum(map(len, sample.parts))
    columns = each_column(finish, positions, rows)
    # The batches are gone, and whoever stores or trains on the table can use their memory.
    pa.default_memory_pool().release_unused()
    if not any(layout.decimals):
        _doubt_marks(columns, layout)
    warnings = layout.warnings + skipped_warnings(skipped)
    table = _table(
        columns, kinds, layout.format, warnings, options.day_first, rows / sample.all_rows
    )
    if sample.is_whole:
        return table
    profiles = [sample.whole_profile(at, columns[at], weights.get(at)) for at in positions]
    of_all = {"rows": sample.all_rows, "sampled_rows": rows, "columns": profiles}
    return replace(table, whole=table.profile.model_copy(update=of_all))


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
    share: float = 1,
) -> Table:
    for at, column in enumerate(columns):
        column.profile.declared = at in kinds
        judge(column, at == 0 and not file_format.header, share)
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
    if not pa.types.is_string(cells.type) and np.isinf(numbers).any():
        return None
    if unusual and (np.isinf(numbers).any() or proven_mark(unusual) not in (None, decimal)):
        return None
    if len(padded_rows(cells, numbers)):
        return None
    return without_markers(numbers, marker_numbers(missing, decimal))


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


def _row_finder(opened: Opened, sample: Sample) -> Place:
    """Finds a row's line by reading its batch again, which only a warning ever needs."""
    if not sample.is_whole:
        return lambda row: f"data row {sample.row_numbers()[row]:,}"
    lock, starts = threading.Lock(), list(accumulate(map(len, sample.parts), initial=0))

    @cache
    def lines_in(index: int) -> Sequence[int]:
        batch = next(islice(opened.batches(), index, None))
        batch.cells()
        return batch.lines()

    def place_of(row: int) -> str:
        index = bisect_right(starts, row) - 1
        with lock:
            return f"{opened.layout.row_word} {lines_in(index)[row - starts[index]]:,}"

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
