"""Rows as the learning rules see them, and the state that the rules change."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from linclf.arrays import Floats, Ints


@dataclass(frozen=True)
class Design:
    """Dense numbers beside one-hot columns that are kept as positions and never expanded.

    Weights have `width + 1` columns: the numbers, the one-hot columns, then the bias.
    """

    numbers: Floats  # (rows, number features), C order
    codes: Ints  # (rows, category features), int32: the weight column that is 1, or negative
    width: int

    @classmethod
    def dense(cls, numbers: Floats) -> Self:
        return cls(numbers, np.empty((len(numbers), 0), np.int32), numbers.shape[1])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Ints) -> Self:
        numbers, codes = self.numbers[rows], self.codes[rows]
        return type(self)(np.ascontiguousarray(numbers), np.ascontiguousarray(codes), self.width)

    @property
    def row_cells(self) -> int:
        return int(self.numbers.shape[1] + self.codes.shape[1] + 1)

    @property
    def cells(self) -> int:
        return len(self) * self.row_cells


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
