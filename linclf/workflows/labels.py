"""The target column as classes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linclf.arrays import Ints
from linclf.documents import Label
from linclf.errors import InputError, LimitError, counted, listed, quoted
from linclf.limits import Limits
from linclf.tables.columns import Coded
from linclf.tables.keys import ALWAYS_MISSING, exact_key, key, plain_number
from linclf.tables.numbers import PLAIN, parse_number
from linclf.tables.profile import ColumnProfile, DecimalMark
from linclf.tables.spellings import Vocabulary

NO_LABEL, OTHER_LABEL = -1, -2


@dataclass(frozen=True)
class Classes:
    labels: list[Label]
    spellings: list[str]
    read_as: DecimalMark | None  # the decimal mark, if the column was read as numbers
    near_others: list[str] = field(default_factory=list)  # left out, but spelled much like one

    def positions(self, cells: Coded, missing: Sequence[str] = ()) -> Ints:
        """Each row's class, `NO_LABEL` or `OTHER_LABEL`."""
        known = Vocabulary([*self.spellings, *self.near_others])
        absent = ALWAYS_MISSING.union(map(key, missing))
        # A label such as 5% arrives as its number from a column that was read as numbers.
        by_number = {self._number(spelling): at for at, spelling in enumerate(self.spellings)}

        def position(value: object) -> int:
            if key(value) in absent:
                return NO_LABEL
            if (number := self._number(value)) is not None and math.isnan(number):
                return NO_LABEL
            at = by_number.get(number) if number is not None else None
            at = known.find(value) if at is None else at
            return OTHER_LABEL if at is None or at >= len(self.spellings) else at

        return np.array(list(map(position, cells.values)), np.int32)[cells.codes]

    def _number(self, value: object) -> float | None:
        if not self.read_as:
            return None
        number = value if isinstance(value, float) else parse_number(str(value), self.read_as)
        return None if math.isinf(number) else number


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
    values = sorted(value for value in cells.values if exact_key(value))
    spelled = {value: value if isinstance(value, str) else exact_key(value) for value in values}
    if column.decimal:
        as_written = {parse_number(x.value, column.decimal): x.value for x in column.values}
        spelled = {value: as_written.get(value, text) for value, text in spelled.items()}
    chosen = values if wanted is None else _chosen(column, spelled, wanted)
    if len(chosen) < 2:
        found = f"only one class, {quoted(spelled[chosen[0]])}" if chosen else "no labels"
        raise InputError(
            "one_class", f"The target {quoted(column.name)} has {found}. It needs two or more."
        )
    numbers = {value: x for value in chosen if (x := _as_number(spelled[value], value)) is not None}
    are_numbers = len(set(numbers.values())) == len(chosen)
    if are_numbers and wanted is None:
        chosen.sort(key=numbers.__getitem__)
    spellings = [spelled[value] for value in chosen]
    labels: list[Label] = [numbers[value] for value in chosen] if are_numbers else [*spellings]
    keys = set(map(key, spellings))
    near = [text for text in spelled.values() if key(text) in keys and text not in spellings]
    return Classes(labels, spellings, column.decimal, near)


def _as_number(spelling: str, value: object) -> int | float | None:
    number = plain_number(spelling)
    is_measured = isinstance(value, float) and re.fullmatch(PLAIN, spelling.replace(",", "."))
    if isinstance(value, float) and is_measured and number != value:
        return value
    # Among words, 1.10 is spelled so on purpose.
    is_padded = not is_measured and "." in spelling and exact_key(spelling).endswith("0")
    return None if is_padded and "." in exact_key(spelling) else number


def _chosen(
    column: ColumnProfile, spelled: dict[object, str], wanted: Sequence[object]
) -> list[Any]:
    values = list(spelled)
    by_spelling, by_value = Vocabulary(list(spelled.values())), Vocabulary(values)
    positions = []
    for label in wanted:
        at = by_spelling.find(label)
        if (at := by_value.find(label) if at is None else at) is None:
            raise InputError(
                "unknown_label",
                f"No row has the label {quoted(label)}. The target {quoted(column.name)} holds "
                f"{listed(spelled.values())}.",
            )
        positions.append(at)
    if len(set(positions)) < len(positions):
        raise InputError("invalid_classes", "`classes` names a label twice. Keep one.")
    return [values[at] for at in positions]


def _refuse_continuous(column: ColumnProfile, cells: Coded) -> None:
    rows, distinct = len(cells) - column.missing, column.distinct
    if column.decimal and column.min is not None and column.max is not None:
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
