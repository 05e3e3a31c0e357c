"""A cell's exact spelling, and the looser key under which near spellings meet."""

import re
import unicodedata

_PLAIN_NUMBER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
_PADDED_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(?:\.[0-9]+)?")
_WHOLE_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]*)\.0")
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")

# The key of a cell that holds nothing.
MISSING = ""
# These mean "no value" in any column.
ALWAYS_MISSING = frozenset({MISSING, "?", "#n/a", "\\n"})
# These mean it among numbers, but can be real categories or labels.
OFTEN_MISSING = frozenset({"na", "n/a", "n.a", "null", "nan", "<na>", "(null)", "missing"})
MISSING_AMONG_NUMBERS = (
    ALWAYS_MISSING | OFTEN_MISSING | {"none", "nil", "-nan", "-", "--", "–", "—", ".", ".."}
)


def tidy(text: str) -> str:
    """The spelling to show: composed accents, and no space or invisible character round it."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def spell_number(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def plain_number(text: str) -> int | float | None:
    """The number that `text` is, unless it is more than that, as the code 01 is."""
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    return float(text) if "." in text else int(text)


def exact_key(value: object) -> str:
    """Equal for values that differ only in spacing or Unicode form, and for 1, 1.0 and "1".

    A word's final period is dropped too, since some files end each line with one.
    """
    if value is None or value != value:
        return MISSING
    if isinstance(value, float):
        return spell_number(value)
    text = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", str(value))).split())
    if text.endswith(".") and text[-2:-1].isalpha():
        return text[:-1]
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


def key(value: object) -> str:
    """Also equal for values that differ in letter case, or in zeros round a number."""
    return loosened(exact_key(value))


def loosened(exact: str) -> str:
    return spell_number(float(exact)) if _PADDED_NUMBER.fullmatch(exact) else exact.casefold()
