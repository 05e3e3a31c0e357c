"""A number as people write it."""

import math
import re
import unicodedata
from collections.abc import Iterable

from linclf.tables.keys import MISSING_AMONG_NUMBERS, key, plain_number
from linclf.tables.profile import DecimalMark

# Beyond this, sums of squares overflow.
LARGEST = 1e100
# From here on, a whole number has more digits than a float keeps.
WHOLE_DIGITS = 1e15
# What a cell reads as when it is neither a number nor missing.
UNREADABLE = math.inf

PLAIN = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN = re.compile(PLAIN)
_SIGN = r"(?:(?:R|US|A|C|HK|NT)?\$|[€£¥₹₩₽])"
_CODE = r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr|zł)"
_CURRENCY = re.compile(rf"^([+-]?)(?:{_SIGN} *|{_CODE} +)|(?: ?{_SIGN}| {_CODE})$")
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{other} '’])(?:[0-9]{{3}}\1|[0-9]{{2}},)*[0-9]{{3}}"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_BOUND = re.compile(r"(?:[<>]=?|[≤≥]) *")
_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9, "万": 4, "亿": 8}
# Without a currency these could be metres or tonnes.
_MONEY_POWERS = _POWERS | {
    "m": 6, "MM": 6, "Mio": 6, "million": 6, "b": 9, "Mrd": 9, "billion": 9, "T": 12,
}  # fmt: skip
_ENDING = re.compile(r"(?<=[0-9]) ?([^\W\d]+)\.?$")
# Forms that are numbers among many numbers, but names among a few: <5, 10K, the grade 3-.
QUALIFIED = re.compile(r"\s*(?:[<>≤≥].*|[0-9.,]+ ?(?:[^\W\d]+|-))\s*")


def other_mark(mark: DecimalMark) -> DecimalMark:
    return "," if mark == "." else "."


def parse_number(text: str, decimal: DecimalMark) -> float:
    """The number, NaN for a missing value, or `UNREADABLE`.

    `decimal` settles cells such as 1,234. One that only the other mark can explain is read so.
    """
    number = parse_strictly(text, decimal)
    if number is None:
        number = parse_strictly(text, other_mark(decimal))
    if number is None:
        return math.nan if key(text) in MISSING_AMONG_NUMBERS else UNREADABLE
    return number


def marker_numbers(missing: Iterable[str], decimal: DecimalMark = ".") -> list[float]:
    """The numbers among the keys of missing values, such as -999 or -999,0."""
    numbers = (parse_number(x, decimal) if "," in x else plain_number(x) for x in missing)
    return [float(number) for number in numbers if number is not None and math.isfinite(number)]


def is_number(text: str) -> bool:
    return math.isfinite(parse_number(text, "."))


def parse_strictly(text: str, decimal: DecimalMark) -> float | None:
    power = 0
    if decimal != "." or not _PLAIN.fullmatch(text):
        text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("\0 \t\r\n")
        if len(text) > 400:
            return None
        # A reading past an instrument's limit, as >200, counts as that limit.
        if bound := _BOUND.match(text):
            text = text[bound.end() :]
        text, is_money = _CURRENCY.subn(r"\1", text, count=1)
        if is_money and text == "-":
            # The accounting format's zero.
            return 0.0
        if text.startswith("(") and text.endswith(")"):
            text = "-" + text[1:-1]
        elif text.endswith("-"):
            text = "-" + text[:-1]
        # Again, for a sign that stood inside the brackets.
        text, is_bracketed_money = _CURRENCY.subn(r"\1", text, count=1)
        powers = _MONEY_POWERS if is_money or is_bracketed_money else _POWERS
        if text.endswith("%"):
            text, power = text[:-1].rstrip(), -2
        elif (ending := _ENDING.search(text)) and ending[1] in powers:
            text, power = text[: ending.start()], powers[ending[1]]
        if grouped := _GROUPED[decimal].fullmatch(text):
            text = text.replace(grouped[1], "")
        if decimal == ",":
            text = "" if "." in text else text.replace(",", ".")
        if not _PLAIN.fullmatch(text):
            return None
    number = float(text) / 100 if power < 0 else float(text)
    if power > 0:
        number = float(f"{number * 10**power:.15g}")
    return number if abs(number) <= LARGEST else None


def is_percentage(text: str) -> bool:
    return "%" in text or "％" in text


def without_unit(text: str, unit: str | None) -> str:
    stripped = text.rstrip()
    if unit and stripped[-len(unit) :].lower() == unit.lower():
        return stripped[: -len(unit)]
    return text
