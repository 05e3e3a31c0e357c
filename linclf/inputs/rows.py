"""Rows by name or by position, put in the order of a model's inputs."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from linclf.errors import InputError, counted, listed
from linclf.tables.columns import Place, in_request
from linclf.tables.names import locate


def picker(positions: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """`itemgetter`, but always giving a tuple."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return lambda row: tuple(row[at] for at in positions)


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
