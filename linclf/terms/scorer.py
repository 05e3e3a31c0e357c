"""The weighted sum."""

from functools import cached_property

import numpy as np

from linclf.arrays import Floats, Ints, seeded_rows
from linclf.errors import InputError
from linclf.inputs.values import Rows, Values
from linclf.learning.blocks import block_weights
from linclf.terms.encoder import Encoder

_ONE_STRETCH_CELLS = 250_000
_IMPORTANCE_CELLS = 2_000_000


class Scorer:
    def __init__(self, encoder: Encoder, coefficients: Floats) -> None:
        """`coefficients` are (neurons, the encoder's width + 1), with the bias last."""
        self.encoder, self.bias = encoder, coefficients[:, -1].copy()
        self._bias_row = self.bias[None]
        self.weights = [block_weights(coefficients[:, at]) for at in encoder.columns]
        self._most_rows = max(_ONE_STRETCH_CELLS // (encoder.row_cells * len(self.bias)), 1)

    def scores(self, rows: Rows) -> Floats:
        """(rows, neurons)."""
        if isinstance(rows, Values) and len(rows) <= self._most_rows:
            return self._scores(rows)
        parts = self.encoder.in_stretches(rows, lambda x, _: self._scores(x), len(self.bias))
        return np.vstack(parts)

    def _scores(self, values: Values) -> Floats:
        scores = self._bias_row
        for block, weights in zip(self.encoder.blocks(values), self.weights, strict=True):
            scores = scores + block.scores(weights)
        if np.count_nonzero(np.isfinite(scores)) < scores.size:
            raise InputError("numbers_too_large", "A row's numbers are too large to be scored.")
        return scores

    def part_scores(self, values: Values) -> Floats:
        """(rows, the parts of all terms, neurons)."""
        pairs = zip(self.encoder.blocks(values), self.weights, strict=True)
        return np.concatenate([block.part_scores(weights) for block, weights in pairs], axis=1)

    def contributions(self, values: Values, is_split: bool = True) -> Floats:
        """(rows, neurons, inputs). A part of several inputs is split evenly, or given to each."""
        parts, shares, starts = self._shares
        shares = shares if is_split else np.ceil(shares)

        def add_up(stretch: Values, _: slice) -> Floats:
            shared = self.part_scores(stretch)[:, parts] * shares[:, None]
            return np.add.reduceat(shared, starts, axis=1).transpose(0, 2, 1)

        return np.concatenate(self.encoder.in_stretches(values, add_up, len(self.bias)))

    def importances(self, values: Values) -> list[float]:
        """How far each input's contribution usually lies from its mean, over these rows."""
        cells = len(self.bias) * len(self.encoder.inputs)
        contributions = self.contributions(
            values[seeded_rows(len(values), max(_IMPORTANCE_CELLS // cells, 20))]
        )
        sizes: list[float] = (
            np.abs(contributions - contributions.mean(axis=0)).mean(axis=(0, 1)).tolist()
        )
        return sizes

    @cached_property
    def _shares(self) -> tuple[Ints, Floats, Ints]:
        """Parts in the order of their inputs, each input's share, and where each input starts."""
        encoder = self.encoder
        entries = [
            (at, part, own.count(at) / len(own))
            for part, own in enumerate(encoder.part_inputs)
            for at in set(own)
        ]
        # An entry of no weight gives each input a sum, whether or not a term uses it.
        entries += [(at, 0, 0.0) for at in range(len(encoder.inputs))]
        inputs, parts, shares = map(np.array, zip(*sorted(entries), strict=True))
        return parts, shares, np.searchsorted(inputs, np.arange(len(encoder.inputs)))
