"""Why a column would not help a model, or would mislead it."""

import re

import numpy as np

from linclf.arrays import Floats
from linclf.tables.kinds import Column
from linclf.tables.profile import ColumnProfile

_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|guid|key|nr|no|num|number|code|serial|phone)\.?"
    r"|(?:id|unnamed)[\W_].*|index|idx|row|rowid|rownames|#|.*(?:编号|編號|序号|序號|番号))"
    r"|.*[a-z](?:ID|Id|No|Number|Key)|(?i:.*nummer|.{3,}(?<![ao])(?<!ac|ip|al|ol|qu|lu|um)id)"
)
# Such a name outweighs a shape that looks like a code, a count of rows or a date.
_MEASURE_NAME = re.compile(
    r"(?i)(?:.*[\W_])?(?:age|amount|balance|budget|cost|count|income|population|price|profit|"
    r"revenue|salary|sales|score|size|total|turnover|value|volume)s?(?:[\W_]+to.date)?"
)
_TIME_NAME = re.compile(
    r"(?i)(?:.*[\W_])?(?:date|timestamp|datum)(?:[\W_].*)?|.*_(?:at|on)"
    r"|created|updated|modified|joined|signup|registered|born|dob|birthday"
)
# Spreadsheet days from 1954 to 2064, YYYYMMDD, and Unix seconds and milliseconds.
_TIME_RANGES = ((2e4, 6e4), (1.9e7, 2.1e7), (3e8, 3e9), (3e11, 3e12))


def reason_to_leave_out(column: Column, position: int, has_header: bool) -> str | None:
    profile, rows = column.profile, len(column.data)
    if profile.distinct == 0:
        return "empty"
    # Where a tick is either there or not, its absence is the other value.
    if profile.distinct == 1 and not profile.is_tick:
        return "constant"
    if profile.kind == "date":
        return "date"
    has_id_name = has_header and bool(_ID_NAME.fullmatch(profile.name[-100:]))
    unique_share = profile.distinct / (rows - profile.missing)
    if profile.kind == "number":
        if _MEASURE_NAME.fullmatch(profile.name[-100:]):
            return None
        is_unnamed_first = position == 0 and not has_header
        return _number_reason(profile, column.data.to_numpy(), has_id_name, is_unnamed_first)
    if profile.kind == "text":
        has_spaces = any(" " in entry.value for entry in profile.values)
        return "identifier" if unique_share > 0.9 and not has_spaces else "free text"
    return "identifier" if has_id_name and unique_share == 1 and rows > 3 else None


def _number_reason(
    profile: ColumnProfile, values: Floats, has_id_name: bool, is_unnamed_first: bool
) -> str | None:
    assert profile.min is not None and profile.max is not None
    low, high, present = profile.min, profile.max, len(values) - profile.missing
    if _TIME_NAME.fullmatch(profile.name[-100:]) and any(
        start <= low and high <= end for start, end in _TIME_RANGES
    ):
        return "date"
    unique_share = profile.distinct / present
    if unique_share < 0.5 or (values - np.floor(values) > 0).any():
        return None
    is_unbroken = unique_share == 1 and high - low == present - 1
    if is_unbroken and (present >= 20 or (present > 3 and has_id_name)):
        return "row number"
    if has_id_name and (unique_share >= 0.9 or present >= 50) and present > 3:
        return "identifier"
    if present < 30:
        return None
    # Rows were taken out of a numbered file, or an account number has no telling name.
    is_sparse_count = unique_share == 1 and high - low < 2 * present and (np.diff(values) > 0).all()
    is_long_code = unique_share == 1 and low >= 1e7 and len(str(int(low))) == len(str(int(high)))
    is_leading_code = is_unnamed_first and unique_share >= 0.9 and np.nanmedian(values) >= 1e5
    return "identifier" if is_sparse_count or is_long_code or is_leading_code else None
