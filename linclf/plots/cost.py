"""Cost curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from linclf.arrays import Floats, Ints
from linclf.plots.canvas import colour, legend, short

_BUCKETS = 1_000


def draw_costs(
    axes: Axes, curves: Mapping[str, Floats], title: str, cost_name: str, log: bool
) -> None:
    lines = []
    for at, costs in enumerate(curves.values()):
        shown = _outline(costs)
        marker = "o" if len(costs) <= 50 else ""
        lines += axes.plot(shown + 1, costs[shown], color=colour(at), marker=marker, markersize=4)
    if log:
        positive = np.concatenate([costs[costs > 0] for costs in curves.values()])
        if all(costs.all() for costs in curves.values()):
            axes.set_yscale("log")
        else:
            # A perceptron reaches zero, which a plain log axis cannot show.
            axes.set_yscale("symlog", linthresh=positive.min() if len(positive) else 1)
        # The default labels are mathtext, which is off so that a user's $ stays text.
        plain = FuncFormatter(lambda value, _: f"{value:g}")
        is_narrow = len(positive) and positive.max() < 10 * positive.min()
        axes.yaxis.set_major_formatter(plain)
        axes.yaxis.set_minor_formatter(plain if is_narrow else NullFormatter())
    else:
        axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.set(xlabel="Epoch", ylabel=cost_name[0].upper() + cost_name[1:], title=short(title, 64))
    axes.grid()
    if len(curves) > 1:
        legend(axes, lines, list(curves))


def _outline(costs: Floats) -> Ints:
    """The epochs to draw: of a long history, each stretch's highest and lowest."""
    size = len(costs) // _BUCKETS
    if size < 3:
        return np.arange(len(costs))
    whole = len(costs) // size * size
    stretches, starts = costs[:whole].reshape(-1, size), np.arange(0, whole, size)
    extremes = [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
    return np.unique(np.concatenate([*extremes, [0], np.arange(whole - 1, len(costs))]))
