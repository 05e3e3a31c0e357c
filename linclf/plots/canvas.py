"""What every plot shares: fonts, colours, and the way to bytes."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from noto_cjk_sans_otc import FONT_PATH

from linclf.arrays import Floats, spread
from linclf.terms.base import Variable

ImageFormat = Literal["png", "svg"]

# Okabe and Ito's colours, which stay apart for colour-blind readers, then matplotlib's own.
_COLOURS = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#6a3d9a", "#8c564b",
    "#bcbd22", "#17becf", "#e31a1c", "#333333",
]  # fmt: skip
_MARKERS = "os^Dv"
_LEGEND_ENTRIES, _TICKS = 20, 30
# matplotlib's settings are global to the process.
_drawing = threading.Lock()


@cache
def _style() -> dict[Any, Any]:
    font_manager.fontManager.addfont(str(FONT_PATH))
    chinese = font_manager.FontProperties(fname=str(FONT_PATH)).get_name()
    return {
        "font.family": ["DejaVu Sans", chinese],
        "text.parse_math": False,
        "svg.hashsalt": "linclf",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.axisbelow": True,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
    }


def render(draw: Callable[..., None], image_format: ImageFormat, *arguments: Any) -> bytes:
    """Calls `draw(axes, *arguments)` and returns the picture."""
    with _drawing, mpl.rc_context(_style()), warnings.catch_warnings():
        # A glyph that no font has, or labels too long to lay out well, still give a picture.
        warnings.simplefilter("ignore")
        figure = Figure(figsize=(7.2, 4.8), dpi=125, layout="constrained")
        draw(figure.add_subplot(), *arguments)
        options = {"metadata": {"Date": None}} if image_format == "svg" else {}
        figure.savefig(picture := io.BytesIO(), format=image_format, **options)  # type: ignore[arg-type]
    return picture.getvalue()


def colour(position: int) -> Any:
    if position < len(_COLOURS):
        return _COLOURS[position]
    return mpl.colormaps["turbo"](position * 0.618 % 1)


def short(text: object, most: int = 28) -> str:
    """One printable line. Control characters would also make an SVG invalid."""
    line = "".join(char if char.isprintable() else " " for char in str(text)[: most + 1])
    return line if len(line) <= most else line[: most - 1] + "…"


def draw_points(axes: Axes, x: Any, y: Any, groups: Any, names: list[str], title: str) -> None:
    """One colour and marker for each group, with a legend beside the axes."""
    size = 26 if len(x) <= 300 else 11
    x, y = _unstacked(x, seed=1), _unstacked(y, seed=2)
    present = np.unique(groups).tolist()
    # In turns, so that no group lies on top of the others throughout.
    turns = np.arange(len(x)) % max(1, min(len(x) // 100, 24 // max(len(present), 1)))
    for turn, group in product(np.unique(turns), present):
        drawn = (groups == group) & (turns == turn)
        axes.scatter(
            x[drawn], y[drawn], s=size, color=colour(group), alpha=0.85,
            marker=_MARKERS[group % len(_MARKERS)], edgecolors="white", linewidths=0.4,
        )  # fmt: skip
    shown = names[:_LEGEND_ENTRIES]
    handles = [
        Line2D([], [], color=colour(at), marker=_MARKERS[at % len(_MARKERS)], linestyle="")
        for at in range(len(shown))
    ]
    more = f" (first {len(shown)})" if len(shown) < len(names) else ""
    if shown:
        legend(axes, handles, shown, short(title, 20) + more)


def _unstacked(values: Floats, seed: int) -> Floats:
    """With a little jitter where many points share a few values, and would hide each other."""
    levels = np.unique(values[~np.isnan(values)])
    if not 1 < len(levels) <= min(12, len(values) / 10):
        return values
    reach = min(0.2 * np.diff(levels).min(), 0.05 * np.ptp(levels))
    return values + np.random.default_rng(seed).uniform(-reach, reach, len(values))


def legend(axes: Axes, handles: list[Any], names: list[str], title: str | None = None) -> None:
    axes.legend(
        handles, [short(name) for name in names], title=title, alignment="left",
        loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=9 if len(names) < 15 else 7,
    )  # fmt: skip


def name_ticks(axes: Axes, side: Literal["x", "y"], names: list[str], room: int = 40) -> None:
    """Of more names than fit, evenly spaced ones."""
    ticks = range(len(names))[spread(len(names), _TICKS)]
    labels = [short(names[at], 22) for at in ticks]
    if side == "y":
        axes.set_yticks(ticks, labels)
    elif sum(map(len, labels)) > room:
        axes.set_xticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(ticks, labels)


def spell_ticks(axes: Axes, side: Literal["x", "y"], variable: Variable) -> None:
    """For values that are not shown as numbers, such as dates and weekdays."""
    if variable.spell(1.0) != "1":
        axis = axes.xaxis if side == "x" else axes.yaxis
        axis.set_major_locator(MaxNLocator(3, integer=True))
        axis.set_major_formatter(
            FuncFormatter(lambda x, _: re.sub(r"T\d.*", "", variable.spell(x)))
        )
