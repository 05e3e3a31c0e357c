"""Which mark separates the cells."""

from collections import Counter
from itertools import pairwise

from linclf.tables.dialect import Dialect, Record
from linclf.tables.keys import key
from linclf.tables.names import column_names
from linclf.tables.numbers import is_number
from linclf.tables.profile import WHITESPACE

# In order of preference: a comma turns up inside cells far more often than the marks before it.
_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)
_ROWS = 100


def common_width(records: list[Record]) -> int:
    widths = Counter(len(cells) for _, cells in records)
    # Lines of prose above a short table must not outvote it.
    return max(widths, key=lambda width: (widths[width] * (1 if width > 1 else 0.5), width))


def header_among(records: list[Record], names: frozenset[str]) -> int | None:
    """The position of the first record that holds all these column keys."""
    for at, (_, cells) in enumerate(records[:30] if names else []):
        if len(cells) >= len(names) and names <= set(map(key, column_names(cells))):
            return at
    return None


def choose_delimiter(head: bytes, expected: frozenset[str], quotes: bool | None) -> str:
    """The mark that gives rows of one width, from the earliest line, with the most numbers."""
    head = b"".join(head.splitlines(keepends=True)[: 3 * _ROWS])
    fitting, starts, scores = {}, {}, {}
    for mark in _CANDIDATES:
        if mark != WHITESPACE and mark.encode() not in head:
            continue
        if mark == WHITESPACE and b" " not in head and b"\t" not in head:
            continue
        if not (records := Dialect(mark, quotes).sample(head, 1, _ROWS)):
            continue
        if (at := header_among(records, expected)) is not None:
            # A lone column has no separator, and the mark found may be its decimal comma.
            return mark if len(records[at][1]) > 1 else _absent_from(head)
        width = common_width(records)
        fits = [len(cells) == width for _, cells in records]
        if width == 1 or (mark == WHITESPACE and 2 * sum(fits) <= len(fits)):
            continue
        runs = (at for at, pair in enumerate(pairwise([*fits, True])) if all(pair))
        cells = [cell for _, row in records[-5:] for cell in row[:50]]
        fitting[mark], starts[mark] = sum(fits) / len(fits), records[next(runs, -1)][0]
        scores[mark] = fitting[mark] + 0.5 * _share_of_numbers(cells)
        if mark == WHITESPACE:
            # Spaces are part of many a cell, and often follow the real separator.
            touching = sum(cell[:1] in ",;|" or cell[-1:] in ",;|" for cell in cells)
            scores[mark] -= 0.25 + 2 * touching / len(cells)
    if not scores:
        return ","
    best = max(scores, key=lambda mark: scores[mark] + 0.5 * (starts[mark] == min(starts.values())))
    # Columns lined up with a varying number of tabs.
    if best == "\t" and fitting[best] < fitting.get(WHITESPACE, 0) == 1:
        return WHITESPACE
    return best


def _share_of_numbers(cells: list[str]) -> float:
    """By length, so that cutting 18,5 in two does not make more of it."""
    return sum(len(cell) for cell in cells if is_number(cell)) / max(sum(map(len, cells)), 1)


def _absent_from(head: bytes) -> str:
    return next((mark for mark in ",;\t|" if mark.encode() not in head), ",")
