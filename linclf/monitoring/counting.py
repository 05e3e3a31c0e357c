"""From predictions to counts, at a cost that does not grow with the traffic."""

from random import Random

import numpy as np

from linclf.arrays import Floats
from linclf.inputs.values import Values
from linclf.learning import rules
from linclf.model.model import Model, Prediction
from linclf.model.reference import Counts
from linclf.tables.dates import DAY

# Rows of about this many cells are all counted. Of twice as many, a few more are.
_CELLS, _LEAST_ROWS = 20_000, 100


def leading_scores(scores: Floats) -> Floats:
    """The one neuron's, or how far the highest is above the mean."""
    return scores[:, 0] if scores.shape[1] == 1 else scores.max(axis=1) - scores.mean(axis=1)


def midnights(model: Model) -> dict[int, float]:
    """For each date whose hour counts: a midnight before training's dates, to stand for any.

    Traffic of one hour may well have one time of day, but having only 00:00 is a fault.
    """
    timed = (part.inputs[0] for part in model.encoder.date_parts if part.part == "hour")
    return {at: (model.encoder.inputs[at].seen_range[0] // DAY - 1) * DAY for at in timed}


def count(prediction: Prediction, weights: Floats, among_rows: int = 0) -> Counts:
    """Each row stands for its weight. `among_rows` is set for the model's own training rows."""
    model, values, scores = prediction.model, prediction.values, prediction.scores
    assert model.reference
    counts, classes = model.reference.counts(), len(model.classes)
    matrix = np.column_stack([values.matrix, leading_scores(scores)])
    for term in model.encoder.terms:
        for at, shares in term.known_shares(values, among_rows).items():
            matrix[:, at] = shares
    for at, midnight in midnights(model).items():
        matrix[matrix[:, at] % DAY == 0, at] = midnight
    bins = model.reference.locator.locate(Values(matrix))[0]
    counts.bins[:] = np.bincount(bins.ravel(), np.tile(weights, len(bins)), len(counts.bins))
    counts.labels[:] = np.bincount(prediction.chosen, weights, classes)
    # A row that was drawn from several has the chance of that draw in it too.
    counts.totals[:2] = weights.sum(), weights @ (weights + (weights > 1))
    if model.gives_probabilities:
        shares = rules.probabilities(scores - _class_weight_shift(model))
        counts.totals[2] = weights @ shares[np.arange(len(shares)), prediction.chosen]
        counts.probabilities[:] = weights @ shares
    else:
        counts.probabilities[:] = np.bincount(rules.decide(scores), weights, classes)
    return counts


def _class_weight_shift(model: Model) -> Floats:
    """Weighting a class multiplies its odds, so without this its probabilities come true."""
    shifts = np.log(model.state.class_weights)
    return np.diff(shifts) if len(shifts) == 2 else shifts


class Sampler:
    """Holds a thinning sample of one model's predictions, until they are counted in one go."""

    def __init__(self, model: Model, scale: int = 1, seed: int | None = None) -> None:
        """It keeps `scale` times the usual number of rows."""
        self._model, self._rows, self._random = model, 0, np.random.default_rng(seed)
        self._chance = Random(seed).random
        cells = model.encoder.row_cells + len(model.scorer.bias)
        self._whole_rows = scale * max(_CELLS // cells, _LEAST_ROWS)
        self._kept: list[tuple[Prediction, float]] = []
        self._set_aside: dict[str, int] = {}

    def add(self, prediction: Prediction) -> None:
        rows, values = len(prediction.chosen), prediction.values
        self._rows += rows
        for notice in values.notices:
            if notice.concern.code != "out_of_range":
                before = self._set_aside.get(notice.feature, 0)
                self._set_aside[notice.feature] = before + notice.count
        if self._rows <= self._whole_rows:
            self._kept.append((prediction, 1.0))
            return
        stride = self._rows / self._whole_rows
        if rows == 1:
            if self._chance() * stride < 1:
                self._kept.append((prediction, stride))
        elif wanted := int(rows / stride + self._chance()):
            # At random, since every nth row of a table can meet a period in it.
            picked = (self._random.random(wanted) * rows).astype(np.intp)
            own = values[picked], prediction.scores[picked], prediction.chosen[picked]
            self._kept.append((Prediction(self._model, *own), stride))

    def counts(self) -> Counts:
        assert self._model.reference
        counts = self._model.reference.counts()
        if self._kept:
            parts, strides = zip(*self._kept, strict=True)
            whole = Prediction(
                self._model,
                Values.joined([part.values for part in parts]),
                np.concatenate([part.scores for part in parts]),
                np.concatenate([part.chosen for part in parts]),
            )
            counts = count(whole, np.repeat(strides, [len(part.chosen) for part in parts]))
        counts.totals[0] = self._rows
        counts.set_aside[:] = [self._set_aside.get(name, 0) for name in self._model.features]
        return counts
