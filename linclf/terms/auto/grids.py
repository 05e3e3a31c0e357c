"""A variable's bins for training, its knots for the model, and its smoothest directions."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.learning import table_kernels
from linclf.learning.additive import Bins

# Under 1, the random walk of a curve's prior is rougher than Brownian motion, as thresholds are.
_ROUGHNESS = 0.6
# In a pair's prior, beside a walk of variance 1: a slope for each deviation, and having no value.
_PAIR_SLOPE, _PAIR_MISSING = 0.02, 0.5
_PAIR_LEVELS, _DEPARTURES = 20, 8


class Resolution(NamedTuple):
    bins: int
    curve_knots: int
    pair_bins: int


class Directions(NamedTuple):
    """Functions of a variable that over the rows are uncorrelated, with mean 0 and variance 1."""

    values: Floats  # (directions, bins)
    variances: Floats  # each one's share of the prior, the largest first


class Side(NamedTuple):
    """A variable as one side of a pair, in coarser bins."""

    edges: Floats
    bin_of: Bins  # for each of the grid's bins
    directions: Directions


@dataclass(frozen=True)
class Grid:
    """Bin 0 is for no value. Every other row counts as the nearest of `points`."""

    points: Floats
    shares: Floats  # of the rows, in each bin
    is_category: bool
    resolution: Resolution

    @classmethod
    def of_levels(cls, values: Floats, levels: int, resolution: Resolution) -> Self:
        counts = np.bincount(np.fmax(values + 1, 0).astype(np.intp), minlength=max(levels, 2) + 1)
        return cls(np.arange(max(levels, 2), dtype=float), counts / len(values), True, resolution)

    @classmethod
    def of_numbers(cls, values: Floats, resolution: Resolution) -> Self:
        ordered, bins = np.sort(values), resolution.bins
        ordered = ordered[: ordered.searchsorted(np.nan)]
        is_new = np.append(True, ordered[1:] - ordered[:-1] > 1e-290)[: len(ordered)]
        points = distinct = ordered[is_new]
        if len(distinct) < 2:
            first = distinct[0] if len(distinct) else 0.0
            points = np.array([first, first + max(abs(first), 1.0)])
        # Whole numbers get twice the bins, since each may be a code.
        elif len(distinct) > 2 * bins or (len(distinct) > bins and (distinct % 1).any()):
            # Even steps keep a long tail from being one bin.
            steps = np.linspace(distinct[0], distinct[-1], bins // 16 + 2)[:-1]
            picks = [
                distinct.searchsorted(ordered[_even(len(ordered), bins * 5 // 8)], "right") - 1,
                _even(len(distinct), bins * 5 // 16),
                distinct.searchsorted(steps),
            ]
            points = distinct[np.flatnonzero(np.bincount(np.concatenate(picks)))]
        ends = ordered.searchsorted(_halfway(points))
        counts = np.diff(np.concatenate([[len(ordered) - len(values), 0], ends, [len(ordered)]]))
        return cls(points, counts / len(values), False, resolution)

    def bins(self, values: Floats) -> Bins:
        if self.is_category:
            return np.fmax(values + 1, 0).astype(np.uint16)
        edges, bins = (
            np.full(1 << (len(self.points) - 1).bit_length(), np.inf),
            np.empty(len(values), np.uint16),
        )
        edges[: len(self.points) - 1] = _halfway(self.points)
        table_kernels.find_bins(np.ascontiguousarray(values), edges, bins)
        return bins

    @cached_property
    def _present(self) -> Floats:
        """Each point's share of the rows that have a value."""
        return self.shares[1:] / max(float(self.shares[1:].sum()), 1e-12)

    @property
    def median_bin(self) -> int:
        return 1 + min(int(self._present.cumsum().searchsorted(0.5)), len(self.points) - 1)

    @cached_property
    def line(self) -> Floats:
        """The value at each bin, in standard deviations. No value is the mean."""
        centred = (self.points - self._present @ self.points) / (self.points[-1] - self.points[0])
        return np.append(0.0, centred / (np.sqrt(self._present @ centred**2) or 1.0))

    @cached_property
    def knots(self) -> Ints:
        """The curve's, as positions among `points`."""
        return self._spread_out(self.resolution.curve_knots)

    def _spread_out(self, count: int) -> Ints:
        """Mostly by rows, and partly by values, so that a column of mostly zeros has a shape."""
        if len(self.points) <= count:
            return np.arange(len(self.points))
        by_rows = np.minimum(self._present, 1 / count)
        room = 0.75 * by_rows / by_rows.sum() + 0.25 / len(by_rows)
        middles = room.cumsum() - room / 2
        targets = middles[0] + np.arange(count) * ((middles[-1] - middles[0]) / (count - 1))
        return np.flatnonzero(np.bincount(_halfway(middles).searchsorted(targets)))

    @cached_property
    def curve_basis(self) -> Directions:
        """Of a random walk over the knots, straight between them."""
        steps = np.arange(len(self.knots))
        position = np.interp(self.points, self.points[self.knots], steps)
        between = np.zeros((len(steps), len(self.shares)))
        between[:, 1:] = np.maximum(1 - np.abs(position - steps[:, None]), 0)
        at_knots, variances = _directions(_walk(len(steps)), between[:, 1:] @ self._present)
        return Directions(at_knots @ between, variances)

    @property
    def departures(self) -> Directions:
        """The curve's first few directions, less what the line can do."""
        values, variances = (part[:_DEPARTURES] for part in self.curve_basis)
        weighted = self.line * self.shares / (self.shares @ self.line**2)
        return Directions(values - np.outer(values @ weighted, self.line), variances)

    @cached_property
    def side(self) -> Side:
        if self.is_category:
            centres = np.arange(min(len(self.points), _PAIR_LEVELS))
            prior = np.eye(len(centres) + 1)
        else:
            centres = self._spread_out(self.resolution.pair_bins)
            line, prior = self.line[1 + centres], np.zeros((len(centres) + 1,) * 2)
            present = _walk(len(centres)) + _PAIR_SLOPE * np.outer(line, line)
            prior[1:, 1:] = _centred(present, np.full(len(centres), 1 / len(centres)))
            prior[0, 0] = _PAIR_MISSING
        # Each coarse bin ends where a fine one does, so training and the model agree on every row.
        lasts = (centres[1:] + centres[:-1]) // 2
        bin_of = np.append(0, 1 + lasts.searchsorted(np.arange(len(self.points))))
        directions = _directions(prior, np.bincount(bin_of, self.shares).astype(float))
        return Side(_halfway(self.points)[lasts], bin_of.astype(np.uint16), directions)


