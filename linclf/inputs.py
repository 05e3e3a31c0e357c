"""Finds a model's features in rows, named columns or a DataFrame."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from linclf.encoder import Encoded, Encoder, in_request, picker
from linclf.errors import InputError, closest, counted, listed, quoted
from linclf.tables.columns import Place, from_series
from linclf.tables.keys import key


def locate(wanted: Sequence[str], available: Sequence[object], where: str) -> list[int]:
    """Each wanted name's position among those available, whatever their letter case."""
    exact = {name: at for at, name in enumerate(available)}
    by_key: dict[str, list[int]] = {}
    for at, name in enumerate(available):
        by_key.setdefault(key(name), []).append(at)
    if absent := [name for name in wanted if key(name) not in by_key]:
        used = set(map(key, wanted))
        spare = [str(available[at]) for name, (at, *_) in by_key.items() if name not in used]
        near = closest(absent[0], spare)
        raise InputError(
            "missing_feature",
            f"{where} lacks {listed(absent)}{f', but has {quoted(near)}' if near else ''}. Add "
            f"{'it' if len(absent) == 1 else 'them'}. A feature's null or empty cell is filled "
            "in as in training.",
        )
    for name in wanted:
        if len(by_key[key(name)]) > 1 and list(available).count(name) != 1:
            raise InputError("duplicate_feature", f"{where} has {quoted(name)} twice. Keep one.")
    return [exact.get(name, by_key[key(name)][0]) for name in wanted]


def in_order_of(
    names: Sequence[str], rows: Sequence[Any], place: Place = in_request
) -> Sequence[Sequence[Any]]:
    """Rows given by name or by position, all by position."""
    if not rows:
        raise InputError("no_rows", "`rows` is empty. Send at least one row.")
    kinds = set(map(type, rows))
    if kinds == {list} and set(map(len, rows)) == {len(names)}:
        return rows
    if kinds == {dict}:
        try:
            return list(map(picker(names), rows))
        except KeyError:
            pass
    ordered, pickers = [], {}
    for at, row in enumerate(rows):
        if isinstance(row, dict):
            if (keys := tuple(row)) not in pickers:
                pickers[keys] = picker([keys[i] for i in locate(names, keys, place(at))])
            row = pickers[keys](row)
        elif not isinstance(row, list | tuple):
            raise InputError(
                "invalid_row",
                f"{place(at)} is a single value. Send each row as a list or an object, as "
                'in {"rows": [[1, 2]]}.',
            )
        elif len(row) != len(names):
            raise InputError(
                "wrong_width",
                f"{place(at)} has {counted(len(row), 'value')}, but the model takes "
                f"{len(names):,}: {listed(names)}.",
            )
        ordered.append(row)
    return ordered


def encode(encoder: Encoder, data: Any) -> Encoded:
    """A DataFrame by column name, an array, a list of rows, or one row by name."""
    if isinstance(data, str | os.PathLike):
        raise InputError("invalid_row", "Give rows, not a path: `linclf.read_table` reads a file.")
    if not hasattr(data, "columns"):
        rows = data if isinstance(data, list) else np.atleast_1d(np.asarray(data, object)).tolist()
        return encoder.from_rows(in_order_of(encoder.names, rows))
    if not len(data):
        raise InputError("no_rows", "The table is empty. Send at least one row.")
    positions = locate(encoder.names, list(data.columns), "The table")
    columns = [from_series(data.iloc[:, at]) for at in positions]
    return encoder.from_columns(columns, lambda row: f"Row {row}")
