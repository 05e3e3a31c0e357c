"""Why a column would not help a model, or would mislead it.

A shape that a measurement can have too only makes a column a suspect, and the target decides.
"""

import re

import numpy as np

from linclf.arrays import Floats
from linclf.tables.profile import ColumnProfile
from linclf.tables.typed import Column

_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid)|(?:id|unnamed)[\W_].*|#)|.*[a-z](?:ID|Id)|.*[编編序][号號]"
)
_ENTITY_NAME = re.compile(
    r"(?i)(?:patient|subject|customer|user|person|account)[\W_]?(?:n[or]|nbr|number)?"
)
_CODE_NAME = re.compile(r"(?i).*(?:...id|no|nr|num|number|nummer|code|key|phone|号|號)\.?")


def names_an_entity(name: str) -> bool:
    """Whether a column whose values repeat may say whose rows they are."""
    return bool(_ID_NAME.fullmatch(name[-100:]) or _ENTITY_NAME.fullmatch(name[-100:]))


def judge(column: Column, is_unnamed_first: bool, share: float = 1) -> None:
    """Fills in `left_out_because` or `suspected`. The column is that `share` of its rows."""
    profile, present = column.profile, len(column.data) - column.profile.missing
    has_id_name = bool(_ID_NAME.fullmatch(profile.name[-100:]))
    if profile.distinct == 0:
        profile.left_out_because = "empty"
    # Where a checkbox is either ticked or not, its absence is the other value.
    elif profile.distinct == 1 and not profile.is_checkbox:
        profile.left_out_because = "constant"
    elif profile.kind == "date":
        profile.suspected = None if profile.declared else "date"
    elif profile.kind == "text":
        _judge_text(profile, present, has_id_name)
    elif profile.declared or present <= 3:
        return
    elif profile.kind == "number":
        _judge_numbers(profile, column.data.to_numpy(), has_id_name, is_unnamed_first, share)
    elif has_id_name and profile.distinct == present:
        profile.left_out_because = "identifier"


def _judge_text(profile: ColumnProfile, present: int, has_id_name: bool) -> None:
    if profile.declared:
        return
    cells = [entry.value for entry in profile.values]
    are_codes = (
        all(cell.isascii() and " " not in cell for cell in cells)
        and profile.distinct > 0.9 * present
    )
    # Numbered codes predict too, in a file that is sorted by class.
    if are_codes and (has_id_name or all(any(map(str.isdigit, cell)) for cell in cells)):
        profile.left_out_because = "identifier"
    else:
        profile.suspected = "identifier" if are_codes else "free text"


def _judge_numbers(
    profile: ColumnProfile, values: Floats, has_id_name: bool, is_unnamed_first: bool, share: float
) -> None:
    assert profile.min is not None and profile.max is not None
    low, high, present = profile.min, profile.max, len(values) - profile.missing
    unique_share = profile.distinct / present
    if unique_share < 0.5 or (values - np.floor(values) > 0).any():
        return
    is_unbroken = unique_share == 1 and high - low == present - 1
    if has_id_name and (unique_share >= 0.9 or present >= 50):
        profile.left_out_because = "row number" if is_unbroken else "identifier"
    elif present < 20 or unique_share < 0.9:
        return
    # Rows may have been taken out of a numbered file.
    elif (high - low) * share < 2 * present and (np.diff(values) > 0).all():
        # A file sorted by class makes its row numbers predict. Only years or doses run so too.
        if low > 1 and high < 3_000:
            profile.suspected = "row number"
        else:
            profile.left_out_because = "row number"
    elif is_unbroken:
        profile.suspected = "row number"
    else:
        digits = len(str(int(low))) if len(str(int(low))) == len(str(int(high))) else 0
        is_named = digits >= 4 and _CODE_NAME.fullmatch(profile.name[-100:])
        if (is_unnamed_first and np.nanmedian(values) >= 1e5) or (
            unique_share == 1 and (digits >= 8 or is_named)
        ):
            profile.suspected = "identifier"