def _even(total: int, count: int) -> Ints:
    return np.arange(count) * (total - 1) // (count - 1)


def _halfway(points: Floats) -> Floats:
    """Above the lower of each two points, even where they are neighbouring floats."""
    return np.maximum((points[1:] + points[:-1]) / 2, np.nextafter(points[:-1], np.inf))


@cache
def _walk(knots: int) -> Floats:
    """The covariance, up to a constant, of a walk whose whole length has variance 1."""
    steps = np.arange(knots) / (knots - 1)
    covariance: Floats = -0.5 * np.abs(steps - steps[:, None]) ** _ROUGHNESS
    return covariance


def _centred(covariance: Floats, shares: Floats) -> Floats:
    means = covariance @ shares
    return covariance - means - means[:, None] + float(means @ shares)


def _directions(prior: Floats, shares: Floats) -> Directions:
    """The prior's principal components over rows with these shares."""
    centred, roots = _centred(prior, shares), np.sqrt(shares)
    variances, vectors = np.linalg.eigh(centred * roots * roots[:, None])
    kept = np.flatnonzero(variances > max(1e-7 * variances[-1], 1e-12))[::-1]
    # Through the prior, so that a bin with no rows gets its neighbours' values.
    values = (vectors[:, kept].T * roots) @ centred / variances[kept, None]
    return Directions(values, variances[kept] / (variances[kept].sum() or 1))
