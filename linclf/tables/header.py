"""Which rows at the top are titles, column names, units or data."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from linclf.tables.dates import is_date
from linclf.tables.delimiter import common_width
from linclf.tables.dialect import Record
from linclf.tables.keys import MISSING_AMONG_NUMBERS, key
from linclf.tables.numbers import is_number, parse_number

_TITLE_ROWS = 50
_COLUMNS = 60
_UNIT = re.compile(r"-?|[(\[].*[)\]]")


def used_width(cells: list[str]) -> int:
    """The width without the blank cells at the end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_year(number: float) -> bool:
    return number.is_integer() and 1900 <= number <= 2100


class Evidence:
    """How one row compares with the rows below it, column by column."""

    def __init__(self, cells: list[str], below: list[Record]) -> None:
        self.words = self.numbers = self.new_values = self.repeats = 0
        self.has_text_beside_words = False
        self._numbers: list[float] = []
        self._outliers = self._rounder = self._strangers = self._years = 0
        self._common_values = self._unfamiliar = 0
        # Questions are sentences, and "Response" stands over several columns.
        self._reads_as_headings = len(set(cells)) < len(cells) or any(
            x.count(" ") > 1 for x in cells
        )
        self._has_gap = not all(cell.strip() for cell in cells)
        # The ends of a wide table are where its label and identifier are.
        positions = range(len(cells))
        for at in sorted({*positions[: _COLUMNS // 2], *positions[-_COLUMNS // 2 :]}):
            self._compare(cells[at], (row[at] for _, row in below if at < len(row)))
        self._is_alone = not below
        self._has_numbers = any(map(is_number, cells[:_COLUMNS]))

    def _compare(self, cell: str, below: Iterator[str]) -> None:
        column = list(islice(below, 30))
        measured = list(filter(_is_measurement, column))
        present = [x for x in column if x in measured or key(x) not in MISSING_AMONG_NUMBERS]
        if key(cell) in MISSING_AMONG_NUMBERS or not present:
            return
        if len(measured) < 0.5 * len(present):
            self.has_text_beside_words |= not _UNIT.fullmatch(cell.strip())
            column += below
            counts = Counter(column)
            values = set(map(key, counts))
            if key(cell) in values:
                self.repeats += 1
                # A survey heads each checkbox column with the one word that it holds.
                self._common_values += len(values - {""}) > 1
                return
            seen_once = sum(count == 1 for count in counts.values())
            self.new_values += 3 * len(values) <= len(column)
            # The share of values seen once is the chance that a row of data brings a new one.
            self._unfamiliar += 8 * max(seen_once, 1) <= len(column)
            self._strangers += 25 * (seen_once + 1) <= len(column) >= 10 * len(values)
        elif not _is_measurement(cell) or (is_date(cell) and not any(map(is_date, measured))):
            self.words += 1
        else:
            self.numbers += 1
            number = parse_number(cell, ".")
            known = [x for text in measured if math.isfinite(x := parse_number(text, "."))]
            if math.isfinite(number) and known:
                self._years += _is_year(number) and 2 * sum(map(_is_year, known)) < len(known)
                reach = 3 * (max(known) - min(known))
                self._outliers += bool(reach) and abs(number - known[0]) > reach
                self._rounder += number.is_integer() and not any(x.is_integer() for x in known)
                self._numbers.append(number)

    @property
    def is_header(self) -> bool:
        if self._is_alone:
            return not self._has_numbers
        if not self.numbers:
            return self.words > 0 or max(self.new_values, 4 * self._strangers) >= self.repeats
        named = self.words + self.new_values
        outweighs = named > 0 and named + 2 * self._outliers > self.numbers + self.repeats
        rise = len(self._numbers) > 1 and all(a < b for a, b in pairwise(self._numbers))
        # Years or item numbers in order, beside a word that a long column never holds again.
        is_numbered = rise and self._strangers > 0 and not self.repeats
        return outweighs or is_numbered or self._numbers_are_names or self._heads_years

    @property
    def _heads_years(self) -> bool:
        return (
            self.are_years
            and not self.repeats
            and (self._outliers + self._strangers > 0 or self._years > 2)
        )

    @property
    def _numbers_are_names(self) -> bool:
        """Years, wavelengths, or the 0, 1, 2 of a DataFrame: they count up, unlike those below."""
        numbers = [number for number in self._numbers if number.is_integer()]
        breaks = sum(b - a != 1 for a, b in pairwise(numbers))
        # One break is the middle of a wide table, which is not looked at.
        if self.repeats or len(numbers) < max(self.numbers, 2) or breaks > (len(numbers) > 4):
            return False
        signs = [
            self.words,
            self.new_values,
            self.has_text_beside_words and numbers[0] == 0,
            numbers[0] == 0 and (len(numbers) >= 4 or self._rounder >= 2),
            len(numbers) >= 3 and self._outliers == len(numbers),
        ]
        return any(signs) if len(numbers) >= 3 else bool(self.words or all(signs[1:3]))

    @property
    def are_years(self) -> bool:
        """In order, over columns that hold something else."""
        steps = {a < b for a, b in pairwise(self._numbers) if a != b}
        is_each_new = len(set(self._numbers)) == self._years == self.numbers
        return is_each_new and (len(steps) == 1 or (self._years == 1 and bool(self._strangers)))

    @property
    def is_second_header(self) -> bool:
        """Units or questions: no measurement, and no value that the rows below have too."""
        if self.numbers or self._common_values or self._is_alone:
            return False
        if self.words and not self.has_text_beside_words:
            return self.words > 1 or self._has_gap
        return self.words > 1 or (
            self.words + self._unfamiliar > 1
            and self._unfamiliar > 0
            and (self.words > 0 or self._has_gap or self._reads_as_headings)
        )


def find_top(records: list[Record]) -> int:
    """The position of the table's first row, be it a header or data. Those above are titles."""
    width = common_width(records)
    span = max(used_width(cells) for _, cells in records if len(cells) == width)

    def fits(cells: list[str]) -> bool:
        return len(cells) == width or used_width(cells) == span

    def evidence(at: int) -> Evidence:
        return Evidence(records[at][1], records[at + 1 :])

    full = (
        at
        for at, (_, cells) in enumerate(records[:_TITLE_ROWS])
        if fits(cells) and 2 * _filled(cells) >= span
    )
    top = next(full, 0)
    while top + 2 < min(len(records), _TITLE_ROWS):
        if not _is_title(records[top], records[top + 1], records[top + 2 :]):
            break
        second = evidence(top + 1)
        names_columns = second.words or second.new_values > 1
        if not (second.is_header and names_columns and (not second.numbers or second.are_years)):
            break
        top += 1
    if top and (top == len(records) - 1 or not evidence(top).is_header):
        # With no header to mark the start, a doubtful row is kept, to be read or refused.
        while top and _may_be_data(records[top - 1][1], fits(records[top - 1][1]), span):
            top -= 1
    return top


def _may_be_data(cells: list[str], fits: bool, span: int) -> bool:
    if cells[0].lstrip().startswith(("#", "%", "@", "//")):
        return False
    return any(map(is_number, cells)) or (_filled(cells) > 1 and (fits or 2 * len(cells) >= span))


def _is_title(above: Record, below: Record, rows: list[Record]) -> bool:
    """Of two rows of words: whether the first is a title or group names, and not the header."""
    (line, cells), (next_line, names) = above, below
    filled = [key(name) for name in names if name.strip()]
    # A survey's second row leaves a column blank that its first row names.
    has_hole = any(a.strip() and not b.strip() for a, b in zip(cells[1:], names[1:], strict=False))
    has_hole |= _filled(cells) > 2 and bool(cells[0].strip()) and not names[0].strip()
    if has_hole or len(set(filled)) < len(filled):
        return False

    def is_prose(row: list[str]) -> bool:
        is_spaced = all(cell.startswith(" ") for cell in row[1:])
        return is_spaced and any(" " in cell.strip() for cell in row)

    return _filled(cells) < len(filled) or (
        len(filled) == used_width(names) >= _filled(cells)
        and not any(_UNIT.fullmatch(name.strip()) for name in names[: len(filled)])
        and (
            (next_line > line + 1 and rows[0][0] == next_line + 1 and "\n" not in "".join(cells))
            or (is_prose(cells) and not is_prose(names))
            or len(set(cells)) < len(cells)
            or sum(cell.rstrip().endswith(":") or ": " in cell for cell in cells) == 1
            or sum(map(_is_measurement, cells)) == 1
            or sum(map(is_date, cells[:_COLUMNS])) == 1
        )
    )


def _is_measurement(cell: str) -> bool:
    return is_number(cell) or is_date(cell)
