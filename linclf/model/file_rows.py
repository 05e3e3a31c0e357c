"""A file's rows as a model reads them, for scoring, evaluating and updating alike."""

import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Ints, spans
from linclf.errors import InputError, counted, listed
from linclf.inputs.base import SET_ASIDE
from linclf.inputs.reader import Reader
from linclf.inputs.values import Values
from linclf.learning.rules import neuron_count
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.description import Description
from linclf.tables.batches import skipped_warnings
from linclf.tables.casting import as_text
from linclf.tables.columns import Coded, Place, as_coded, from_arrow
from linclf.tables.keys import key, plain_number
from linclf.tables.layout import Expected
from linclf.tables.names import locate
from linclf.tables.opening import AnyBatch, open_file
from linclf.tables.parsing import PlainNumbers
from linclf.tables.profile import FileOptions
from linclf.tables.reader import no_rows
from linclf.threads import in_order

# A batch is cut so that its scores are no more than this.
_STRETCH_SCORES = 250_000


@dataclass(frozen=True)
class Stretch:
    """Some rows of a file."""

    cells: list[pa.Array]  # with plain numbers as floats
    written: Callable[[], list[pa.Array]]  # the cells as the file has them, which takes longer
    place: Place
    bare_rows: Callable[[], pa.Array | None]
    record: pa.RecordBatch | None = None  # of a typed file

    def __len__(self) -> int:
        return len(self.cells[0])

    def cut(self, rows: slice) -> Stretch:
        record = None if self.record is None else self.record[rows]
        return replace(self.picked(np.arange(rows.start, rows.stop)), record=record)

    def picked(self, rows: Ints) -> Stretch:
        # Copies, since a slice would share its buffers, which are searched whole.
        def of(columns: list[pa.Array]) -> list[pa.Array]:
            return [column.take(positions) for column in columns]

        positions, place = pa.array(rows), self.place
        return Stretch(
            of(self.cells),
            cache(lambda: of(self.written())),
            lambda row: place(int(rows[row])),
            lambda: None if (bare := self.bare_rows()) is None else bare.take(positions),
        )


