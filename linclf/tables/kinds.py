"""A column's kind, decided on all of its cells."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Ints, Mask, spread
from linclf.errors import InputError, counted, listed, quoted
from linclf.tables.casting import padded_rows, read_numbers
from linclf.tables.columns import Place, without_markers
from linclf.tables.dates import is_date
from linclf.tables.decimal_marks import AMBIGUOUS, are_choices, evident_mark, proven_mark
from linclf.tables.keys import exact_key, key, tidy
from linclf.tables.numbers import (
    QUALIFIED,
    UNREADABLE,
    WHOLE_DIGITS,
    is_number,
    is_percentage,
    marker_numbers,
    parse_number,
    without_unit,
)
from linclf.tables.profile import DecimalMark, Kind
from linclf.tables.spellings import find_slips
from linclf.tables.typed import FEW_VALUES, Column, number_column, word_column

_PROBED_VALUES, _GLANCED_VALUES = 300, 60
_STRAY_WORDS = 1_000
# So few distinct values may be codes, and more are measurements.
_FEW_CODES, _SPELLED_VALUES = 20, 4 * FEW_VALUES
_LETTERED = re.compile(r"\s*[0-9]+ ?([A-Z])\s*")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_WITH_UNIT = re.compile(r"\s*[-+]?[0-9][0-9.,]*\s?((?:[^\W\d]|°)[^\s\d]{0,11}[23]?)\s*")


@dataclass
class Cells:
    """A column of text, as its distinct values and each row's position among them."""

    name: str
    values: pa.Array
    codes: Ints
    missing: Collection[str]
    place_of: Place
    # The column's mark if the user has settled it, and the one for cells that settle none.
    declared_mark: DecimalMark | None = None
    file_mark: DecimalMark = "."
    # Whether a file that has types holds these cells as text.
    is_typed_text: bool = False

    def typed(self, kind: Kind | None = None) -> Column:
        """Of the declared `kind`, or else of the one that the cells show."""
        if kind == "number":
            return self._declared_numbers()
        warnings: list[str] = []
        if kind is None and self._may_be_numbers():
            decimal, numbers = self._numbers
            if not self._are_codes(numbers):
                if self._are_numbers(numbers):
                    return self._as_numbers(decimal, numbers)
                if 0 < 2 * self._counts[np.isinf(numbers)].sum() < self._counts.sum():
                    strays = self._name_strays(np.isinf(numbers))
                    warnings.append(f"{strays}, so it is not read as numbers.")
        elif kind is None and (column := self._measured_in_one_unit(warnings)):
            return column
        is_free = kind != "category" and (self._are_dates or self._is_prose)
        column = word_column(self.name, self.values, self.codes, self.missing, is_free)
        column.profile.kind = kind or self._kind(column)
        column.warnings += warnings
        return column

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def _probe(self) -> list[str]:
        return list(self.values[spread(len(self.values), _PROBED_VALUES)].to_pylist())

    def _may_be_numbers(self) -> bool:
        """A glance, which spares a column of words the full reading."""
        glance = self._probe[spread(len(self._probe), _GLANCED_VALUES)]
        parsed = np.array([parse_number(value, ".") for value in glance])
        return bool(0 < 3 * np.isfinite(parsed).sum() >= np.isinf(parsed).sum())

    @cached_property
    def _own_mark(self) -> DecimalMark | None:
        return self.declared_mark or proven_mark(self._probe) or evident_mark(self._marked_cells())

    def _marked_cells(self) -> list[str]:
        has_marks = pc.any(pc.match_substring_regex(self.values, "[.,]")).as_py()
        return list(self.values.to_pylist()) if has_marks else []

    @cached_property
    def _numbers(self) -> tuple[DecimalMark, Floats]:
        decimal = self._own_mark or self.file_mark

        def parse(text: str) -> float:
            is_missing = self.missing and key(text) in self.missing
            return np.nan if is_missing else parse_number(text, decimal)

        numbers = read_numbers(self.values, decimal, parse)
        return decimal, without_markers(numbers, marker_numbers(self.missing, decimal))

    def _are_codes(self, numbers: Floats) -> bool:
        """Whether reading them as numbers would lose what their spellings say."""
        present = np.isfinite(numbers)
        rows, recur = self._counts[present].sum(), 2 * present.sum() <= self._counts[present].sum()
        if len(padded := padded_rows(self.values, numbers)):
            count, widths = self._counts[padded].sum(), {len(x.strip()) for x in self._probe if x}
            # One odd cell makes no code, and a padded measurement does not recur.
            is_usual = (count > 1 or rows < 10) and (20 * count > rows or len(widths) == 1)
            is_whole = not (numbers[present] % 1).any()
            if (is_usual and (is_whole or recur)) or (
                is_whole and numbers[padded].max() >= WHOLE_DIGITS
            ):
                return True
        if self.is_typed_text and all(x.isdecimal() for x in self._probe if x):
            widths = {len(x) for x in self._probe if x}
            if len(self.values) <= _FEW_CODES or (len(widths) == 1 and min(widths) > 2):
                return True
        # Seats and flats: B is billions only beside M, a currency or a fraction.
        letters = [found[1] for x in self._probe if (found := _LETTERED.fullmatch(x))]
        if 2 * len(letters) > len(self._probe) and "B" in letters and "M" not in letters:
            return True
        if len(self.values) > _SPELLED_VALUES:
            return False
        if recur and len(self.values) <= _FEW_CODES:
            qualified = [bool(QUALIFIED.fullmatch(value)) for value in self._probe] & present
            if self._counts[qualified].sum() > 1:
                return True
        return (not self.declared_mark and are_choices(self._probe)) or (
            recur and self._are_versions()
        )

    def _are_versions(self) -> bool:
        """1.1 beside 1.10, both common. A column of prices would also hold 1.05 or 2.00."""
        spellings = Counter[str]()
        for value, count in zip(self._probe, self._counts.tolist(), strict=True):
            if re.fullmatch(r"\s*[0-9]+\.[0-9]+\s*", value):
                spellings[exact_key(value)] += count
        if len(set(map(key, spellings))) == len(spellings):
            return False
        return not find_slips(spellings) and not any(".0" in value for value in spellings)

    def _are_numbers(self, numbers: Floats) -> bool:
        is_value, is_stray = np.isfinite(numbers), np.isinf(numbers)
        is_few = is_value.sum() <= _FEW_CODES
        good, stray = self._counts[is_value].sum(), self._counts[is_stray].sum()
        if is_few and self._counts[self._nones_in(numbers)].sum() >= max(10, good / 4):
            # As an answer beside 1, 2 and 3, a frequent None is a value of its own.
            return False
        if not stray:
            return bool(good)
        if is_few:
            # Among a few codes, a word that recurs is one more code, as in 0, 1, 2, 3+.
            return bool(stray <= good / 100 or (stray == 1 and good >= 3))
        return bool(stray <= good / 10 or is_stray.sum() <= 5)

    def _nones_in(self, numbers: Floats) -> Ints:
        gaps = np.flatnonzero(np.isnan(numbers))[:FEW_VALUES]
        spelled = (key(value) for value in self.values.take(gaps).to_pylist())
        return gaps[[word == "none" and word not in self.missing for word in spelled]]

    def _units(self) -> Counter[str]:
        return Counter(found[1] for value in self._probe if (found := _WITH_UNIT.fullmatch(value)))

    def _without(self, unit: str) -> Cells:
        stripped = [without_unit(value, unit) for value in self.values.to_pylist()]
        return replace(self, values=pa.array(stripped, pa.string()))

    def _measured_in_one_unit(self, warnings: list[str]) -> Column | None:
        units = self._units()
        if len(self.values) <= _FEW_CODES or units.total() < 0.8 * len(self._probe):
            return None
        unit, count = units.most_common(1)[0]
        if count >= 0.9 * units.total():
            column = self._without(unit).typed()
            column.profile.unit = unit
            return column if column.profile.kind == "number" else None
        if len(units) <= 5 and max(map(len, units)) > 1:
            warnings.append(
                f"Column {quoted(self.name)} holds numbers in several units, {listed(units)}, so "
                "it is not read as numbers. Convert them to one unit."
            )
        return None

    def _declared_numbers(self) -> Column:
        unit = (
            ""
            if self._may_be_numbers()
            else max(units := self._units(), key=units.__getitem__, default="")
        )
        cells = self._without(unit) if unit else self
        if not np.isfinite(cells._numbers[1]).any():
            detail = f"Column {quoted(self.name)} holds no number. Remove it from `kind`."
            raise InputError("invalid_kind", detail)
        column = cells._as_numbers(*cells._numbers)
        column.profile.unit = unit or column.profile.unit
        return column

    def _as_numbers(self, decimal: DecimalMark, numbers: Floats) -> Column:
        is_stray = numbers == UNREADABLE
        numbers, unit = self._in_one_scale(np.where(is_stray, np.nan, numbers))
        spellings: dict[float, str] = {}
        merged = {}
        if len(self.values) <= _SPELLED_VALUES:
            for at in np.argsort(-self._counts, kind="stable"):
                text = tidy(self._probe[at])
                usual = spellings.setdefault(float(numbers[at]), text)
                if exact_key(usual) != exact_key(text):
                    merged[text] = usual
        column = number_column(self.name, numbers[self.codes], decimal, spellings)
        column.profile.unit, column.profile.merged = unit, merged
        if not self._own_mark:
            doubtful = (x for x in self._probe if AMBIGUOUS.fullmatch(x) and is_number(x))
            column.ambiguous_cell = next(doubtful, None)
        if is_stray.any():
            words = self.values.filter(is_stray)[:_STRAY_WORDS].to_pylist()
            column.profile.stray_words = [tidy(word) for word in words]
            column.warnings.append(f"{self._name_strays(is_stray)}. Such cells count as missing.")
        return column

    def _in_one_scale(self, numbers: Floats) -> tuple[Floats, str | None]:
        """5% is 0.05, but among numbers such as 40 and 75 it is 5."""
        if not pc.any(pc.match_substring_regex(self.values, "[%％]")).as_py():
            return numbers, None
        has_sign = np.array(list(map(is_percentage, self.values.to_pylist())))
        bare = np.abs(numbers[~has_sign & (np.abs(numbers) > 0)])
        if len(bare) and np.median(bare) > 1.5:
            return np.where(has_sign, (100 * numbers).round(10), numbers), None
        return numbers, "%"

    def _name_strays(self, is_stray: Mask) -> str:
        rows = np.flatnonzero(is_stray[self.codes])
        word = self.values[int(self.codes[rows[0]])].as_py()
        more = f" and {counted(len(rows) - 1, 'more cell')} like it" if len(rows) > 1 else ""
        return (
            f"Column {quoted(self.name)} has {quoted(word)} among numbers on "
            f"{self.place_of(int(rows[0]))}{more}"
        )

    @cached_property
    def _are_dates(self) -> bool:
        glance = self._probe[spread(len(self._probe), _GLANCED_VALUES)]
        filled = [value for value in glance if any(map(str.isdigit, value[:30]))]
        dates = sum(map(is_date, filled))
        # A few times of day are slots, and so categories.
        are_slots = len(self.values) <= 25 and all(len(x) <= 8 and ":" in x for x in filled)
        return bool(
            dates and not are_slots and dates >= 0.8 * len(filled) and 2 * dates >= len(glance)
        )

    @cached_property
    def _is_prose(self) -> bool:
        # In a script without spaces, a word has about two characters.
        words = sum(x.count(" ") + 1 + len(_UNSPACED.findall(x[:100])) // 2 for x in self._probe)
        return words > (6 if len(self.values) <= FEW_VALUES else 4) * len(self._probe)

    def _kind(self, column: Column) -> Kind:
        distinct, present = column.profile.distinct, len(self.codes) - column.profile.missing
        if self._are_dates:
            return "date"
        if distinct > 20 and (2 * distinct > present or self._is_prose):
            return "text"
        return "text" if distinct == present >= 8 else "category"
