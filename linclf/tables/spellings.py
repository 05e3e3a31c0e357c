"""Which near spellings in a column are one value, and which value a later cell means."""

from collections import Counter
from collections.abc import Mapping, Sequence

from linclf.tables.keys import exact_key, loosened

# A spelling is a slip if another is this many times as common.
_SLIP_RATIO = 8


def find_slips(counts: Mapping[str, int]) -> dict[str, str]:
    """From rows by exact key: the usual spelling of each one that is only a slip of it."""
    groups: dict[str, list[str]] = {}
    for spelling in sorted(counts, key=lambda spelling: -counts[spelling]):
        groups.setdefault(loosened(spelling), []).append(spelling)
    near = [group for group in groups.values() if len(group) > 1]
    slips = {other: usual for usual, *others in near for other in others}
    if any(all(map(_is_plain_word, group)) for group in near):
        return slips
    # One common variant, as Aa beside AA, shows that the column's spellings are meant.
    are_rare = all(
        counts[other] < counts[usual] and counts[other] <= max(1, counts[usual] / _SLIP_RATIO)
        for other, usual in slips.items()
    )
    return slips if are_rare and len(groups) > 1 else {}


def _is_plain_word(text: str) -> bool:
    """Yes, YES or yes: case means nothing in a word, as it may in a code such as Aa or mW."""
    is_word = len(set(filter(str.isalpha, text.lower()))) > 2 and not any(map(str.isdigit, text))
    return is_word and text in (text.lower(), text.upper(), text.title(), text.capitalize())


def near_spellings(spellings: Sequence[str]) -> list[str]:
    """The first few that share a key with another."""
    keys = [loosened(exact_key(spelling)) for spelling in spellings]
    shared = Counter(keys)
    return [spelling for spelling, key in zip(spellings, keys, strict=True) if shared[key] > 1][:8]


class Vocabulary:
    """Finds a value among known ones: by its exact spelling, or else by the one near spelling."""

    def __init__(self, spellings: Sequence[object]) -> None:
        keys = [exact_key(spelling) for spelling in spellings]
        self.exact = {key: at for at, key in reversed(list(enumerate(keys)))}
        loose = [loosened(key) for key in keys]
        shared = Counter(loose)
        self.loose = {key: at for at, key in enumerate(loose) if shared[key] == 1}

    def find(self, value: object) -> int | None:
        key = exact_key(value)
        return self.exact[key] if key in self.exact else self.loose.get(loosened(key))