class FileRows:
    def __init__(
        self,
        description: Description,
        reader: Reader,
        file: IO[bytes],
        options: FileOptions,
        limits: Limits,
        also: tuple[str, ...] = (),
        is_lenient: bool = False,
    ) -> None:
        """`also` names further columns that the file must have.

        If `is_lenient`, a cell that cannot be read is counted, and has no value.
        """
        self._origin, self._reader = description.origin, reader
        self._wanted = list(dict.fromkeys([*reader.names, *also]))
        target = description.training.target
        # The columns that a file with no header may have.
        columns = self._origin.columns
        layouts = [columns, [name for name in columns if name != target], self._wanted]
        self._layouts = [names for names in layouts if set(self._wanted) <= set(names)]
        keys = frozenset(map(key, reader.names) if self._origin.format.header else ())
        widths = frozenset(map(len, self._layouts))
        expected = Expected(keys, self._origin.format, widths, self._is_row)
        self.opened = open_file(file, options, limits, expected)
        self.layout = self.opened.layout
        self.positions = self._find_columns(options)
        self._markers = "|".join(map(_marker_pattern, options.missing))
        self._readers, pointed = [], set()
        for each, at in zip(reader.inputs, self.positions, strict=False):
            is_typed, sample = at in (self.layout.typed_numbers or ()), self.layout.sample[at]
            own = options.model_copy(update={"decimal": "."}) if is_typed else options
            self._readers.append(each.file_reader(sample, own))
            # A comma may yet prove to mark thousands, and markers are sought in the text.
            if each.decimal_mark(sample, own) == "." and not (self._markers or each.name in also):
                pointed.add(at)
        self._plain = PlainNumbers(frozenset(pointed), ".", may_be_codes=False)
        self._skipped: dict[int, str] = {}
        self._empty_rows, self._is_lenient, self.unreadable_cells = 0, is_lenient, list[int]()
        self._most_rows = _STRETCH_SCORES // neuron_count(len(description.training.classes))

    def each_stretch[Result](self, work: Callable[[Stretch], Result]) -> Iterator[Result]:
        """`work` on all the rows, side by side and in order."""

        def run(batch: AnyBatch) -> tuple[list[Result], Stretch, AnyBatch, int]:
            stretch = self._stretch_of(batch)
            done = [work(stretch)] if 0 < len(stretch) <= self._most_rows else []
            return done, stretch, batch, batch.empty_rows(stretch.cells)

        has_rows = False
        for done, stretch, batch, empty_rows in in_order(run, self.opened.batches()):
            self._skipped |= batch.skipped
            self._empty_rows += empty_rows
            has_rows = has_rows or len(stretch) > 0
            yield from done or in_order(
                work, map(stretch.cut, spans(len(stretch), self._most_rows))
            )
        if not has_rows:
            raise no_rows()

    def _stretch_of(self, batch: AnyBatch) -> Stretch:
        cells, word = batch.cells(self._plain), self.layout.row_word.capitalize()
        record = getattr(batch, "record", None)

        def written() -> list[pa.Array]:
            if record is not None or all(pa.types.is_string(column.type) for column in cells):
                return cells
            self._plain.give_up()
            return batch.cells()

        def place(row: int) -> str:
            return f"{word} {batch.lines()[row]:,}"

        return Stretch(cells, cache(written), place, cache(lambda: batch.bare_rows(cells)), record)

    def values(self, stretch: Stretch) -> Values:
        inputs = self._reader.inputs
        columns = [
            self._without_markers(stretch.cells[at], is_number=each.takes_numbers)
            for each, at in zip(inputs, self.positions, strict=False)
        ]
        read = [read(column) for read, column in zip(self._readers, columns, strict=True)]
        if self._is_lenient:
            for at in [at for at, own in enumerate(read) if np.isinf(own).any()]:
                self.unreadable_cells.append(int(np.isinf(read[at]).sum()))
                read[at] = np.where(np.isinf(read[at]), np.nan, read[at])

        def cell_at(row: int, at: int) -> object:
            is_text = pa.types.is_string(columns[at].type)
            return (columns[at] if is_text else stretch.written()[self.positions[at]])[row].as_py()

        return self._reader.assemble(
            read, lambda at: from_arrow(columns[at].dictionary_encode()), cell_at, stretch.place
        )

    def cells_of(self, stretch: Stretch, name: str) -> pa.Array:
        """One of `also`, as text."""
        return self._without_markers(stretch.cells[self.positions[self._wanted.index(name)]])

    def column(self, stretch: Stretch, name: str) -> Coded:
        return as_coded(from_arrow(self.cells_of(stretch, name).dictionary_encode()))

    def _without_markers(self, cells: pa.Array, is_number: bool = False) -> pa.Array:
        """Blank where this file's own `missing` says so. Only a number may stay typed."""
        cells = cells if is_number and not self._markers else as_text(cells)
        if not self._markers:
            return cells
        pattern = rf"^\s*({self._markers})\s*$"
        return pc.if_else(pc.match_substring_regex(cells, pattern, ignore_case=True), "", cells)

    def warnings(self) -> list[str]:
        """Once the batches have been read."""
        return self.layout.warnings + skipped_warnings(self._skipped)

    def moved_rows_warnings(self) -> list[str]:
        """For a caller who lines the answers up with the file's rows."""
        empty = counted(self._empty_rows, "empty row")
        return [f"Left out {empty}, so later rows have moved up."] if self._empty_rows else []

    def _is_row(self, names: list[str] | None, cells: list[str]) -> bool:
        """Whether every input reads its cell, so that these are no units and no header."""
        names = names or next((x for x in self._layouts if len(x) == len(cells)), [])
        try:
            picked = [cells[at] for at in locate(self._reader.names, names, "")]
        except InputError, IndexError:
            return False
        # Any cell is a text, so texts prove nothing.
        pairs = zip(self._reader.inputs, picked, strict=True)
        values = [each.read(cell) for each, cell in pairs if not each.keeps_text]
        return bool(values) and not any(math.isinf(value) or value == SET_ASIDE for value in values)

    def _find_columns(self, options: FileOptions) -> list[int]:
        origin, layout, width = self._origin, self.layout, len(self.layout.names)
        if layout.format.header:
            where = "The file's header" if origin.format.header else "The header (see `header`)"
            return locate(self._wanted, layout.names, where)
        if origin.format.header and options.header is None:
            raise InputError(
                "missing_feature",
                f"The file has no header naming {listed(self._wanted)}. Add one, or set `header` "
                "to false if the columns are in the order of training.",
            )
        readings = {
            tuple(locate(self._wanted, names, "The training file"))
            for names in self._layouts
            if len(names) == width
        }
        if len(readings) == 1:
            return list(readings.pop())
        if readings:
            raise InputError(
                "ambiguous_columns",
                "With no header, the columns could be in the training file's order or in the "
                "features' order. Add a header row, and set `header` to true.",
            )
        raise InputError(
            "wrong_width",
            f"The file has no header and {counted(width, 'column')}. Send the training file's "
            f"{len(origin.columns):,} columns, those without the target, or just the model's "
            f"{counted(len(self._reader.names), 'feature')}.",
        )


def _marker_pattern(marker: str) -> str:
    if plain_number(spelling := key(marker)) is None:
        return "".join(f"\\x{{{ord(char):x}}}" for char in marker.strip())
    digits = re.escape(spelling).replace(r"\.", "[.,]")
    return digits + ("0*" if "." in spelling else "([.,]0*)?")


def read_path(description: Description, reader: Reader, path: str | os.PathLike[str]) -> Values:
    with Path(path).open("rb") as file:
        rows = FileRows(description, reader, file, FileOptions(), DEFAULT_LIMITS)
        values = Values.joined(list(rows.each_stretch(rows.values)))
    values.file_warnings = rows.warnings() + rows.moved_rows_warnings()
    return values
