"""Which rows at the top are titles, column names, units or data."""

import re
from collections import Counter
from itertools import pairwise

from linclf.tables.delimiter import common_width
from linclf.tables.dialect import Record
from linclf.tables.keys import MISSING_AMONG_NUMBERS, key, tidy
from linclf.tables.numbers import is_date, is_number, parse_number

_TITLE_ROWS = 50
_COLUMNS = 60
_UNIT = re.compile(r"-?|[(\[].*[)\]]")


def used_width(cells: list[str]) -> int:
    """The width without the blank cells at the end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


class Evidence:
    """How one row compares with the rows below it, column by column."""

    def __init__(self, cells: list[str], below: list[Record]) -> None:
        self.words = self.numbers = self.new_values = self.repeats = 0
        self.has_text_beside_words = False
        self._numbers: list[float] = []
        self._outliers = self._rounder = self._strangers = 0
        # The ends of a wide table are where its label and identifier are.
        positions = range(len(cells))
        for at in sorted({*positions[: _COLUMNS // 2], *positions[-_COLUMNS // 2 :]}):
            self._compare(cells[at], [row[at] for _, row in below if at < len(row)])
        self._is_alone = not below
        self._has_numbers = any(map(is_number, cells[:_COLUMNS]))

    def _compare(self, cell: str, column: list[str]) -> None:
        present = [x for x in column[:30] if key(x) not in MISSING_AMONG_NUMBERS]
        measured = [x for x in present if is_number(x) or is_date(x)]
        if key(cell) in MISSING_AMONG_NUMBERS or not present:
            return
        if len(measured) < 0.5 * len(present):
            self.has_text_beside_words |= not _UNIT.fullmatch(cell.strip())
            values = set(map(key, set(column)))
            self.repeats += key(cell) in values
            if key(cell) not in values:
                self.new_values += 3 * len(values) <= len(column)
                self._strangers += 25 * len(values) <= len(column)
        elif not (is_number(cell) or is_date(cell)):
            self.words += 1
        else:
            self.numbers += 1
            number = parse_number(cell, ".")
            known = [x for text in measured if (x := parse_number(text, ".")) is not None]
            if number is not None and known:
                reach = 3 * (max(known) - min(known))
                self._outliers += bool(reach) and abs(number - known[0]) > reach
                self._rounder += number.is_integer() and not any(x.is_integer() for x in known)
                self._numbers.append(number)

    @property
    def is_header(self) -> bool:
        if self._is_alone:
            return not self._has_numbers
        if not self.numbers:
            return self.words > 0 or self.new_values >= self.repeats
        named = self.words + self.new_values
        outweighs = named > 0 and named + 2 * self._outliers > self.numbers + self.repeats
        rise = len(self._numbers) > 1 and all(a < b for a, b in pairwise(self._numbers))
        # Years or item numbers in order, beside a word that a long column never holds again.
        is_numbered = rise and self._strangers > 0 and not self.repeats
        return outweighs or is_numbered or self._numbers_are_names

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
    def is_units(self) -> bool:
        """No measurement, where the rows below have them, and nothing that could be a label."""
        return not (self.numbers or self.repeats or self._is_alone) and (
            self.words > 1 or not self.has_text_beside_words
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
    if top + 2 < len(records):
        above, below = _filled(records[top][1]), _filled(records[top + 1][1])
        if above < below and evidence(top).is_header:
            # Group names, or a title padded with separators, above the real names.
            second = evidence(top + 1)
            if second.is_header and (second.words or second.new_values) and not second.numbers:
                return top + 1
    if top and (top == len(records) - 1 or not evidence(top).is_header):
        # With no header to mark the start, a doubtful row is kept, to be read or refused.
        while top and _may_be_data(records[top - 1][1], fits(records[top - 1][1]), span):
            top -= 1
    return top


def _may_be_data(cells: list[str], fits: bool, span: int) -> bool:
    if cells[0].lstrip().startswith(("#", "%", "@", "//")):
        return False
    return any(map(is_number, cells)) or (_filled(cells) > 1 and (fits or 2 * len(cells) >= span))


def column_names(cells: list[str]) -> list[str]:
    """Names that are filled in and distinct."""
    names: dict[str, str] = {}
    given, copies = set(map(key, cells)), Counter[str]()
    for at, cell in enumerate(cells):
        name = stem = " ".join(tidy(cell).split()) or f"unnamed_{at}"
        while key(name) in names or (name != stem and key(name) in given):
            copies[key(stem)] += 1
            name = f"{stem}_{copies[key(stem)] + 1}"
        names[key(name)] = name
    return list(names.values())
