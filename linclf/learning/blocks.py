"""The shapes in which a term hands over its columns. None is ever expanded with zeros.

Weights here are (columns + 1, neurons). The last row is zeros, for the code -1 to land on.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, Self

import numpy as np

from linclf.arrays import Floats, Ints

_ROW_PRODUCTS = 1_500


def block_weights(coefficients: Floats) -> Floats:
    """From (neurons, columns). In C order, or `take` would copy them at every call."""
    return np.vstack([coefficients.T, np.zeros(len(coefficients))]).copy()


class Block(Protocol):
    def scores(self, weights: Floats) -> Floats:
        """(rows, neurons)."""

    def part_scores(self, weights: Floats) -> Floats:
        """(rows, the term's parts, neurons)."""


@dataclass(slots=True)
class Dense:
    numbers: Floats  # (rows, columns)

    def scores(self, weights: Floats) -> Floats:
        scores: Floats = self.numbers.dot(weights[:-1])
        return scores

    def part_scores(self, weights: Floats) -> Floats:
        return self.numbers[:, :, None] * weights[:-1]


@dataclass(slots=True)
class OneOf:
    """One-hot columns, kept as the position of each part's 1."""

    codes: Ints  # (parts, rows): a column, or -1 for none

    def scores(self, weights: Floats) -> Floats:
        scores: Floats = np.add.reduce(weights.take(self.codes, axis=0))
        return scores

    def part_scores(self, weights: Floats) -> Floats:
        return weights.take(self.codes.T, axis=0)


@dataclass(slots=True)
class Sparse:
    """Compressed rows: row i has the entries from `starts[i]` to `starts[i + 1]`. One part."""

    starts: Ints  # int64
    columns: Ints  # int32
    values: Floats

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def stacked(cls, blocks: list[Self]) -> Self:
        """One below the other."""
        lengths = np.concatenate([[0], *(np.diff(block.starts) for block in blocks)])
        columns = np.concatenate([block.columns[block.used] for block in blocks])
        return cls(lengths.cumsum(), columns, np.concatenate([b.values[b.used] for b in blocks]))

    @classmethod
    def beside(cls, blocks: list[Self], offsets: list[int]) -> Self:
        """Side by side, each with its columns moved by its offset."""
        if len(blocks) == 1:
            return cls(blocks[0].starts, blocks[0].columns + np.int32(offsets[0]), blocks[0].values)
        columns = np.concatenate([b.columns + at for b, at in zip(blocks, offsets, strict=True)])
        values = np.concatenate([block.values for block in blocks])
        order = np.argsort(np.concatenate([block.rows for block in blocks]), kind="stable")
        starts = np.sum([block.starts for block in blocks], axis=0)
        return cls(starts, columns[order].astype(np.int32), values[order])

    @property
    def used(self) -> slice:
        return slice(self.starts[0], self.starts[-1]) if len(self.starts) else slice(0, 0)

    @property
    def rows(self) -> Ints:
        """Each used entry's row."""
        return np.repeat(np.arange(max(len(self.starts) - 1, 0)), np.diff(self.starts))

    def __getitem__(self, rows: slice | Ints) -> Self:
        if not len(self.starts):
            return self
        if isinstance(rows, slice) and rows.step in (None, 1):
            first, end, _ = rows.indices(len(self.starts) - 1)
            return type(self)(self.starts[first : end + 1], self.columns, self.values)
        firsts, lengths = self.starts[:-1][rows], np.diff(self.starts)[rows]
        starts = np.concatenate([[0], lengths.cumsum()])
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        return type(self)(starts, self.columns[entries], self.values[entries])

    def scores(self, weights: Floats) -> Floats:
        used, rows = self.used, len(self.starts) - 1
        if rows == 1 or (used.stop - used.start) * weights.shape[1] > _ROW_PRODUCTS * rows:
            # A row at a time keeps long texts and many classes out of memory, and lets BLAS help.
            ends = pairwise(self.starts.tolist())
            return np.array(
                [self.values[a:b].dot(weights.take(self.columns[a:b], axis=0)) for a, b in ends]
            )
        products = weights.take(self.columns[used], axis=0)
        products *= self.values[used, None]
        scores = np.zeros((rows, weights.shape[1]))
        filled = np.flatnonzero(np.diff(self.starts))
        scores[filled] = np.add.reduceat(products, self.starts[filled] - self.starts[0], axis=0)
        return scores

    def part_scores(self, weights: Floats) -> Floats:
        return self.scores(weights)[:, None]

    def sparse(self) -> Sparse:
        return self


@dataclass(slots=True)
class Interpolated:
    """Each part of each row is shared between a column and the next."""

    columns: Ints  # (parts, rows)
    shares: Floats  # (parts, rows): the next column's

    def scores(self, weights: Floats) -> Floats:
        scores: Floats = np.add.reduce(self._between(weights))
        return scores

    def part_scores(self, weights: Floats) -> Floats:
        return self._between(weights).transpose(1, 0, 2)

    def _between(self, weights: Floats) -> Floats:
        low, high = weights.take(self.columns, axis=0), weights[1:].take(self.columns, axis=0)
        high -= low
        high *= self.shares[..., None]
        high += low
        return high

    def sparse(self) -> Sparse:
        columns = np.stack([self.columns.T, self.columns.T + 1], axis=2)
        values = np.stack([1 - self.shares.T, self.shares.T], axis=2)
        is_used = values != 0
        starts = np.concatenate([[0], is_used.sum(axis=(1, 2)).cumsum()])
        return Sparse(starts, columns[is_used].astype(np.int32), values[is_used])
