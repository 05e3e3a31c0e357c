"""What goes wrong with a column of live traffic."""

import numpy as np


def _other_letters(text):
    return "".join(chr(ord(char) + 1) if char.isalpha() else char for char in str(text))


def faults(rows, name, kind, count=500):
    """By the word for each change, `count` of the rows with that fault in the column."""
    sound = rows.sample(min(count, len(rows)), random_state=1)
    column, found = sound[name], {"blank": np.nan}
    if kind == "text":
        found["new_vocabulary"] = column.map(_other_letters)
    elif kind == "number":
        found |= {"unit": column * 100, "stuck": column.median()}
        others = rows[rows[name] > column.median()]
    elif kind == "category":
        usual = column.mode()[0]
        found |= {"stuck": usual, "renamed": column.replace(usual, f"{usual} (new)")}
        others = rows[rows[name] != usual]
    broken = {change: sound.assign(**{name: cells}) for change, cells in found.items()}
    if kind in ("number", "category") and len(others):
        broken["shifted"] = others.sample(len(sound), replace=len(others) < count, random_state=1)
    return broken
