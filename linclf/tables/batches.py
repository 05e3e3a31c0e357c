"""Some rows of a delimited file, and their cells."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from linclf.errors import InputError, counted
from linclf.tables.bare_rows import bare_rows
from linclf.tables.dialect import BLANK_BYTES, Record
from linclf.tables.header import used_width
from linclf.tables.layout import Layout
from linclf.tables.odd_rows import Run, odd_runs, whole_run, with_rows
from linclf.tables.parsing import (
    Parsed,
    PlainNumbers,
    parse_evened,
    parse_numbers,
    parse_text,
)
from linclf.tables.source import count_lines
from linclf.tables.summaries import ROWS_AFTER_TOTALS, summary_rows

# Database shells end their output so.
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)")


@dataclass
class Batch:
    """Whole records. No row is dropped or shifted: it is read, noted in `skipped`, or refused."""

    layout: Layout
    text: bytes
    first_line: int
    line_count: int
    share_read: float
    is_first: bool
    is_last: bool = False
    skipped: dict[int, str] = field(default_factory=dict)
    _parsed: Parsed | None = None  # without its columns, which a warning would keep alive

    @cached_property
    def _regular(self) -> bytes:
        return self.layout.dialect.regular(self.text)

    def cells(self, plain: PlainNumbers | None = None) -> list[pa.Array]:
        """A string array for each column, or floats for those that prove to be `plain`."""
        layout, count = self.layout, len(self.layout.names)
        parsed = self._parse(plain)
        parsed, short = (parsed, {}) if parsed else self._parse_with_odd_rows()
        columns, self._parsed = parsed.columns, replace(parsed, columns=[])
        if self.is_last and not layout.keep_all_rows:
            marks = [layout.decimal_of(at) for at in range(count)]
            if totals := summary_rows(columns, marks, self.is_first):
                lines, kept = self.lines(), np.delete(np.arange(len(columns[0])), totals)
                self.skipped |= {lines[row]: "a row of totals" for row in totals}
                columns = [column.take(kept) for column in columns]
        for line in sorted(short.keys() - self.skipped.keys()):
            raise self._ragged(line, short[line])
        return columns

    def bare_rows(self, cells: list[pa.Array]) -> pa.Array | None:
        """Each row of its `cells` as the file has it, if that can stand for them."""
        assert self._parsed
        return bare_rows(replace(self._parsed, columns=cells), self.layout)

    def lines(self) -> list[int]:
        """The line that each row of `cells` starts on."""
        (rows,) = self._rows(whole_run(self._regular))
        return [line for line, _ in rows if line not in self.skipped]

    def empty_rows(self, cells: list[pa.Array]) -> int:
        """How many stand before or among the batch's rows."""
        lines = count_lines(self.text.rstrip(BLANK_BYTES)) + 1 if self.is_last else self.line_count
        spare = lines - len(cells[0]) - len(self.skipped)
        if spare > 0 and b'"' in self.text:
            texts = (column.buffers()[2] for column in cells if pa.types.is_string(column.type))
            spare -= sum(count_lines(bytes(text or b"")) for text in texts)
        return max(spare, 0)

    def _parse(self, plain: PlainNumbers | None) -> Parsed | None:
        # The last rows may be totals, which are known by their text.
        if plain and plain.columns and not self.is_last:
            if parsed := parse_numbers(self._regular, self.layout, plain):
                return parsed
            plain.give_up()
        return parse_text(self._regular, self.layout)

    def _parse_with_odd_rows(self) -> tuple[Parsed, dict[int, list[str]]]:
        """Python reads the rows that look odd. Returns also those that stop short, by line."""
        layout, text = self.layout, self._regular

        def parse(runs: list[Run]) -> tuple[Parsed | None, list[list[Record]]]:
            rows = self._rows(runs)
            return parse_evened(with_rows(text, runs, rows, layout), layout), rows

        parsed, rows = None, list[list[Record]]()
        # Only a reading of all the rows can name the first that is broken.
        with suppress(InputError):
            parsed, rows = parse(odd_runs(text, layout, self.is_last))
        if not parsed:
            parsed, rows = parse(whole_run(text))
        assert parsed
        return parsed, {line: x for line, x in chain(*rows) if len(x) < len(layout.names)}

    def _rows(self, runs: list[Run]) -> list[list[Record]]:
        """Those of each run, by Python's reader."""
        layout, count, text = self.layout, len(self.layout.names), self._regular
        by_run = [
            list(layout.dialect.records(text[start:stop], self.first_line + lines_before))
            for start, stop, lines_before in runs
        ]
        last = by_run[-1] if self.is_last and by_run else []
        last_text = " ".join(last[-1][1]).strip() if last else ""
        if _ROW_COUNT.fullmatch(last_text) and not layout.keep_all_rows:
            self.skipped[last.pop()[0]] = "a count of the rows"
        # A row of totals may stop short, so the last rows are judged later.
        last_lines = [line for line, _ in last[-1 - ROWS_AFTER_TOTALS :]]

        def judged(records: list[Record]) -> Iterator[Record]:
            for line, cells in records:
                if (len(cells) < count and line not in last_lines) or used_width(cells) > count:
                    raise self._ragged(line, cells)
                if cells[:count] == layout.repeatable_header:
                    self.skipped[line] = "a repeat of the header"
                else:
                    yield line, cells[:count]

        return [list(judged(records)) for records in by_run]

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return InputError(
            "ragged_row",
            f"Line {line:,} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(len(self.layout.names), 'column')}. Mend or delete that line, quote cells "
            f"that hold {self.layout.format.delimiter!r}, or set `delimiter`.",
            line=line,
        )


def skipped_warnings(skipped: dict[int, str]) -> list[str]:
    warnings = []
    for reason in dict.fromkeys(skipped[line] for line in sorted(skipped)):
        first, *others = sorted(line for line, why in skipped.items() if why == reason)
        more = f" and {counted(len(others), 'other')}" if others else ""
        warnings.append(
            f"Skipped line {first:,}{more} as {reason}. Set `keep_all_rows` to keep it."
        )
    return warnings
