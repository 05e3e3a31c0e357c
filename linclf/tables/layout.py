"""A file's layout, decided from its first rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, repeat

from linclf.errors import InputError, LimitError, counted
from linclf.limits import Limits
from linclf.tables.decimal_marks import are_choices, declared_mark, evident_mark
from linclf.tables.delimiter import choose_delimiter, common_width, header_among
from linclf.tables.dialect import MAX_ROW_BYTES, Dialect, Record
from linclf.tables.header import Evidence, find_top, used_width
from linclf.tables.names import column_names
from linclf.tables.numbers import is_number
from linclf.tables.profile import DecimalMark, FileOptions, Format
from linclf.tables.source import Source, count_lines

_LEAST_ROWS, _SAMPLE_ROWS = 64, 1_000
_SAMPLE_CELLS = 50_000
_SECOND_HEADERS = 2
_ARFF = re.compile(rb"^@attribute\s.*^@data\s*$", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_SEP_LINE = re.compile(rb'"?sep=([\t -/:-@|~^])"?[,;]*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class Expected:
    """What a model knows of the file that it is given to score."""

    header_keys: frozenset[str] = frozenset()
    trained_on: Format | None = None
    widths: frozenset[int] = frozenset()
    # Whether the model can read these cells, under these names or in order, as a row of data.
    is_row: Callable[[list[str] | None, list[str]], bool] = lambda names, cells: False


@dataclass
class Layout:
    format: Format
    dialect: Dialect
    names: list[str]
    header_cells: list[str]
    # Cells in a row, counting those after a trailing separator.
    width: int
    data_line: int
    sample: list[list[str]]  # the first cells of each column
    decimals: list[DecimalMark | None]  # where the sample or the user settles one
    keep_all_rows: bool
    warnings: list[str] = field(default_factory=list)
    typed_numbers: frozenset[int] | None = None  # None for a file whose cells have no types

    def set_numbers(self, columns: list[int]) -> None:
        self.typed_numbers = frozenset(columns)
        for at in columns:
            self.decimals[at] = "."

    @property
    def row_word(self) -> str:
        """A user finds a line of text in an editor, and any other row by counting."""
        return "line" if self.format.type == "csv" else "row"

    @property
    def repeatable_header(self) -> list[str]:
        """The cells of a row that is skipped as a repeat of the header, if any can be."""
        return self.header_cells if len(self.names) > 1 and not self.keep_all_rows else []

    def decimal_of(self, column: int) -> DecimalMark:
        """A column that settles no mark takes the file's."""
        return self.decimals[column] or self.format.decimal


