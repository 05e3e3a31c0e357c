"""Logistic regression on binned rows, with a penalty for each group of coefficients.

Each table has a cell for each bin of one column, or of two. Components fill the tables from
coefficients, in bases that make those nearly independent. The cost's curvature is then nearly
diagonal, which is all that the solver and the choice of penalties need.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints, spans
from linclf.learning import table_kernels
from linclf.learning.quasi_newton import minimise
from linclf.threads import WORTH_THREADS, each

Bins = NDArray[np.uint16]
Table = tuple[int, ...]  # its columns

# The rows are always cut the same way, so that sums do not depend on the number of cores.
_LEAST_PART_CELLS, _PART_CELLS, _PARTS = 60_000, 2_000_000, 8
_MEMORY = 8
_FACTOR_PRECISION = 4.0
# The diagonal counts what correlated terms share once for each, and so overstates their freedom.
_FREEDOM_DISCOUNT = 1.2
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-7, 30.0


@dataclass(eq=False)
class Component:
    """Coefficients with one penalty. The prior variance of each is `variance * shape`."""

    table: Table
    kind: str  # components of a kind inform each other's penalties
    left: Floats | None  # (directions, bins). None: a coefficient for each bin
    right: Floats  # (directions, bins); with no `left`, the bins' shares of the rows
    shape: Floats
    variance: float
    coefficients: Floats | None = None  # (neurons, directions)
    freedom: float = 0.0  # its effective degrees of freedom

    @property
    def cells(self) -> int:
        return int(self.right.shape[1] * (1 if self.left is None else self.left.shape[1]))


@dataclass(frozen=True)
class BinnedRows:
    labels: Ints  # int32
    weights: Floats
    classes: int
    prior: Floats  # (neurons,): the scores of knowing nothing, to which all else is added
    # (offsets, neurons, rows): other models' scores, each added with a factor that is learned.
    offsets: Floats

    @classmethod
    def of(cls, labels: Ints, weights: Floats, classes: int) -> Self:
        shares = np.log(np.bincount(labels, weights, classes) + 0.5)
        prior = np.diff(shares) if classes == 2 else shares - shares.mean()
        return cls(labels, weights, classes, prior, np.empty((0, len(prior), len(labels))))

    def __getitem__(self, rows: Ints | slice) -> Self:
        picked = self.labels[rows], self.weights[rows]
        return type(self)(*picked, self.classes, self.prior, self.offsets[:, :, rows])


def table_codes(
    components: Sequence[Component], bins_of: Callable[[Table], Bins], rows: int
) -> Bins:
    """(rows, tables): each row's cell in each of the components' tables."""
    bins = list(map(bins_of, dict.fromkeys(component.table for component in components)))
    codes = np.empty((rows, len(bins)), np.uint16)
    for part in spans(rows if bins else 0, 8_192):
        codes[part] = np.array([own[part] for own in bins]).T
    return codes


class AdditiveObjective:
    """The log loss of these components.

    Weights have a row a neuron: the components' coefficients, and then the tail. That is each
    offset's factor less 1, which only the first row holds, and the bias.
    """

    def __init__(
        self,
        components: Sequence[Component],
        codes: Bins,
        rows: BinnedRows,
        room: Floats | None = None,
    ) -> None:
        """`codes` come from `table_codes`. `room` has two floats for each row and neuron."""
        self.components, self.rows, count = list(components), rows, len(rows.labels)
        cells = {component.table: component.cells for component in components}
        ends = np.cumsum([0, *cells.values()]).tolist()
        self._tables = {table: slice(*ends[at : at + 2]) for at, table in enumerate(cells)}
        self._starts, self._cells, self._codes = np.array(ends[:-1], np.uint32), ends[-1], codes
        self.sizes = [len(component.shape) for component in components]
        self.firsts = np.cumsum([0, *self.sizes])[:-1]
        self.count = sum(self.sizes)
        self._layout, self._bases = self._lay_out()
        shape = 2, len(rows.prior), count
        self.slopes, self._curvatures = np.empty(shape) if room is None else room.reshape(shape)
        work = self._codes.size * len(self.slopes)
        parts = (
            min(_PARTS, 2 * (1 + work // (2 * _PART_CELLS))) if work > 2 * _LEAST_PART_CELLS else 1
        )
        self._parts = spans(count, -(-count // parts))

    def _lay_out(self) -> tuple[Ints, Floats]:
        layout, bases, size = [], [], 0
        for component, first in zip(self.components, self.firsts.tolist(), strict=True):
            left = np.empty((0, 0)) if component.left is None else component.left
            sides = (size, *left.shape, size + left.size, *component.right.shape)
            layout.append((first, self._tables[component.table].start, *sides))
            bases += [left.ravel(), component.right.ravel()]
            size += left.size + component.right.size
        return np.array(layout, np.int64).reshape(-1, 8), np.concatenate([[], *bases])

    def _expanded(self, weights: Floats) -> Floats:
        cells = np.zeros((len(weights), self._cells))
        table_kernels.expand(weights, self._layout, self._bases, cells)
        return cells

    def factors(self, weights: Floats) -> Floats:
        return 1 + weights[0, self.count : -1]

    def tables(self, weights: Floats) -> dict[Table, Floats]:
        """(neurons, cells) for each."""
        cells = self._expanded(weights)
        return {table: cells[:, span] for table, span in self._tables.items()}

    def at(self, weights: Floats) -> tuple[float, Floats]:
        """The loss and its gradient. `slopes` is left with its slope in each row's scores."""
        cells, rows, z = self._expanded(weights), self.rows, self.slopes
        z[:] = weights[:, -1:] + rows.prior[:, None]
        for factor, offset in zip(self.factors(weights), rows.offsets, strict=True):
            z += factor * offset

        def run(part: slice) -> tuple[float, Floats]:
            loss = table_kernels.log_loss(
                self._codes,
                self._starts,
                cells,
                rows.labels,
                rows.weights,
                z,
                part.start,
                part.stop,
            )
            return loss, self._by_cell(z, part)

        losses, sums = zip(*each(run, self._parts, WORTH_THREADS), strict=True)
        return sum(losses), self._by_coefficient(sums, z, is_squared=False)

    def curvatures(self) -> Floats:
        """The loss's second derivative in each row's scores, at the weights last given to `at`."""
        for part in spans(len(self.rows.labels), _PART_CELLS // 8 // len(self.slopes)):
            sizes = np.abs(self.slopes[:, part])
            np.maximum(
                sizes * (1 - sizes / self.rows.weights[part]), 0, out=self._curvatures[:, part]
            )
        return self._curvatures

    def diagonal(self) -> Floats:
        """Of the Hessian at those weights."""
        return self._summed(self.curvatures(), is_squared=True)

    def sums(self, slopes: Floats, curvatures: Floats) -> tuple[Floats, Floats]:
        """The gradient and that diagonal, without the tail, at another model's scores."""
        return self._summed(slopes, False)[:, : self.count], self._summed(curvatures, True)[
            :, : self.count
        ]

    def _summed(self, by_row: Floats, is_squared: bool) -> Floats:
        sums = each(lambda part: self._by_cell(by_row, part), self._parts, WORTH_THREADS)
        return self._by_coefficient(sums, by_row, is_squared)

    def _by_cell(self, by_row: Floats, part: slice) -> Floats:
        sums = np.zeros((len(by_row), self._cells))
        table_kernels.add_to_cells(self._codes, self._starts, by_row, sums, part.start, part.stop)
        return sums

    def _by_coefficient(self, sums: Sequence[Floats], by_row: Floats, is_squared: bool) -> Floats:
        found = np.zeros((len(by_row), self.count + len(self.rows.offsets) + 1))
        bases = self._squared_bases if is_squared else self._bases
        table_kernels.contract(sum(sums[1:], sums[0]), self._layout, bases, found, not is_squared)
        for at, offset in enumerate(self.rows.offsets, self.count):
            found[0, at] = np.vdot(by_row, offset * offset if is_squared else offset)
        found[:, -1] = by_row.sum(axis=1)
        return found

    @cached_property
    def _squared_bases(self) -> Floats:
        return np.square(self._bases)


class AdditiveFit:
    """Minimises the loss and the penalties, from where each component last stood."""

    def __init__(self, objective: AdditiveObjective, tail: Floats) -> None:
        self.objective, self._components = objective, objective.components
        self._shape = np.concatenate([[], *(component.shape for component in self._components)])
        parts = [
            np.zeros((len(tail), len(c.shape))) if c.coefficients is None else c.coefficients
            for c in self._components
        ]
        self.weights = np.hstack([*parts, tail])
        self._latest, self._diagonal = objective.at(self.weights), objective.diagonal()
        self._precisions = self._current_precisions()

    def _current_precisions(self) -> Floats:
        variances = np.repeat([c.variance for c in self._components], self.objective.sizes)
        offsets, classes = len(self.objective.rows.offsets), self.objective.rows.classes
        # Offsets bring a bias of their own, which a few held-out rows a class must not spoil.
        tail = [*[_FACTOR_PRECISION] * offsets, classes**2 / 10 if offsets else 0.0]
        return np.concatenate([1 / (variances * self._shape), tail])

    def factor_significance(self) -> Floats:
        """Each offset's factor, in standard errors."""
        curvature = self._diagonal[0, self.objective.count : -1]
        return self.objective.factors(self.weights) * np.sqrt(curvature)

    @property
    def cost(self) -> float:
        return self._penalised(self.weights)[0]

    def _penalised(self, weights: Floats) -> tuple[float, Floats]:
        (loss, gradient), pull = self._latest, weights * self._precisions
        return loss + 0.5 * float(np.vdot(pull, weights)), gradient + pull

    def steps(self, tolerance: float) -> Iterator[float]:
        """Moves the weights, and yields the new cost, until a step would gain too little."""
        scale = 1 / (self._diagonal + self._precisions + 1e-9)

        def evaluate(weights: Floats) -> tuple[float, Floats]:
            self._latest = self.objective.at(weights)
            return self._penalised(weights)

        start = self._penalised(self.weights)
        for cost, step in minimise(
            evaluate, lambda x: x * scale, self.weights, start, tolerance, _MEMORY
        ):
            self.weights += step
            yield cost

    def update_penalties(self) -> None:
        """Fellner and Schall's step towards the variances that make the rows likeliest."""
        self._diagonal, firsts = self.objective.diagonal(), self.objective.firsts
        if not (count := self.objective.count):
            return
        learned = self._diagonal[:, :count] / (self._diagonal + self._precisions)[:, :count]
        freedom = np.add.reduceat(learned.sum(axis=0), firsts)
        squares = np.add.reduceat(
            np.square(self.weights[:, :count]).sum(axis=0) / self._shape, firsts
        )
        # Each component borrows one degree of freedom from the others of its kind.
        kinds = np.unique([c.kind for c in self._components], return_inverse=True)[1]
        pooled = np.bincount(kinds, squares) / (np.bincount(kinds, freedom) + 1e-12)
        variances = _FREEDOM_DISCOUNT * (squares + pooled[kinds]) / (freedom + 1)
        variances = variances.clip(_LEAST_VARIANCE, _MOST_VARIANCE)
        for component, variance, free in zip(
            self._components, variances.tolist(), freedom.tolist(), strict=True
        ):
            component.variance, component.freedom = variance, free
        self._precisions = self._current_precisions()

    def finish(self) -> Floats:
        """Leaves the coefficients with their components, and returns the tail."""
        starts, sizes = self.objective.firsts.tolist(), self.objective.sizes
        for component, first, size in zip(self._components, starts, sizes, strict=True):
            component.coefficients = self.weights[:, first : first + size]
        return self.weights[:, self.objective.count :]
