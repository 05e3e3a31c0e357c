"""Columns of dates: those written as numbers, and the order of day and month."""

import re

import numpy as np

from linclf.arrays import spread
from linclf.errors import InputError, quoted
from linclf.tables.dates import from_numbers, is_ambiguous, is_date, proven_day_first
from linclf.tables.profile import ColumnProfile
from linclf.tables.typed import Column

_DATES = 50_000
# Day numbers cannot be told from amounts by their cells, so here the name must speak too.
_TIME_NAME = re.compile(
    r"(?i)(?!.*to.date).*(?:date|time|stamp|datum|fecha|day|_at|_on|_dt|_ts|日期)(?:[\W_].*)?"
    r"|(?:.*[\W_])?(?:created|updated|modified|joined|signup|registered|born|dob|ts|epoch|when)"
)
# Spreadsheet days from 1927 to 2064, YYYYMMDD, and Unix seconds to nanoseconds from 1979.
_NAMED_RANGES = [
    (1e4, 6e4),
    (1.9e7, 2.1e7),
    (1.9e13, 2.1e13),
    *((3e8 * 1000**n, 3e9 * 1000**n) for n in range(4)),
]
# Unix times from 2001 to 2033, and YYYYMMDD, which amounts seldom stay inside.
_TELLING_RANGES = [(1.9e7, 2.1e7), (1e9, 2e9), (1e12, 2e12), (1.9e13, 2.1e13)]


def holds_date_numbers(column: Column) -> bool:
    profile = column.profile
    if profile.kind != "number" or profile.min is None or profile.max is None or profile.unit:
        return False
    is_named = _TIME_NAME.fullmatch(profile.name[-100:])
    if profile.suspected and not is_named and (np.diff(column.data.to_numpy()) < 0).any():
        # Long numbers that never repeat, in no order, are as likely accounts as times.
        return False
    ranges = _NAMED_RANGES if is_named else _TELLING_RANGES
    if not any(start <= profile.min and profile.max <= end for start, end in ranges):
        return False
    values = column.data.to_numpy()
    if np.isinf(seconds := from_numbers(values)).any():
        return False
    days = (np.nanmax(seconds) - np.nanmin(seconds)) / 86_400
    return bool(is_named or (profile.distinct >= 20 and days > 2 and not (values % 1 > 0).any()))


def settle_day_order(columns: list[Column], declared: bool | None) -> None:
    """Each column's own cells decide, and else the file's other dates."""
    texts = {
        at: column.data.dictionary[spread(column.profile.distinct, _DATES)].to_pylist()
        for at, column in enumerate(columns)
        if column.profile.kind == "date" and hasattr(column.data, "dictionary")
    }
    orders = {at: proven_day_first(cells) for at, cells in texts.items()}
    shown = set(orders.values()) - {None}
    usual = shown.pop() if len(shown) == 1 else None
    for at, cells in texts.items():
        profile, sample = columns[at].profile, cells[:1_000]
        if cells and not any(map(is_date, sample)):
            detail = f"Column {quoted(profile.name)} holds no date. Remove it from `kind`."
            raise InputError("invalid_kind", detail)
        evidence = declared, profile.day_first, orders[at], usual
        profile.day_first = next((order for order in evidence if order is not None), None)
        if profile.day_first is None and (cell := next(filter(is_ambiguous, sample), None)):
            columns[at].warnings.append(unsettled_order(profile.name, cell))


def unsettled_cell(column: ColumnProfile) -> str | None:
    """A common date that was read with the month first, for want of evidence."""
    is_open = column.kind == "date" and column.day_first is None
    return next((x.value for x in column.values if is_open and is_ambiguous(x.value)), None)


def unsettled_order(name: str, cell: str) -> str:
    return (
        f"In column {quoted(name)}, no date says whether the day or the month comes first. "
        f"{quoted(cell)} was read with the month first. If that is wrong, set `day_first`."
    )