def decide_layout(
    source: Source, options: FileOptions, limits: Limits, expected: Expected
) -> Layout:
    head, skip, delimiter = _head(source), options.skip_lines or 0, options.delimiter
    if options.skip_lines is None and (declared := _SEP_LINE.match(head)):
        skip, delimiter = 1, delimiter or declared[1].decode()
    if options.skip_lines is None and head.lstrip()[:1] in b"%@" and (arff := _ARFF.search(head)):
        raise InputError(
            "not_a_table",
            "This file is ARFF. Save the table as CSV, or set `skip_lines` to "
            f"{count_lines(head[: arff.end()].rstrip()) + 1} to read its rows without their names.",
        )
    head = b"".join(head.splitlines(keepends=True)[skip : skip + 3 * _SAMPLE_ROWS])
    delimiter = delimiter or choose_delimiter(head, expected.header_keys, options.quotes)
    dialect = Dialect(delimiter, options.quotes)
    if not (records := dialect.sample(head, skip + 1, _SAMPLE_ROWS)):
        raise InputError("empty_file", "The file is empty. Send a table with at least one row.")
    width = common_width(records)
    check_width(max(width - 1, used_width(records[-1][1])), limits)
    records = records[: max(_LEAST_ROWS, _SAMPLE_CELLS // width)]

    warnings = [*source.warnings]
    top = named = header_among(records, expected.header_keys)
    if top is None:
        top = 0 if options.skip_lines is not None else find_top(records)
    if top:
        warnings.append(
            f"Skipped {counted(records[top][0] - 1, 'line')} above the table as a title. "
            "Set `skip_lines` if that is wrong."
        )
    (first_line, first), body = records[top], records[top + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = named is not None or _is_header(first, body, expected)

    data_line = first_line
    if has_header:
        data_line += 1 + count_lines("".join(first).encode())
        if _has_row_names(first, body, head):
            first = ["", *first]
        second_header: list[str] = []
        for _ in range(0 if options.keep_all_rows else _SECOND_HEADERS):
            if not _starts_with_second_header(body, first, expected):
                break
            warnings.append(
                f"Skipped line {body[0][0]} as units or a second header. Set `keep_all_rows` to "
                "keep it."
            )
            second_header = second_header or body[0][1]
            data_line, body = body[1][0], body[1:]
        count = max(used_width(cells[: len(first)]) for _, cells in [(0, first), *body])
        # Under a survey's question of several columns, only the second header names the rest.
        below = chain(second_header, repeat(""))
        names = column_names(
            [a if a.strip() else b for a, b in zip(first[:count], below, strict=False)]
        )
    else:
        body = records[top:]
        width = common_width(body) if len(body) > 2 else len(first)
        count = max(used_width(cells[:width]) for _, cells in body)
        # In a few rows to score, a blank last cell is a missing value, not a stray separator.
        count = width if width in expected.widths else count
        names = [str(at) for at in range(count)]
    if not count:
        raise InputError(
            "ragged_row",
            f"Line {first_line:,} does not fit the lines below it. Mend it, or set `delimiter`.",
            line=first_line,
        )

    sample = [[cells[at] for _, cells in body if at < len(cells)] for at in range(count)]
    decimals = _decimal_marks(sample, options)
    decimal: DecimalMark = "," if decimals.count(",") > decimals.count(".") else "."
    if not any(decimals) and expected.trained_on and expected.trained_on.delimiter == delimiter:
        decimal = expected.trained_on.decimal
    layout_format = Format(
        encoding=source.encoding,
        delimiter=dialect.delimiter,
        decimal=options.decimal or decimal,
        header=has_header,
        missing=options.missing,
        skip_lines=first_line - 1,
        gzip=source.is_gzip,
    )
    header_cells = first[:count] if has_header else []
    return Layout(
        layout_format, dialect, names, header_cells, max(width, count), data_line,
        sample, decimals, options.keep_all_rows, warnings,
    )  # fmt: skip


def check_width(columns: int, limits: Limits) -> None:
    if columns > limits.max_columns:
        detail = f"The table has {columns:,} columns, and the limit is {limits.max_columns:,}."
        raise LimitError("too_many_columns", detail)


def _head(source: Source) -> bytes:
    """Whole lines from the start of the file."""
    head = b""
    for piece in source.pieces():
        if len(head) > MAX_ROW_BYTES or count_lines(head) > _LEAST_ROWS:
            return head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or None]
        head += piece
    return head + b"\n"


def _is_header(first: list[str], body: list[Record], expected: Expected) -> bool:
    evidence = Evidence(first, body)
    if expected.trained_on and not expected.trained_on.header:
        # Like the training file it has none, unless it shows one.
        if expected.is_row(None, first):
            return False
        is_shown = evidence.words or evidence.numbers or evidence.new_values > 1 + evidence.repeats
        return evidence.is_header and bool(is_shown)
    return evidence.is_header


def _has_row_names(header: list[str], body: list[Record], head: bytes) -> bool:
    """As R writes a table: each row starts with a quoted name of its own, which has no heading."""
    names = {cells[0] for _, cells in body if used_width(cells) == len(header) + 1}
    return 0 < len(names) == len(body) and all(x[:1] == b'"' for x in head.splitlines()[:3])


def _starts_with_second_header(body: list[Record], names: list[str], expected: Expected) -> bool:
    if len(body) < 3:
        return False
    cells = body[0][1]
    if set("".join(cells)) <= {"-", " "}:
        return True
    return not expected.is_row(names, cells) and Evidence(cells, body[1:]).is_second_header


def _decimal_marks(sample: list[list[str]], options: FileOptions) -> list[DecimalMark | None]:
    if declared := options.decimal:
        return [declared_mark(cells, declared) for cells in sample]
    return [
        evident_mark(cells)
        if 2 * sum(map(is_number, cells[:8])) >= len(set(cells[:8])) and not are_choices(cells)
        else None
        for cells in sample
    ]
