"""A column as it is stored, with its statistics."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats, Ints
from linclf.tables.keys import ALWAYS_MISSING, exact_key, loosened, spell_number, tidy
from linclf.tables.profile import ColumnProfile, DecimalMark, ValueCount
from linclf.tables.spellings import find_slips

# A number column with no more values than this keeps their spellings, for use as labels.
FEW_VALUES = 50
_MERGED_VALUES, _MERGED_FREE_VALUES, _NAMED_MERGES = 200_000, 500, 100


@dataclass
class Column:
    """float64 with NaN for numbers, else a dictionary array with nulls."""

    data: pa.Array
    profile: ColumnProfile
    warnings: list[str] = field(default_factory=list)
    # A cell such as 1,234, if nothing in the column says what its mark means.
    ambiguous_cell: str | None = None


def number_column(
    name: str, values: Floats, decimal: DecimalMark, spellings: dict[float, str] | None = None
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
        profile.values = commonest(pa.array(names, pa.string()), counts)
    return Column(pa.array(values), profile)


def word_column(
    name: str, values: pa.Array, codes: Ints, missing: Collection[str], is_free: bool
) -> Column:
    """`is_free` for dates and prose, in which no spelling is a slip of another."""
    absent = ALWAYS_MISSING.union(missing)
    merged: dict[str, str] = {}
    if len(values) > (_MERGED_FREE_VALUES if is_free else _MERGED_VALUES):
        # Too many to be categories. An input still compares them by key.
        trimmed = pc.utf8_trim_whitespace(values)
        is_kept = pc.invert(pc.is_in(pc.utf8_lower(trimmed), pa.array(absent)))
        kept = is_kept.to_numpy(zero_copy_only=False)
        values = trimmed.filter(is_kept)
        recode = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
    else:
        counts = np.bincount(codes, minlength=len(values))
        values, recode, merged = _merged(values.to_pylist(), counts, absent)
    codes = recode[codes]
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    profile = ColumnProfile(
        name=name,
        kind="category",
        missing=len(codes) - int(counts.sum()),
        distinct=len(values),
        values=commonest(values, counts),
        merged=dict(islice(merged.items(), _NAMED_MERGES)),
    )
    return Column(pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values), profile)


def _merged(
    texts: list[str], counts: Ints, absent: Collection[str]
) -> tuple[pa.Array, Ints, dict[str, str]]:
    """Each value in its commonest spelling, where each text went, and the slips among them."""
    keys = {at: exact_key(texts[at]) for at in np.argsort(-counts, kind="stable").tolist()}
    keys = {at: key for at, key in keys.items() if loosened(key) not in absent}
    rows, shown = Counter[str](), dict[str, str]()
    for at, key in keys.items():
        rows[key] += int(counts[at])
        shown.setdefault(key, texts[at])
    slips = find_slips(rows)
    positions = {key: at for at, key in enumerate(key for key in shown if key not in slips)}
    recode = np.full(len(texts), -1, np.int32)
    recode[list(keys)] = [positions[slips.get(key, key)] for key in keys.values()]
    spellings = pa.array([tidy(shown[key]) for key in positions], pa.string())
    named = {tidy(shown[slip])[:200]: tidy(shown[usual])[:200] for slip, usual in slips.items()}
    return spellings, recode, named


def commonest(values: pa.Array, counts: Ints) -> list[ValueCount]:
    order = np.argsort(-counts, kind="stable")[: FEW_VALUES if len(counts) <= FEW_VALUES else 10]
    return [
        ValueCount(value=value[:200], count=count)
        for value, count in zip(values.take(order).to_pylist(), counts[order].tolist(), strict=True)
    ]
