"""A number as people write it."""

import math
import re
import unicodedata
from collections.abc import Iterable

from linclf.tables.keys import MISSING_AMONG_NUMBERS, key
from linclf.tables.profile import Decimal

# Beyond this, sums of squares overflow.
LARGEST = 1e100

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
# Under the other mark, a cell like this is a thousand times larger or smaller.
AMBIGUOUS = re.compile(r"\D*[1-9][0-9]{0,2}[.,][0-9]{3}\D*")
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|(?:(?!00?\D)\d\d?[-/.]){2}(?:\d{4}|\d\d)|\d{4}-[01]\d"
    r"|\d{4}年\d\d?月(?:\d\d?日)?|(?:\w{3,9},? )?\d\d?\.?[ /-]MONTH[ /-]\d{2,4}"
    r"|(?:\w{3,9},? )?MONTH \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)"
    r"(?:,?[ T]+\d\d?:\d\d.{0,30})?".replace(
        "MONTH", r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?,?"
    ),
    re.IGNORECASE,
)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text.strip()))


def parse_number(text: str, decimal: Decimal) -> float | None:
    """The number, NaN for a missing value, or None for anything else.

    `decimal` settles cells such as 1,234. One that only the other mark can explain is read so.
    """
    number = parse_strictly(text, decimal)
    if number is None:
        number = parse_strictly(text, "," if decimal == "." else ".")
    if number is None and key(text) in MISSING_AMONG_NUMBERS:
        return math.nan
    return number


def is_number(text: str) -> bool:
    number = parse_number(text, ".")
    return number is not None and not math.isnan(number)


def parse_strictly(text: str, decimal: Decimal) -> float | None:
    factor = 1.0
    if decimal != "." or not _PLAIN.fullmatch(text):
        text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("\0 \t\r\n")
        if len(text) > 400:
            return None
        text, is_money = _CURRENCY.subn(r"\1", text, count=1)
        if is_money and text == "-":
            # The accounting format's zero.
            return 0.0
        if text.startswith("(") and text.endswith(")"):
            text = "-" + text[1:-1]
        elif text.endswith("-"):
            text = "-" + text[:-1]
        if text.endswith("%"):
            text, factor = text[:-1].rstrip(), 100.0
        # Again, for a sign that stood inside the brackets.
        text = _CURRENCY.sub(r"\1", text, count=1)
        if grouped := _GROUPED[decimal].fullmatch(text):
            text = text.replace(grouped[1], "")
        if decimal == ",":
            text = "" if "." in text else text.replace(",", ".")
        if not _PLAIN.fullmatch(text):
            return None
    number = float(text) / factor
    return number if abs(number) <= LARGEST else None


def decimal_shown_by(cells: Iterable[str]) -> Decimal | None:
    """The decimal mark that these cells prove, if they prove one."""
    votes = 0
    for cell in cells:
        if "." in cell or "," in cell:
            votes += (parse_strictly(cell, ".") is None) - (parse_strictly(cell, ",") is None)
            if abs(votes) >= 5:
                break
    return None if votes == 0 else "," if votes > 0 else "."
