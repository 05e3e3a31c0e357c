"""Decision regions, as a slice through two features in their original units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from linclf.arrays import Floats
from linclf.errors import InputError, counted, did_you_mean, listed, quoted
from linclf.explain import importances
from linclf.features import CategoryFeature
from linclf.learning.design import Design
from linclf.model import Model
from linclf.plots.canvas import colour, draw_points, name_ticks, short
from linclf.tables.keys import key
from linclf.tables.profile import column_ref

_GRID = 500
_LEVELS = 12


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    shift: Floats  # (grid, neurons): the change of the scores from the typical row's
    points: Floats


def draw_regions(axes: Axes, model: Model, title: str, x: str | None, y: str | None) -> None:
    across, up = _choose_features(model, x, y)
    encoder, spellings = model.encoder, model.description.origin.spellings
    typical = Design(
        ((encoder.fill - encoder.centre) / encoder.scale)[None],
        np.array([encoder.offsets], np.int32),
        encoder.width,
    )
    horizontal = _axis(axes, "x", model, across, typical)
    if up is None:
        spread = np.random.default_rng(0).uniform(0.1, 0.9, len(horizontal.points))
        vertical = _Axis(0, 1, np.zeros_like(horizontal.shift), spread)
        axes.set_yticks([])
    else:
        vertical = _axis(axes, "y", model, up, typical)
    line = model.scores(typical) + horizontal.shift
    winners = np.array([model.decide(line + shift) for shift in vertical.shift])
    tints = np.array([to_rgb(colour(at)) for at in range(len(spellings))]) * 0.25 + 0.75
    extent = horizontal.low, horizontal.high, vertical.low, vertical.high
    axes.imshow(tints[winners], extent=extent, origin="lower", aspect="auto")

    labels = model.sample[1] if model.sample else np.empty(0, int)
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
    keys, columns = [key(name) for name in model.features], model.description.origin.columns

    def named(given: str | None) -> str | None:
        at = given and column_ref(given, columns)
        return columns[at] if isinstance(at, int) and -len(columns) <= at < len(columns) else given

    x, y = named(x), named(y)
    for name in filter(None, (x, y)):
        if key(name) not in keys:
            hint = did_you_mean(name, model.features) or f" It has {listed(model.features)}."
            raise InputError("unknown_column", f"The model has no feature {quoted(name)}.{hint}")
    across, up = (keys.index(key(name)) if name else None for name in (x, y))
    if len(keys) == 1:
        return 0, None
    if across is not None and across == up:
        raise InputError("invalid_feature", "`x` and `y` name the same feature. Choose two.")
    ranked = np.argsort(-np.array(importances(model)), kind="stable").tolist()
    free = [at for at in ranked if at not in (across, up)]
    if across is None and up is None:
        return min(free[:2]), max(free[:2])
    return free[0] if across is None else across, free[0] if up is None else up


def _axis(
    axes: Axes, side: Literal["x", "y"], model: Model, position: int, typical: Design
) -> _Axis:
    encoder, feature = model.encoder, model.encoder.features[position]
    sample = model.sample[0] if model.sample else typical[:0]
    axes.set(**{f"{side}label": short(feature.name, 50)})
    steps = (np.arange(_GRID) + 0.5) / _GRID
    if isinstance(feature, CategoryFeature):
        at = encoder.category_positions.index(position)
        names, offset = feature.level_names[:_LEVELS], encoder.offsets[at]
        name_ticks(axes, side, names)
        weights = model.scores.by_column[offset + (steps * len(names)).astype(int)]
        levels = sample.codes[:, at] - offset
        jitter = np.random.default_rng(ord(side)).uniform(-0.35, 0.35, len(levels))
        return _Axis(-0.5, len(names) - 0.5, weights - weights[0], levels + jitter)
    at = encoder.number_positions.index(position)
    margin = max(0.06 * (feature.high - feature.low), 1e-9 * abs(feature.high)) or 1.0
    low, high = feature.low - margin, feature.high + margin
    moves = (low + steps * (high - low) - feature.fill) / feature.scale
    points = sample.numbers[:, at] * feature.scale + feature.centre
    return _Axis(low, high, moves[:, None] * model.scores.number_weights[at], points)
