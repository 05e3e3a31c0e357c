"""What training saw, as histograms that later rows are counted into in the same way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.inputs.values import Values
from linclf.terms.locator import Locator


@dataclass(frozen=True)
class Counts:
    """Views of one vector, so that counts are added up and stored in one piece.

    `rows` and `set_aside` are exact. The rest may come from a sample, weighted to stand for all.
    """

    vector: Floats
    totals: Floats  # the rows, the sum of their squared weights, and the labels expected right
    labels: Floats  # by class
    probabilities: Floats  # by class, summed
    set_aside: Floats  # by input: unseen categories, and words among numbers
    bins: Floats  # of each input in turn, and then of the scores

    @property
    def rows(self) -> int:
        return round(float(self.totals[0]))

    @property
    def weight(self) -> float:
        return float(self.labels.sum())

    @property
    def effective_rows(self) -> float:
        """Kish's: how many unweighted rows would say as much."""
        return self.weight**2 / self.totals[1] if self.weight else 0.0


@dataclass(frozen=True, eq=False)
class Reference:
    """A histogram's bins are: no value, below the first edge, and from each edge on."""

    edges: Floats  # of each input in turn, and then of the scores
    sizes: Ints  # how many edges each has
    classes: int
    spread: float  # how far a score usually lies from the mean
    training: Floats  # the vector of training's counts

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.edges, self.sizes, self.classes, self.spread, self.training)

    @cached_property
    def locator(self) -> Locator:
        by_histogram: Any = np.split(self.edges, self.sizes.cumsum()[:-1])
        return Locator(range(len(self.sizes)), by_histogram)

    def bins_of(self, histogram: int) -> slice:
        return slice(*self.locator.firsts[histogram : histogram + 2])

    def counts(self, vector: Floats | None = None) -> Counts:
        """With no vector, of no rows."""
        inputs, bins = len(self.sizes) - 1, len(self.edges) + 2 * len(self.sizes)
        ends = np.cumsum([3, self.classes, self.classes, inputs, bins])
        vector = np.zeros(ends[-1]) if vector is None else vector
        return Counts(vector, *np.split(vector, ends[:-1]))

    @cached_property
    def seen(self) -> Counts:
        return self.counts(self.training)

    @cached_property
    def centres(self) -> Floats:
        """A value that stands for each bin. A bin of one value is too narrow to leave it."""
        starts, firsts = self.locator.starts, self.locator.firsts
        centres: Floats = starts + np.append(np.diff(starts), 0) / 2
        centres[firsts[:-1]], centres[firsts[1:] - 1] = np.nan, starts[firsts[1:] - 1]
        centres[firsts[:-1] + 1] = starts[firsts[:-1] + 2]
        return centres

    def made_up_rows(self, count: int) -> Values:
        """Each column as in training, but drawn apart from the others."""
        inputs, random = len(self.sizes) - 1, np.random.default_rng(0)
        shares = np.arange(inputs) + random.uniform(1e-6, 1 - 1e-6, (count, inputs))
        bins = (self.seen.bins / self.seen.weight).cumsum().searchsorted(shares)
        return Values(self.centres[bins])

    def is_sound(self, levels: list[int]) -> bool:
        """Whether one from a file agrees with itself, and with inputs of so many levels."""
        if len(self.sizes) != len(levels) + 1 or not 0 < self.sizes.min() <= self.sizes.max() < 1e5:
            return False
        if self.sizes.sum() != len(self.edges) or len(self.training) != len(self.counts().vector):
            return False
        firsts, starts = self.locator.firsts, self.locator.starts
        return bool(
            self.spread >= 0
            and 0 <= self.training.min() <= self.training.max() < 1e100
            and min(self.seen.weight, *self.seen.totals[:2]) >= 1
            and np.allclose(np.add.reduceat(self.seen.bins, firsts[:-1]), self.seen.weight, 1e-9)
            and np.count_nonzero(np.diff(starts) <= 0) == len(levels)
            and all(
                np.array_equal(starts[self.bins_of(at)][2:], level_edges(count))
                and not self.seen.bins[[firsts[at] + 1, firsts[at + 1] - 1]].any()
                for at, count in enumerate(levels)
                if count
            )
        )


def level_edges(levels: int) -> Floats:
    """Each level is the centre of its bin. The bin after the last stays empty."""
    return np.arange(-0.5, levels, dtype=np.float64)
