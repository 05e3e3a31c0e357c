"""Decision regions, as a slice through two features in their original units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from linclf.arrays import Floats
from linclf.errors import InputError, counted
from linclf.inputs.values import Values
from linclf.model.explain import feature_position, importances
from linclf.model.model import Model
from linclf.plots.canvas import colour, draw_points, name_ticks, short, spell_ticks

_GRID, _GRID_CELLS = 500, 30_000_000
_LEVELS = 12


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    values: Floats  # at the grid's steps
    points: Floats


def draw_regions(axes: Axes, model: Model, title: str, x: str | None, y: str | None) -> None:
    across, up = _choose_features(model, x, y)
    spellings = model.description.origin.spellings
    cells = max(model.encoder.row_cells * len(model.scorer.bias), len(model.features))
    size = int(np.clip((_GRID_CELLS / cells) ** 0.5, 40, _GRID))
    horizontal = _axis(axes, "x", model, across, size)
    if up is None:
        spread = np.random.default_rng(0).uniform(0.1, 0.9, len(horizontal.points))
        vertical = _Axis(0, 1, np.zeros(1), spread)
        axes.set_yticks([])
    else:
        vertical = _axis(axes, "y", model, up, size)
    line = model.typical_values().matrix.repeat(size, axis=0)
    line[:, across] = horizontal.values
    winners = np.empty((len(vertical.values), size), int)
    for at, value in enumerate(vertical.values):
        if up is not None:
            line[:, up] = value
        winners[at] = model.run(Values(line)).chosen
    tints = np.array([to_rgb(colour(at)) for at in range(len(spellings))]) * 0.25 + 0.75
    extent = horizontal.low, horizontal.high, vertical.low, vertical.high
    axes.imshow(tints[winners], extent=extent, origin="lower", aspect="auto")

    labels = model.plotted_sample[1]
    draw_points(axes, horizontal.points, vertical.points, labels, spellings, model.training.target)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    if (others := len(model.features) - 2) > 0:
        axes.figure.supxlabel(
            f"A slice: {counted(others, 'other feature')} held at the median or commonest value.\n"
            "Points keep their own values, so some lie outside their region.",
            fontsize=8,
            color="#555555",
        )
    axes.set_title(f"Decision regions of {short(title, 40)}")


def _choose_features(model: Model, x: str | None, y: str | None) -> tuple[int, int | None]:
    across, up = (feature_position(model, name) if name else None for name in (x, y))
    ranked = np.argsort(-np.array(importances(model)), kind="stable").tolist()
    ranked = [at for at in ranked if not model.encoder.inputs[at].keeps_text]
    if not ranked or {across, up} - {None, *ranked}:
        raise InputError(
            "invalid_feature", "A text has no axis. Its words are in the effects plot."
        )
    if len(ranked) == 1:
        return ranked[0], None
    if across is not None and across == up:
        raise InputError("invalid_feature", "`x` and `y` name the same feature. Choose two.")
    free = [at for at in ranked if at not in (across, up)]
    if across is None and up is None:
        return min(free[:2]), max(free[:2])
    return free[0] if across is None else across, free[0] if up is None else up


def _axis(axes: Axes, side: Literal["x", "y"], model: Model, position: int, size: int) -> _Axis:
    feature = model.encoder.inputs[position]
    points = model.plotted_sample[0].matrix[:, position]
    axes.set(**{f"{side}label": short(feature.name, 50)})
    steps = (np.arange(size) + 0.5) / size
    if names := feature.level_names[:_LEVELS]:
        name_ticks(axes, side, names)
        jitter = np.random.default_rng(ord(side)).uniform(-0.35, 0.35, len(points))
        return _Axis(-0.5, len(names) - 0.5, np.floor(steps * len(names)), points + jitter)
    spell_ticks(axes, side, feature)
    low, high = feature.seen_range
    margin = max(0.06 * (high - low), 1e-9 * abs(high)) or 1.0
    low, high = low - margin, high + margin
    return _Axis(low, high, low + steps * (high - low), np.nan_to_num(points, nan=feature.typical))
