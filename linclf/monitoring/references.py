"""Gives a model its histograms of the rows that it learned from."""

from dataclasses import replace
from typing import Any

import numpy as np

from linclf.arrays import Floats, seeded_rows
from linclf.inputs.base import Input
from linclf.inputs.values import Rows
from linclf.model.model import Model, Prediction
from linclf.model.reference import Reference, level_edges
from linclf.monitoring.counting import count, leading_scores, midnights
from linclf.tables.numbers import LARGEST

_CELLS, _LEAST_ROWS, _MOST_ROWS = 200_000, 1_000, 5_000
_MANY_INPUTS = 200
_SHARE_EDGES = np.arange(-0.05, 1.1, 0.1)
# Quantiles, and multiples of the usual size that let another unit be told. Then fewer of each.
_FINE: tuple[Floats, Any] = np.linspace(0, 1, 17), 2.0 ** np.arange(-12, 13)
_COARSE: tuple[Floats, Any] = np.linspace(0, 1, 7), 10.0 ** np.arange(-3, 4)


def with_reference(model: Model, rows: Rows, scores: Floats) -> Model:
    """`rows` are all those of its training."""
    prediction, inputs = _sampled(model, rows, scores), model.encoder.inputs
    grid = _FINE if len(inputs) <= _MANY_INPUTS else _COARSE
    ordered = np.sort(np.ascontiguousarray(prediction.values.matrix.T))
    edges = [_edges(each, own, *grid) for each, own in zip(inputs, ordered, strict=True)]
    for at, midnight in midnights(model).items():
        edges[at] = _rising(np.append(edges[at], [midnight, np.nextafter(midnight, np.inf)]))
    edges.append(_rising(np.quantile(leading_scores(prediction.scores), _FINE[0])))
    sizes, spread = np.array([len(own) for own in edges]), _spread(prediction.scores)
    empty = Reference(np.concatenate(edges), sizes, len(model.classes), spread, np.empty(0))
    prediction.model = replace(model, reference=empty)
    weights = np.full(len(prediction.scores), len(rows) / len(prediction.scores))
    counts = count(prediction, weights, among_rows=len(rows))
    return replace(model, reference=replace(empty, training=counts.vector))


def extended_reference(model: Model, rows: Rows, scores: Floats) -> Reference | None:
    """With the rows of an update added."""
    if not (before := model.reference):
        return None
    prediction, share = _sampled(model, rows, scores), len(rows) / (len(rows) + before.seen.rows)
    counts = count(prediction, np.full(len(prediction.scores), len(rows) / len(prediction.scores)))
    spread = before.spread
    if len(rows) >= _LEAST_ROWS / 10:
        spread += share * (_spread(prediction.scores) - spread)
    return replace(before, spread=spread, training=before.training + counts.vector)


def _sampled(model: Model, rows: Rows, scores: Floats) -> Prediction:
    cells = model.encoder.row_cells + scores.shape[1]
    picked = seeded_rows(len(rows), int(np.clip(_CELLS // cells, _LEAST_ROWS, _MOST_ROWS)))
    return Prediction(model, rows[picked], scores[picked], model.decision.choose(scores[picked]))


def centred(scores: Floats) -> Floats:
    """What all of many neurons share changes no answer."""
    return scores if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)


def over_neurons(sizes: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(sizes.clip(max=1e100)).mean(axis=-1)))


def _spread(scores: Floats) -> float:
    scores = centred(scores)
    return float(over_neurons(np.abs(scores - scores.mean(axis=0)).mean(axis=0)))


def _edges(column: Input, ordered: Floats, quantiles: Floats, multiples: Floats) -> Floats:
    if column.keeps_text:
        return _SHARE_EDGES
    if levels := len(column.level_names):
        return level_edges(levels)
    present = ordered[: ordered.searchsorted(np.nan)]
    present = present if len(present) else np.zeros(1)
    points = present[(quantiles * (len(present) - 1)).astype(int)]
    points[[0, -1]] = column.seen_range
    # A value that many rows share gets a bin of its own, as does the highest.
    common = np.append(points[1:][points[1:] == points[:-1]], points[-1])
    if column.takes_numbers:
        sizes = np.abs(present[present != 0])
        ladder = multiples * (np.sort(sizes)[len(sizes) // 2] if len(sizes) else 1.0)
        below = -ladder if points[0] < 0 else -ladder[[len(ladder) // 2]]
        points, common = np.concatenate([points, ladder, below, [0]]), np.append(common, 0)
    return _rising(np.concatenate([points, np.nextafter(common, np.inf)]))


def _rising(points: Floats) -> Floats:
    return np.unique(points.clip(-2 * LARGEST, 2 * LARGEST))
