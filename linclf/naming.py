"""What a dataset or a model may be called, on which the server and its client agree."""

import re
import unicodedata
from pathlib import PurePosixPath

from linclf.errors import InputError, quoted

_LONGEST = 64
NAME_RULE = f"1 to {_LONGEST} letters, digits, '.', '_' or '-', starting with a letter or digit"
# Any other suffix says something, as in adult.test beside adult.data.
_FORMAT_SUFFIX = re.compile(
    r"(?i)(\.([ctp]sv|txt|tab|data?|xls[xm]?|ods|parquet|arrow|feather|(nd)?jsonl?))?(\.(gz|zip))?$"
)


def _is_allowed(char: str) -> bool:
    # Marks are the vowels of scripts such as Devanagari and Thai.
    return char.isalnum() or char in "._-" or unicodedata.category(char).startswith("M")


def checked_name(given: str) -> str:
    name = unicodedata.normalize("NFC", given[: 4 * _LONGEST])
    if not (len(name) <= _LONGEST and name[:1].isalnum() and all(map(_is_allowed, name))):
        raise InputError("invalid_name", f"{quoted(given)} cannot be a name. Use {NAME_RULE}.")
    return name


def name_from_file(file_name: str) -> str:
    stem = _FORMAT_SUFFIX.sub("", PurePosixPath(file_name.replace("\\", "/")).name)
    kept = "".join(c if _is_allowed(c) else " " for c in unicodedata.normalize("NFC", stem))
    name = re.sub(r"^[\W_]+", "", "-".join(kept.split()))[:_LONGEST]
    if not name:
        raise InputError("invalid_name", "The file's name gives no dataset name. Send a `name`.")
    return name
