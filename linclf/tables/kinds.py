"""A column's kind, decided on all of its cells."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Ints, spread
from linclf.errors import counted, quoted
from linclf.tables.casting import Numbers, has_codes, read_numbers
from linclf.tables.keys import ALWAYS_MISSING, key, spell_number, tidy
from linclf.tables.numbers import decimal_shown_by, is_date, parse_number
from linclf.tables.profile import ColumnProfile, Decimal, Kind, ValueCount

# A number column with no more values than this keeps their spellings, for use as labels.
FEW_VALUES = 50
_PROBED_VALUES, _GLANCED_VALUES = 300, 60
_MERGED_VALUES = 200_000
_STRAY_WORDS = 1_000


@dataclass
class Column:
    """float64 with NaN for a number column, else a dictionary array with nulls."""

    data: pa.Array
    profile: ColumnProfile
    warnings: list[str] = field(default_factory=list)


def number_column(
    name: str, values: Floats, decimal: Decimal, spellings: dict[float, str] | None = None
) -> Column:
    ordered = np.sort(values)
    present = ordered[: np.searchsorted(ordered, np.nan)]
    distinct = int(np.count_nonzero(present[1:] != present[:-1])) + bool(len(present))
    profile = ColumnProfile(
        name=name,
        kind="number",
        missing=len(values) - len(present),
        distinct=distinct,
        decimal=decimal,
    )
    if distinct:
        profile.min, profile.max = float(present[0]), float(present[-1])
        profile.mean, profile.std = float(present.mean()), float(present.std())
    if distinct <= FEW_VALUES:
        numbers, counts = np.unique(present, return_counts=True)
        names = [(spellings or {}).get(x, spell_number(x)) for x in numbers.tolist()]
        profile.values = _commonest(pa.array(names, pa.string()), counts)
    return Column(pa.array(values), profile)


@dataclass
class Cells:
    """A column of text, as its distinct values and each row's position among them."""

    name: str
    values: pa.Array
    codes: Ints
    missing: Collection[str]
    place_of: Callable[[int], str]

    def __post_init__(self) -> None:
        self._counts = np.bincount(self.codes, minlength=len(self.values))
        self._probe: list[str] = self.values[spread(len(self.values), _PROBED_VALUES)].to_pylist()

    def typed(self, decimal: Decimal, may_change_decimal: bool) -> Column:
        warnings = []
        # A glance spares a column of words the full reading, which is what decides.
        glance = self._probe[spread(len(self._probe), _GLANCED_VALUES)]
        parsed = [parse_number(value, ".") for value in glance]
        numeric = [x for x, n in zip(glance, parsed, strict=True) if n is not None and n == n]
        if numeric and 3 * len(numeric) >= parsed.count(None):
            if may_change_decimal:
                decimal = decimal_shown_by(numeric) or decimal
            numbers = read_numbers(self.values, decimal, self.missing)
            if may_change_decimal and numbers.decimal_shown not in (None, decimal):
                decimal = decimal_shown_by(self.values.to_pylist()) or decimal
                numbers = read_numbers(self.values, decimal, self.missing)
            if not has_codes(self.values, numbers.values):
                if self._is_numbers(numbers):
                    return self._as_numbers(numbers, decimal)
                if 0 < 2 * self._counts[numbers.strays].sum() < self._counts.sum():
                    warnings.append(f"{self._name_strays(numbers)}, so it is not read as numbers.")
        column = self._as_words()
        column.warnings += warnings
        return column

    def _is_numbers(self, numbers: Numbers) -> bool:
        is_value = ~np.isnan(numbers.values)
        values, words = int(is_value.sum()), int(numbers.strays.sum())
        good, stray = self._counts[is_value].sum(), self._counts[numbers.strays].sum()
        if values <= 20 and self._counts[self._nones_in(numbers)].sum() >= max(10, good / 4):
            # As an answer beside 1, 2 and 3, a frequent None is a value of its own.
            return False
        if not stray:
            return bool(good)
        if values <= 20:
            # Among a few codes, a word that recurs is one more code, as in 0, 1, 2, 3+.
            return bool(stray <= good / 100 or (stray == 1 and good >= 3))
        return bool(stray <= good / 10 or words <= 5)

    def _nones_in(self, numbers: Numbers) -> Ints:
        gaps = np.flatnonzero(np.isnan(numbers.values))[:FEW_VALUES]
        spelled = (key(value) for value in self.values.take(gaps).to_pylist())
        return gaps[[word == "none" and word not in self.missing for word in spelled]]

    def _as_numbers(self, numbers: Numbers, decimal: Decimal) -> Column:
        spellings = {}
        if len(self.values) <= 4 * FEW_VALUES:
            texts = self.values.to_pylist()
            for at in np.argsort(self._counts, kind="stable"):
                spellings[float(numbers.values[at])] = tidy(texts[at])
        column = number_column(self.name, numbers.values[self.codes], decimal, spellings)
        if numbers.strays.any():
            words = self.values.filter(numbers.strays)[:_STRAY_WORDS].to_pylist()
            column.profile.stray_words = [tidy(word) for word in words]
            column.warnings.append(f"{self._name_strays(numbers)}. Such cells count as missing.")
        return column

    def _name_strays(self, numbers: Numbers) -> str:
        rows = np.flatnonzero(numbers.strays[self.codes])
        word = self.values[int(self.codes[rows[0]])].as_py()
        more = f" and {counted(len(rows) - 1, 'more cell')} like it" if len(rows) > 1 else ""
        return (
            f"Column {quoted(self.name)} has {quoted(word)} among numbers on "
            f"{self.place_of(int(rows[0]))}{more}"
        )

    def _as_words(self) -> Column:
        values, recode = self._merged()
        codes = recode[self.codes]
        counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        profile = ColumnProfile(
            name=self.name,
            kind=self._kind(len(values), int(counts.sum()), counts),
            missing=len(codes) - int(counts.sum()),
            distinct=len(values),
            values=_commonest(values, counts),
        )
        data = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
        return Column(data, profile)

    def _merged(self) -> tuple[pa.Array, Ints]:
        """One value for each key, in its commonest spelling, and where each old value went."""
        absent = ALWAYS_MISSING.union(self.missing)
        if len(self.values) > _MERGED_VALUES:
            # Too many to be categories. Features still compare them by key.
            trimmed = pc.utf8_trim_whitespace(self.values)
            is_kept = pc.invert(pc.is_in(pc.utf8_lower(trimmed), pa.array(absent)))
            kept = is_kept.to_numpy(zero_copy_only=False)
            return trimmed.filter(is_kept), np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        texts, recode = self.values.to_pylist(), np.full(len(self.values), -1, np.int32)
        positions: dict[str, int] = {}
        spellings: list[str] = []
        for at in np.argsort(-self._counts, kind="stable").tolist():
            if (value := key(texts[at])) not in absent:
                recode[at] = positions.setdefault(value, len(positions))
                if len(positions) > len(spellings):
                    spellings.append(tidy(texts[at]))
        return pa.array(spellings, pa.string()), recode

    def _kind(self, distinct: int, present: int, counts: Ints) -> Kind:
        filled = [value for value in self._probe if any(map(str.isdigit, value[:30]))]
        dates = sum(map(is_date, filled))
        # A few times of day recur in new rows, as dates do not.
        are_slots = distinct <= 24 and all(len(value) <= 8 and ":" in value for value in filled)
        if dates and not are_slots and dates >= 0.8 * len(filled) and 2 * dates >= len(self._probe):
            return "date"
        seen_once = int(np.count_nonzero(counts == 1))
        is_prose = sum(value.count(" ") for value in self._probe) > 5 * len(self._probe)
        if distinct > 20 and (2 * distinct > present or (is_prose and 10 * seen_once > present)):
            return "text"
        return "text" if distinct == present >= 8 else "category"


def _commonest(values: pa.Array, counts: Ints) -> list[ValueCount]:
    order = np.argsort(-counts, kind="stable")[: FEW_VALUES if len(counts) <= FEW_VALUES else 10]
    return [
        ValueCount(value=value[:200], count=count)
        for value, count in zip(values.take(order).to_pylist(), counts[order].tolist(), strict=True)
    ]
