"""Rows as the learning rules see them, and the state that the rules change."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from linclf.arrays import Floats, Ints, spans
from linclf.learning.blocks import Dense, OneOf, Sparse, block_weights
from linclf.threads import each

_STRETCH_CELLS = 250_000


@dataclass(frozen=True)
class Design:
    """Blocks side by side, in the one layout that the kernels take.

    Weights have `width + 1` columns: the numbers, all others, then the bias.
    """

    numbers: Floats  # (rows, dense columns), C order
    codes: Ints  # (rows, one-hot parts), int32: the column that is 1, or negative
    width: int
    sparse: Sparse = field(default_factory=Sparse.empty)
    row_weights: Floats = field(default_factory=lambda: np.empty(0))  # empty if all are 1

    @classmethod
    def dense(cls, numbers: Floats) -> Self:
        return cls(numbers, np.empty((len(numbers), 0), np.int32), numbers.shape[1])

    @classmethod
    def of(cls, blocks: Sequence[Any], offsets: Sequence[int], width: int) -> Self:
        """`offsets` are the blocks' first columns. Dense blocks must come first."""
        numbers, codes, sparse = [], [], {}
        for block, offset in zip(blocks, offsets, strict=True):
            if isinstance(block, Dense):
                numbers.append(block.numbers)
            elif isinstance(block, OneOf):
                codes.append(np.where(block.codes < 0, -1, block.codes + offset).T)
            else:
                sparse[offset] = block.sparse()
        rest = Sparse.beside(list(sparse.values()), list(sparse)) if sparse else Sparse.empty()
        none = np.empty((len(rest.starts) - 1 if sparse else len((numbers + codes)[0]), 0))
        return cls(
            numbers[0] if len(numbers) == 1 else np.hstack([none, *numbers]),
            np.hstack(codes or [none]).astype(np.int32, order="C"),
            width,
            rest,
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Ints) -> Self:
        weights = self.row_weights[rows] if len(self.row_weights) else self.row_weights
        numbers, codes = (
            np.ascontiguousarray(self.numbers[rows]),
            np.ascontiguousarray(self.codes[rows]),
        )
        return type(self)(
            numbers, codes, self.width, self.sparse[rows], np.ascontiguousarray(weights)
        )

    @property
    def is_sparse(self) -> bool:
        return len(self.sparse.starts) > 0

    @property
    def arrays(self) -> tuple[Floats, Ints, Ints, Ints, Floats]:
        return self.numbers, self.codes, self.sparse.starts, self.sparse.columns, self.sparse.values

    @cached_property
    def row_cells(self) -> int:
        used = self.sparse.used
        entries = (used.stop - used.start) // max(len(self), 1)
        return int(self.numbers.shape[1] + self.codes.shape[1] + entries + 1)

    @property
    def cells(self) -> int:
        return len(self) * self.row_cells

    def moments(self, shares: Floats) -> tuple[Floats, Floats]:
        """Each column's mean and variance, over rows with these shares."""
        dense, means = self.numbers.shape[1], np.zeros(self.width)
        for column in self.codes.T:
            means += np.bincount(column[column >= 0], shares[column >= 0], self.width)
        squares = means.copy()
        if self.is_sparse:
            columns, values = (
                self.sparse.columns[self.sparse.used],
                self.sparse.values[self.sparse.used],
            )
            weighted = shares[self.sparse.rows] * values
            means += np.bincount(columns, weighted, self.width)
            squares += np.bincount(columns, weighted * values, self.width)
        means[:dense] = shares @ self.numbers
        squares[:dense] = np.einsum("i,ij,ij->j", shares, self.numbers, self.numbers)
        return means, np.maximum(squares - means**2, 1e-12 * squares)

    def scores(self, coefficients: Floats) -> Floats:
        """(rows, neurons)."""
        weights = block_weights(coefficients[:, :-1])

        def score(rows: slice) -> Floats:
            part = self[rows]
            scores: Floats = part.numbers @ weights[: part.numbers.shape[1]] + coefficients[:, -1]
            scores += OneOf(part.codes.T).scores(weights)
            return scores + part.sparse.scores(weights) if self.is_sparse else scores

        size = _STRETCH_CELLS // (
            self.row_cells + len(coefficients) * (self.row_cells - self.numbers.shape[1])
        )
        return np.vstack(each(score, spans(len(self), size), self.cells))


@dataclass
class State:
    """Everything that learning needs to go on where it stopped."""

    weights: Floats  # (neurons, width + 1)
    # The sum of each change times the steps before it. It gives the mean of the weights over
    # all steps without touching them on steps that change nothing. Empty unless averaging.
    lag: Floats
    class_weights: Floats
    learning_rate: float
    steps: int = 0
    epochs: int = 0
    rows: int = 0

    @property
    def coefficients(self) -> Floats:
        """The weights that predict."""
        if self.lag.size and self.steps:
            return self.weights - self.lag / self.steps
        return self.weights

    def move(self, change: Floats) -> None:
        if self.lag.size:
            self.lag += self.steps * change
        self.weights += change
        self.steps += 1

    def copy(self) -> Self:
        return replace(self, weights=self.weights.copy(), lag=self.lag.copy())


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Mean and population deviation along the first axis. A constant maps to exactly zero."""
    constant = values.min(axis=0) == values.max(axis=0)
    deviation = values.std(axis=0)
    return (
        np.where(constant, values[0], values.mean(axis=0)),
        np.where(constant | (deviation == 0), 1.0, deviation),
    )
