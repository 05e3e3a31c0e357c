"""The target column as classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linclf.arrays import Ints
from linclf.errors import InputError, LimitError, counted, listed, quoted
from linclf.limits import Limits
from linclf.report import Label
from linclf.tables.columns import Coded
from linclf.tables.keys import ALWAYS_MISSING, OFTEN_MISSING, key, plain_number
from linclf.tables.numbers import PLAIN, parse_number
from linclf.tables.profile import ColumnProfile, Decimal

NO_LABEL, OTHER_LABEL = -1, -2


@dataclass(frozen=True)
class Classes:
    labels: list[Label]
    spellings: list[str]
    read_as: Decimal | None  # the decimal mark, if the column was read as numbers

    def positions(self, cells: Coded, missing: Sequence[str] = ()) -> Ints:
        """Each row's class, `NO_LABEL` or `OTHER_LABEL`."""
        known = dict.fromkeys(ALWAYS_MISSING.union(map(key, missing)), NO_LABEL)
        for at, (label, spelling) in enumerate(zip(self.labels, self.spellings, strict=True)):
            # A label such as 5% arrives as its number from a column that was read as numbers.
            if self.read_as and (number := key(parse_number(spelling, self.read_as))):
                known[number] = at
            known[key(label)] = known[key(spelling)] = at
        lookup = np.array([known.get(key(value), OTHER_LABEL) for value in cells.values], np.int32)
        return lookup[cells.codes]


def find_classes(
    column: ColumnProfile,
    cells: Coded,
    wanted: Sequence[object] | None,
    is_declared_category: bool,
    limits: Limits,
) -> Classes:
    if wanted is None and not is_declared_category:
        _refuse_continuous(column, cells)
    if (count := column.distinct if wanted is None else len(wanted)) > limits.max_classes:
        raise LimitError(
            "too_many_classes",
            f"The target {quoted(column.name)} has {count:,} classes, and the limit is "
            f"{limits.max_classes:,}. Choose another target, or name some in `classes`.",
        )
    values = {key(value): value for value in cells.values if key(value)}
    spelled = {level: str(value) for level, value in values.items()}
    if column.kind == "number":
        spelled = {level: level for level in values} | {
            key(parse_number(entry.value, column.decimal or ".")): entry.value
            for entry in column.values
        }
    levels = sorted(values, key=values.__getitem__ if column.kind == "number" else str)
    if wanted is not None:
        levels = _chosen(column, spelled, wanted)
    if len(levels) < 2:
        found = f"only one class, {quoted(spelled[levels[0]])}" if levels else "no labels"
        raise InputError(
            "one_class", f"The target {quoted(column.name)} has {found}. It needs two or more."
        )
    numbers = {
        level: number
        for level in levels
        if (number := _as_number(spelled[level], values[level])) is not None
    }
    if len(numbers) < len(levels):
        spellings = [spelled[level] for level in levels]
        return Classes([*spellings], spellings, column.decimal)
    if wanted is None:
        levels.sort(key=numbers.__getitem__)
    spellings = [spelled[level] for level in levels]
    return Classes([numbers[level] for level in levels], spellings, column.decimal)


def _as_number(spelling: str, value: object) -> int | float | None:
    number = plain_number(spelling)
    if (
        number is None
        and isinstance(value, float)
        and re.fullmatch(PLAIN, spelling.replace(",", "."))
    ):
        return value
    return number


def _chosen(column: ColumnProfile, spelled: dict[str, str], wanted: Sequence[object]) -> list[str]:
    level_of = {key(spelling): level for level, spelling in spelled.items()}
    levels = [level_of.get(key(label), key(label)) for label in wanted]
    for label, level in zip(wanted, levels, strict=True):
        if level not in spelled:
            raise InputError(
                "unknown_label",
                f"No row has the label {quoted(label)}. The target {quoted(column.name)} holds "
                f"{listed(spelled.values())}.",
            )
    if len(set(levels)) < len(levels):
        raise InputError("invalid_classes", "`classes` names a label twice. Keep one.")
    return levels


def _refuse_continuous(column: ColumnProfile, cells: Coded) -> None:
    rows, distinct = len(cells) - column.missing, column.distinct
    if column.kind == "number" and column.min is not None and column.max is not None:
        if any(value % 1 > 0 for value in cells.values):
            is_continuous = distinct > 10 or 2 < distinct > rows / 2
        else:
            is_numbered = column.min in (0, 1) and column.max - column.min == distinct - 1
            is_continuous = 10 < distinct > rows / 4 or (distinct > 30 and not is_numbered)
    else:
        is_continuous = distinct > 20 and distinct > rows / 2
    if is_continuous:
        raise InputError(
            "continuous_target",
            f"The target {quoted(column.name)} has {distinct:,} different values in "
            f"{counted(rows, 'row')}, so it looks continuous, not like classes. Group it into a "
            "few, or choose another target. If these are classes, list it in `categorical`.",
        )


def doubtful_labels(classes: Classes) -> list[str]:
    return [
        f"The label {quoted(spelling)} is treated as a class. If it means no value, upload the "
        "file with it in `missing`."
        for spelling in classes.spellings
        if key(spelling) in OFTEN_MISSING
    ]
