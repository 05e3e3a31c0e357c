"""Lists, dicts, arrays and DataFrames as request bodies."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from linclf.errors import InputError

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATETIME


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    # pandas has its own words for no value, and this module does not import it.
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def to_json(value: Any) -> bytes:
    """NaN goes out as null, which the server fills in."""
    return orjson.dumps(value, default=_plain, option=_OPTIONS)


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "iloc")


def as_rows(data: Any) -> Sequence[Any]:
    """Anything that can be sliced into rows. One row alone becomes a list of one."""
    if isinstance(data, str | os.PathLike):
        raise InputError("invalid_row", "Give rows, not a path. `predict_csv` scores a file.")
    if hasattr(data, "to_dict"):
        data = data.to_dict("records") if is_frame(data) else data.to_dict()
    if isinstance(data, Mapping):
        columns = list(data.values())
        if columns and all(hasattr(c, "__len__") and not isinstance(c, str) for c in columns):
            return [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
        return [data]
    rows: Sequence[Any] = data if hasattr(data, "shape") else list(data)
    is_flat = len(rows) and (isinstance(rows[0], str) or not hasattr(rows[0], "__len__"))
    return [rows] if is_flat else rows


def in_feature_order(frame: Any, features: list[str]) -> Any:
    """Only the model's columns, by position, if the frame names each exactly once."""
    names = [str(name) for name in frame.columns]
    positions = {name: at for at, name in enumerate(names)}
    if len(positions) < len(names) or not positions.keys() >= set(features):
        return as_rows(frame)
    chosen = frame.iloc[:, [positions[name] for name in features]]
    is_floats = all(str(dtype) == "float64" for dtype in chosen.dtypes)
    return chosen.to_numpy().copy(order="C") if is_floats else chosen.to_numpy(dtype=object)


def refuse_infinity(rows: Sequence[Any], body: bytes) -> None:
    """orjson writes infinity as null too, and it must not be filled in as if it were missing."""
    if b"null" not in body:
        return
    for at, row in enumerate(rows):
        for value in row.values() if isinstance(row, Mapping) else row:
            if hasattr(value, "is_integer") and abs(value) == float("inf"):
                raise InputError(
                    "not_a_number", f"rows[{at}] holds infinity. Send a finite number."
                )


def renumbered(detail: str, offset: int) -> str:
    """A batch's error, with its row counted from the start of the caller's data."""
    return re.sub(r"^rows\[(\d+)\]", lambda match: f"rows[{int(match[1]) + offset}]", detail)
