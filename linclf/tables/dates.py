"""A date or a time as people write it, as seconds since 1970 in UTC."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache

import numpy as np

from linclf.arrays import Floats
from linclf.tables.numbers import UNREADABLE

DAY = 86_400.0
_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = 25_569
# How each month starts in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = [
    re.compile(starts)
    for starts in (
        "jan|ene|gen", "fe[bv]", "mar|mrz|maa|mrt", "a[pbv]r", "ma[iy]|mag|mei", "jun|juin|giu",
        "jul|juil|lug", "au[g]|aou|ago", "se[pt]", "o[ckut]t", "nov", "de[cz]|dic",
    )
]  # fmt: skip
_CLOCK = re.compile(
    r"(?:^|(?<=[ T_])|(?<=/\d{4}:))(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT|Uhr|[A-Z]{1,2}[SD]?T)? ?(?:([+-])(\d\d):?(\d\d)?)?( \d{4})?$",
    re.IGNORECASE,
)
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[T_ ]?(\d\d)(\d\d)(\d\d)(Z|[+-]\d{4})?")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)|-([01]\d)|[年년] ?(\d\d?)[月월] ?(?:(\d\d?)[日일])?)"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_WEEKDAY = r"(?:[a-z]{2,10}\.?,? )??"
_NAME, _DAY = r"(?P<month>[a-z]{3,10})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_GAP, _YEAR = r"(?:,? (?:de |of )?|[-/])?", r"(?P<year>\d{4}|(?<=[-/ ])\d\d)"
_NAMED = [
    re.compile(pattern)
    for pattern in (
        f"{_WEEKDAY}{_DAY}{_GAP}{_NAME}{_GAP}{_YEAR}",
        f"{_WEEKDAY}{_NAME}{_GAP}{_DAY}(?!\\d){_GAP}{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}",
        rf"(?P<day>){_NAME}{_GAP}(?P<year>\d{{4}})",
    )
]


def parse_date(text: str, day_first: bool) -> float:
    """Seconds, or `UNREADABLE`. `day_first` settles 01/02/2024, but not 13/02/2024."""
    text, seconds = text.strip(), 0.0
    if len(text) > 60:
        return UNREADABLE
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}{}".format(*compact.groups(""))
    if clock := _CLOCK.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes, year = clock.groups()
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        if hours > 24 or int(minute) > 59:
            return UNREADABLE
        seconds = 3600 * hours + 60 * int(minute) + float((second or "0").replace(",", "."))
        if sign:
            seconds -= int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0))
        text = text[: clock.start()].rstrip("T_,: ").removesuffix(" at") + (year or "")
        if not text:
            return seconds % DAY
    return DAY * _days(text, day_first) + seconds


def parse_iso_dates(cells: Sequence[object]) -> Floats | None:
    """`parse_date` for many at once, if all are in the commonest form or None."""
    if not all(cell is None or (isinstance(cell, str) and _ISO.fullmatch(cell)) for cell in cells):
        return None
    try:
        moments = np.array(cells, "datetime64[s]")
    except ValueError:
        return None
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))


@lru_cache(50_000)
def _days(text: str, day_first: bool) -> float:
    for year, month, day in _readings(text, day_first):
        full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 50 else 1900)
        try:
            return date(full_year, int(month), int(day or 1)).toordinal() - _EPOCH
        except ValueError:
            continue
    return UNREADABLE


def _readings(text: str, day_first: bool) -> list[tuple[str, str | int, str | None]]:
    """Year, month and day, the likeliest first."""
    if found := _YEAR_FIRST.fullmatch(text):
        return [(found[1], found[3] or found[5] or found[6], found[4] or found[7])]
    if found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        orders = [(second, first), (first, second)][:: 1 if day_first else -1]
        return [(year, month, day) for month, day in orders]
    plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    return [
        (found["year"], number, found["day"])
        for pattern in _NAMED
        if (found := pattern.fullmatch(plain))
        for number, month in enumerate(_MONTHS, 1)
        if month.match(found["month"])
    ]


def is_date(text: str) -> bool:
    return math.isfinite(parse_date(text, False))


def is_ambiguous(text: str) -> bool:
    return parse_date(text, True) != parse_date(text, False)


def proven_day_first(cells: Iterable[str]) -> bool | None:
    """Whether the day comes before the month, if these cells settle it."""
    votes, is_dotted = 0, False
    for cell in cells:
        if found := _YEAR_LAST.match(cell.lstrip()):
            votes += (int(found[1]) > 12) - (int(found[3]) > 12)
            is_dotted = found[2] == "."
            if abs(votes) >= 5:
                break
    # No country writes the month first with dots.
    return votes > 0 if votes else is_dotted or None


def from_numbers(numbers: Floats) -> Floats:
    """By size: spreadsheet days, YYYYMMDD[hhmmss], or Unix time from seconds to nanoseconds."""
    size = np.abs(numbers)
    seconds: Floats = numbers / np.select(
        [size >= 1e17, size >= 1e14, size >= 1e11], [1e9, 1e6, 1e3], 1
    )
    is_days = size < 1e5
    seconds[is_days] = np.round((numbers[is_days] - _SPREADSHEET_EPOCH) * DAY)
    is_digits = (numbers >= 1.8e7) & (numbers < 2.2e7)
    packed, codes = np.unique(numbers[is_digits].astype(int), return_inverse=True)
    days = [_days(f"{n // 10_000}-{n // 100 % 100}-{n % 100}", False) for n in packed.tolist()]
    seconds[is_digits] = DAY * np.array(days)[codes]
    is_compact = (numbers >= 1.9e13) & (numbers < 2.1e13)
    seconds[is_compact] = [parse_date(f"{n:.0f}", False) for n in numbers[is_compact].tolist()]
    return seconds


def spell_date(seconds: float) -> str:
    moment = np.datetime64(int(np.clip(seconds, -6e10, 2.5e11)), "s")
    return str(moment).removesuffix("T00:00:00")
