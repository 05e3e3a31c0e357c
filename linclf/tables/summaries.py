"""Rows of totals, known by their summing the other rows."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.tables.casting import read_numbers
from linclf.tables.keys import key
from linclf.tables.numbers import is_number
from linclf.tables.profile import DecimalMark

# Totals may be followed by this many rows of means and the like.
ROWS_AFTER_TOTALS = 2

_COLUMNS = 12
# A sum of this many numbers is no coincidence.
_CONVINCING = 10
# Such a word proves nothing, but with it a short or rounded sum will do.
_WORDS = frozenset(
    {"total", "totals", "subtotal", "sum", "summe", "gesamt", "totaal", "totale", "итого", "合计",
     "总计", "合計", "總計", "합계", "average", "mean"}
)  # fmt: skip


def summary_rows(
    columns: Sequence[pa.Array], marks: Sequence[DecimalMark], is_whole: bool
) -> list[int]:
    """Totals at either end, with their subtotals. Unless `is_whole`, more rows stand above."""
    count = len(columns[0])
    if count < 3:
        return []
    ends = range(max(count - 1 - ROWS_AFTER_TOTALS, 2), count)
    positions = sorted({*range(len(columns))[:_COLUMNS], *range(len(columns))[-2:]})
    cells = {row: [columns[at][row].as_py() for at in positions] for row in [0, *ends]}
    numbers = {
        index: read_numbers(columns[at], marks[at])
        for index, at in enumerate(positions)
        if any(is_number(cells[row][index]) for row in ends)
    }

    def is_summary(row: int, others: slice, is_all: bool) -> bool:
        is_named = any(
            _WORDS.intersection(key(cell).rstrip(":").split()[:2]) for cell in cells[row]
        )
        has_gap = not all(cell.strip() for cell in cells[row])
        terms = [
            _terms_summed(values[row], values[others], is_named, is_all)
            for values in numbers.values()
            if np.isfinite(values[row])
        ]
        if is_named:
            return sum(terms) >= 2 or (has_gap and not is_all)
        if not is_all:
            return sum(terms) >= _CONVINCING * (1 if has_gap else 2)
        return sum(terms) >= (7 if has_gap and all(terms) else _CONVINCING)

    for values in numbers.values() if is_whole else ():
        if subtotals := _subtotals(values):
            return [*subtotals, count - 1]
    stop = next((row for row in ends if is_summary(row, slice(0, row), is_whole)), count)
    is_first = is_whole and stop == count and is_summary(0, slice(1, stop), True)
    return [0] if is_first else list(range(stop, count))


def _subtotals(values: Floats) -> list[int]:
    """The rows that each sum those since the last, if the final row sums them in turn."""
    *rows, total = np.where(np.isfinite(values), values, 0).tolist()
    if not total or not math.isclose(sum(rows), 2 * total, rel_tol=1e-6):
        return []
    found, running, terms = list[int](), 0.0, 0
    for at, value in enumerate(rows):
        if terms and running and math.isclose(value, running, rel_tol=1e-6):
            found, running, terms = [*found, at], 0.0, 0
        else:
            running, terms = running + value, terms + 1
    return found if not terms and 1 < len(found) < len(rows) / 2 else []


def _terms_summed(total: float, others: Floats, is_named: bool, is_all: bool) -> int:
    """How many numbers `total` convincingly sums."""
    others = others[np.isfinite(others)]
    terms, expected = min(int(np.count_nonzero(others)), _CONVINCING), others.sum()
    if terms < 2:
        return 0
    stands_out = abs(total) > np.abs(others).max()
    if not is_all:
        return terms if stands_out and total >= expected and others.min() >= 0 else 0
    tolerance = 0.01 if is_named else 0.001 if total % 1 else 1e-12
    if is_named and terms >= 5 and abs(total - others.mean()) <= 0.005 * others.std():
        return terms
    is_sum = total != 0 and abs(total - expected) <= tolerance * abs(total)
    return 0 if not is_sum else terms if stands_out or is_named else 1
