"""A file's rows as a model reads them, for scoring, evaluating and updating alike."""

import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from linclf.errors import InputError, counted, listed
from linclf.inputs.base import SET_ASIDE
from linclf.inputs.reader import Reader
from linclf.inputs.values import Values
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.description import Description
from linclf.tables.batches import Batch, read_batches, skipped_warnings
from linclf.tables.columns import Coded, Place, as_coded, from_arrow
from linclf.tables.keys import key, plain_number
from linclf.tables.layout import Expected
from linclf.tables.names import locate
from linclf.tables.profile import FileOptions
from linclf.tables.reader import no_rows, open_file
from linclf.threads import in_order

Result = TypeVar("Result")


@dataclass(frozen=True)
class OpenFile:
    """A file as it was sent, so that the model and not a guess reads its cells."""

    file: IO[bytes]
    options: FileOptions


class FileRows:
    def __init__(
        self,
        description: Description,
        reader: Reader,
        file: IO[bytes],
        options: FileOptions,
        limits: Limits,
        also: tuple[str, ...] = (),
    ) -> None:
        """`also` names further columns that the file must have."""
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
        self.source, self.layout = open_file(file, options, limits, expected)
        self.positions = self._find_columns(options)
        self._readers = [
            each.file_reader(self.layout.sample[at], options)
            for each, at in zip(reader.inputs, self.positions, strict=False)
        ]
        self._markers = "|".join(map(_marker_pattern, options.missing))
        self._skipped: dict[int, str] = {}
        self._empty_rows = 0

    def each_batch(self, work: Callable[[list[pa.Array], Place], Result]) -> Iterator[Result]:
        """`work` on the cells of each batch that has rows, side by side and in order."""

        def run(batch: Batch) -> tuple[list[Result], Batch, int]:
            cells = batch.cells()
            done = (
                [work(cells, lambda row: f"Line {batch.lines()[row]:,}")] if len(cells[0]) else []
            )
            return done, batch, batch.empty_rows(len(cells[0]))

        has_rows = False
        for done, batch, empty_rows in in_order(run, read_batches(self.source, self.layout)):
            self._skipped |= batch.skipped
            self._empty_rows += empty_rows
            has_rows = has_rows or bool(done)
            yield from done
        if not has_rows:
            raise no_rows()

    def values(self, cells: list[pa.Array], place: Place) -> Values:
        columns = [self.without_markers(cells[at]) for at in self.positions]
        return self._reader.assemble(
            [read(column) for read, column in zip(self._readers, columns, strict=False)],
            lambda at: from_arrow(columns[at].dictionary_encode()),
            lambda row, at: columns[at][row].as_py(),
            place,
        )

    def column(self, cells: list[pa.Array], name: str) -> Coded:
        """One of `also`."""
        own = self.without_markers(cells[self.positions[self._wanted.index(name)]])
        return as_coded(from_arrow(own.dictionary_encode()))

    def without_markers(self, cells: pa.Array) -> pa.Array:
        """Blank where this file's own `missing` says so."""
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
        except (InputError, IndexError):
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
        values = Values.joined(list(rows.each_batch(rows.values)))
    values.file_warnings = rows.warnings() + rows.moved_rows_warnings()
    return values
