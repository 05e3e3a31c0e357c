"""The cost over all rows, with its gradient and its Gram matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from linclf.arrays import Floats, Ints, spans, spread
from linclf.learning import kernels
from linclf.learning.design import Design
from linclf.learning.rules import Rule, neuron_count
from linclf.threads import each

# A block stays in the processor's cache between its scores and its gradient.
_BLOCK_CELLS = 60_000
# The rows are always cut the same way, so that sums do not depend on the number of cores.
_PARTS = 8
# Fewer cells than this, or than twice this for a lone neuron, do not repay waking a thread.
_PART_CELLS, _CELLS_A_WEIGHT = 500_000, 50

# Some rows, and their part of the design.
Stretch = tuple[slice, Design]


@dataclass(frozen=True)
class Objective:
    design: Design
    labels: Ints  # int32 class positions
    class_weights: Floats
    rule: Rule
    l2: float

    @cached_property
    def shape(self) -> tuple[int, int]:
        return neuron_count(len(self.class_weights)), self.design.width + 1

    @property
    def first_class(self) -> int:
        """The class of neuron 0. A lone neuron stands for the second of two."""
        return len(self.class_weights) - self.shape[0]

    @cached_property
    def row_weights(self) -> Floats:
        weights, given = self.class_weights[self.labels], self.design.row_weights
        return weights * given if len(given) else weights

    def penalty(self, weights: Floats) -> float:
        return 0.5 * self.l2 * float(np.square(weights[:, :-1]).sum()) if self.l2 else 0.0

    def with_penalty(self, weights: Floats, cost: float, gradient: Floats) -> tuple[float, Floats]:
        if self.l2:
            gradient[:, :-1] += self.l2 * weights[:, :-1]
        return cost + self.penalty(weights), gradient

    def at(self, weights: Floats) -> tuple[float, Floats]:
        """The cost, and its gradient."""
        return self.with_penalty(weights, *self.unpenalised(weights))

    def unpenalised(self, weights: Floats) -> tuple[float, Floats]:
        # BLAS gains by sharing a row among neurons. With one, the kernel's single pass is quicker.
        return self._of_layer(weights) if len(weights) > 1 else self._of_neuron(weights)

    def _of_neuron(self, weights: Floats) -> tuple[float, Floats]:
        def add(rows: slice, part: Design, total: Floats) -> None:
            total[0] += kernels.neuron_gradient(
                *part.arrays, self.labels[rows], self.class_weights, part.row_weights,
                weights, total[None, 1:], self.first_class, self.rule.code,
            )  # fmt: skip

        least_rows = _PART_CELLS // (2 * self.design.row_cells)
        total = self._sum_blocks(add, (1 + weights.size,), least_rows)
        return float(total[0]), total[None, 1:]

    def _of_layer(self, weights: Floats) -> tuple[float, Floats]:
        dense, across = self.design.numbers.shape[1], np.ascontiguousarray(weights.T)

        def add(rows: slice, part: Design, total: Floats) -> None:
            z, gradient = part.numbers @ across[:dense], total[1:].reshape(across.shape)
            total[0] += kernels.layer_gradient(
                z, *part.arrays[1:], self.labels[rows], self.class_weights, part.row_weights,
                across, gradient, self.rule.code,
            )  # fmt: skip
            gradient[:dense] -= part.numbers.T @ z

        total = self._sum_blocks(add, (1 + weights.size,))
        return float(total[0]), np.ascontiguousarray(total[1:].reshape(across.shape).T)

    @cached_property
    def gram(self) -> Floats:
        """XᵀX under the rows' weights, bias column included."""
        is_even = (self.class_weights == 1).all() and not len(self.design.row_weights)
        return self.weighted_gram(None if is_even else self.row_weights)

    def weighted_gram(self, row_weights: Floats | None) -> Floats:
        dense, size = self.design.numbers.shape[1], self.shape[1]

        def add(rows: slice, part: Design, gram: Floats) -> None:
            block = scaled = part.numbers
            weights = np.ones(len(block))
            if row_weights is not None:
                weights = row_weights[rows]
                scaled = block * np.sqrt(weights)[:, None]
            kernels.add_sparse_gram(*part.arrays, weights, gram)
            gram[:dense, :dense] += scaled.T @ scaled

        gram = self._sum_blocks(add, (size, size), least_rows=max(4 * dense, 2_000))
        gram[:dense, dense:] = gram[dense:, :dense].T
        return gram

    @cached_property
    def row_norms(self) -> Floats:
        """Each row's squared length under its class weight, bias column included."""
        norms = np.empty(len(self.design))

        def measure(blocks: list[Stretch]) -> None:
            for rows, part in blocks:
                np.vecdot(part.numbers, part.numbers, out=norms[rows])

        each(measure, self._parts(), self.design.cells)
        norms += self.design.codes.shape[1] + 1
        if self.design.is_sparse:
            sparse = self.design.sparse
            norms += np.bincount(sparse.rows, np.square(sparse.values[sparse.used]), len(norms))
        norms *= self.row_weights
        return norms

    def sampled(self, most: int) -> Self:
        """Evenly spaced rows, weighted to stand for all of them."""
        if len(self.design) <= most:
            return self
        rows = spread(len(self.design), most)
        labels = np.ascontiguousarray(self.labels[rows])
        weights = self.class_weights * len(self.design) / len(labels)
        return replace(self, design=self.design[rows], labels=labels, class_weights=weights)

    def _parts(self, least_rows: int = 0) -> list[list[Stretch]]:
        """Even shares of the rows for the cores, each in blocks. Kept, as every pass needs them."""
        if least_rows not in self._cuts:
            rows, row_cells = len(self.design), self.design.row_cells + self.shape[0]
            # Each part has a gradient of its own to clear and to add, which its cells must repay.
            worth = max(2, self.design.cells // (_CELLS_A_WEIGHT * self.shape[1]))
            cells = _PART_CELLS * (2 if self.shape[0] == 1 else 1)
            size = max(_BLOCK_CELLS // row_cells, least_rows, 32)
            # No more parts than blocks, since each may hold a Gram matrix.
            count = min(_PARTS, worth, 1 + rows * row_cells // cells, -(-rows // size))
            self._cuts[least_rows] = [
                [(block, self.design[block]) for block in spans(part.stop, size, part.start)]
                for part in spans(rows, -(-rows // count))
            ]
        return self._cuts[least_rows]

    @cached_property
    def _cuts(self) -> dict[int, list[list[Stretch]]]:
        return {}

    def _sum_blocks(
        self,
        add: Callable[[slice, Design, Floats], None],
        shape: tuple[int, ...],
        least_rows: int = 0,
    ) -> Floats:
        def sum_part(blocks: list[Stretch]) -> Floats:
            total = np.zeros(shape)
            # Each thread has its own error state, and a diverging run is judged by its costs.
            with np.errstate(over="ignore", invalid="ignore"):
                for rows, part in blocks:
                    add(rows, part, total)
            return total

        parts = self._parts(least_rows)
        first, *others = each(sum_part, parts, len(parts) * _PART_CELLS)
        return sum(others, first)
