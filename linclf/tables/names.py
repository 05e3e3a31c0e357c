"""Column names: making them distinct, and finding wanted ones among them."""

import re
from collections import Counter
from collections.abc import Sequence

from linclf.errors import InputError, closest, listed, quoted
from linclf.tables.keys import exact_key, key, tidy

_COPY_NUMBER = re.compile(r"_[0-9]+$")


def column_names(cells: list[str]) -> list[str]:
    """Names that are filled in and distinct."""
    names: dict[str, str] = {}
    given, copies = set(map(exact_key, cells)), Counter[str]()
    for at, cell in enumerate(cells):
        name = stem = " ".join(tidy(cell).split()) or f"unnamed_{at}"
        while exact_key(name) in names or (name != stem and exact_key(name) in given):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[exact_key(name)] = name
    return list(names.values())


def locate(wanted: Sequence[str], available: Sequence[object], where: str) -> list[int]:
    """Each wanted name's position: of that exact name, or else of one in another letter case."""
    exact: dict[str, list[int]] = {}
    for at, name in enumerate(available):
        exact.setdefault(exact_key(name), []).append(at)
    found = {name: exact.pop(exact_key(name), []) for name in wanted}
    spare: dict[str, list[int]] = {}
    for name, positions in exact.items():
        spare.setdefault(key(name), []).extend(positions)
    taken = set()
    for name in wanted:
        # A name such as t_2 is the second column called t, in whichever case.
        stem = key(_COPY_NUMBER.sub("", name))
        found[name] = found[name] or spare.pop(key(name), [])
        found[name] = found[name] or (spare.pop(stem, []) if stem in taken else [])
        taken.add(key(name))
    if absent := [name for name in wanted if not found[name]]:
        near = closest(absent[0], [str(available[at]) for at, *_ in spare.values()])
        raise InputError(
            "missing_feature",
            f"{where} lacks {listed(absent)}{f', but has {quoted(near)}' if near else ''}. Add "
            f"{'it' if len(absent) == 1 else 'them'}. A feature's null or empty cell is filled "
            "in as in training.",
        )
    if twice := [name for name in wanted if len(found[name]) > 1]:
        raise InputError("duplicate_feature", f"{where} has {quoted(twice[0])} twice. Keep one.")
    return [found[name][0] for name in wanted]
