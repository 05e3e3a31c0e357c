"""Two columns of a table, coloured by a third."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from linclf.arrays import Floats, Ints
from linclf.plots.canvas import draw_points, name_ticks, short
from linclf.tables.columns import Coded, as_coded
from linclf.tables.keys import key
from linclf.tables.table import Table

_GROUPS = 12


def draw_scatter(axes: Axes, table: Table, title: str, x: str, y: str, by: str | None) -> None:
    """Draws every row that it is given, so pass `Table.sampled` for a large table."""
    rows, total = len(table.data), table.all_rows
    xs, ys = _positions(axes, "x", table, x), _positions(axes, "y", table, y)
    if by is None:
        draw_points(axes, xs, ys, np.zeros(rows, int), [], "")
    elif isinstance(cells := table.column(by), Coded) or len(np.unique(cells)) <= _GROUPS:
        draw_points(axes, xs, ys, *_groups(as_coded(cells)), by)
    else:
        points = axes.scatter(xs, ys, c=cells, s=11, cmap="viridis")
        axes.figure.colorbar(points, ax=axes, label=short(by, 50))
    sampled = f" ({rows:,} of {total:,} rows)" if rows < total else ""
    axes.set(xlabel=short(x, 60), ylabel=short(y, 50), title=short(title, 40) + sampled)
    axes.grid()


def _positions(axes: Axes, side: Literal["x", "y"], table: Table, name: str) -> Floats:
    cells = table.column(name)
    if not isinstance(cells, Coded):
        return cells
    groups, names = _groups(cells)
    name_ticks(axes, side, names)
    return groups + np.random.default_rng(ord(side)).uniform(-0.3, 0.3, len(groups))


def _groups(cells: Coded) -> tuple[Ints, list[str]]:
    """The commonest values in sorted order, and the rest as one group."""
    codes, counts = np.unique(cells.codes, return_counts=True)
    kept = codes[np.argsort(-counts, kind="stable")[:_GROUPS]].tolist()
    values = {code: cells.values[code] for code in kept}
    names = {code: x if isinstance(x, str) else key(x) or "(missing)" for code, x in values.items()}
    is_text = any(isinstance(value, str) for value in values.values())
    kept.sort(key=lambda code: key(names[code]) if is_text else code)
    groups = np.full(len(cells), len(kept))
    for at, code in enumerate(kept):
        groups[cells.codes == code] = at
    return groups, [names[code] for code in kept] + ["(other)"] * (len(codes) > len(kept))
