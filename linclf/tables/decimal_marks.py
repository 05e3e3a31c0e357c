"""What a column's own cells say about its decimal mark."""

import re
from collections.abc import Collection, Iterable

from linclf.tables.numbers import other_mark, parse_strictly
from linclf.tables.profile import DecimalMark

# Under the other mark, a cell like this is a thousand times larger or smaller.
AMBIGUOUS = re.compile(r"\D*[1-9][0-9]{0,2}([.,])([0-9]{3})\D*")
_WHOLE = re.compile(r"[^\d.,]*([0-9]{1,18})[^\d.,]*")
_LEADING = re.compile(r"\D*([0-9]{1,3})[.,]")
_LIST = re.compile(r"[0-9]{1,2}(?:, ?[1-9][0-9]?)+")
_ENOUGH_VOTES = 5


def proven_mark(cells: Iterable[str]) -> DecimalMark | None:
    """From cells that only one mark can explain, such as 1,5 or 1.250.000."""
    votes = 0
    for cell in cells:
        if ("." in cell or "," in cell) and not AMBIGUOUS.fullmatch(cell):
            votes += (parse_strictly(cell, ".") is None) - (parse_strictly(cell, ",") is None)
            if abs(votes) >= _ENOUGH_VOTES:
                break
    return None if votes == 0 else "," if votes > 0 else "."


def evident_mark(cells: Collection[str]) -> DecimalMark | None:
    """Also from 984 beside 2.622: a mark that only numbers past 999 have separates thousands."""
    if proven := proven_mark(cells):
        return proven
    marked = [found for cell in cells if (found := AMBIGUOUS.fullmatch(cell))]
    if len({found[1] for found in marked}) != 1:
        return None
    mark: DecimalMark = "," if marked[0][1] == "," else "."
    bare = {int(found[1]) for cell in cells if (found := _WHOLE.fullmatch(cell))}
    if max(bare, default=0) >= 1000:
        return None
    # One bare number may be a marker such as 999, unless 2.620 shows that zeros are not cut.
    keeps_zeros = any(found[2].endswith("0") for found in marked)
    telling = [number for number in bare - {99, 100, 999} if number >= 10]
    # Else they must lie beyond the marked numbers, as 261 does not among 52.951 and 282.798.
    largest = max(int(found[1]) for cell in cells if (found := _LEADING.match(cell)))
    beyond = [number for number in telling if number > max(largest, 100)]
    is_grouped = len(beyond) > 1 or (keeps_zeros and (len(telling) > 1 or bool(beyond)))
    return other_mark(mark) if is_grouped else None


def declared_mark(cells: Collection[str], declared: DecimalMark) -> DecimalMark:
    """The user's mark, unless it cannot explain most of this column's marked cells."""
    marked = [cell for cell in cells if "." in cell or "," in cell][:50]
    unexplained = [cell for cell in marked if parse_strictly(cell, declared) is None]
    return (2 * len(unexplained) > len(marked) and proven_mark(unexplained)) or declared


def are_choices(cells: Collection[str]) -> bool:
    """Whether 1,2 and 2,3 list a survey's ticked options: each list rises, and none is 2,0."""
    marked = {cell.strip() for cell in cells if "," in cell}
    if len(marked) < 2 or not all(map(_LIST.fullmatch, marked)):
        return False
    lists = [[int(part) for part in cell.split(",")] for cell in marked]
    options = {part for parts in lists for part in parts}
    # Halves always end alike, and measurements leave gaps among their digits or do not rise.
    return (
        all(parts == sorted(set(parts)) for parts in lists)
        and len({parts[-1] for parts in lists}) > 1
        and min(options) > 0
        and (max(map(len, lists)) > 2 or _has_single_choices(cells, options))
        and (max(options) <= len(options) + 1 or max(map(len, lists)) > 2)
    )


def _has_single_choices(cells: Collection[str], options: set[int]) -> bool:
    singles = {int(found[1]) for cell in cells if (found := _WHOLE.fullmatch(cell))}
    return 2 * len(singles & options) >= len(options)
