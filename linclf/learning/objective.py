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
_PART_CELLS = 500_000


@dataclass(frozen=True)
class Objective:
    design: Design
    labels: Ints  # int32 class positions
    class_weights: Floats
    rule: Rule
    l2: float

    @property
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
        dense, first_class, rule = self.design.numbers.shape[1], self.first_class, self.rule.code
        # BLAS gains by sharing a row among neurons. With one, the kernel's single pass is quicker.
        by_blas = len(weights) > 1
        across = np.ascontiguousarray(weights[:, :dense].T)

        def add(rows: slice, total: Floats) -> None:
            gradient, part = total[1:].reshape(weights.shape), self.design[rows]
            block = part.numbers
            z = block @ across if by_blas else np.zeros((len(block), 1))
            total[0] += kernels.batch_errors(
                z, block[:, :0] if by_blas else block, *part.arrays[1:], self.labels[rows],
                self.class_weights, part.row_weights, weights, gradient, first_class, rule,
            )  # fmt: skip
            if by_blas:
                gradient[:, :dense] -= z.T @ block

        least_rows = 0 if by_blas else _PART_CELLS // (2 * self.design.row_cells)
        total = self._sum_blocks(add, (1 + weights.size,), least_rows)
        return float(total[0]), total[1:].reshape(weights.shape)

    @cached_property
    def gram(self) -> Floats:
        """XᵀX under the rows' weights, bias column included."""
        is_even = (self.class_weights == 1).all() and not len(self.design.row_weights)
        return self.weighted_gram(None if is_even else self.row_weights)

    def weighted_gram(self, row_weights: Floats | None) -> Floats:
        numbers = self.design.numbers
        dense, size = numbers.shape[1], self.shape[1]

        def add(rows: slice, gram: Floats) -> None:
            block = scaled = numbers[rows]
            weights = np.ones(len(block))
            if row_weights is not None:
                weights = row_weights[rows]
                scaled = block * np.sqrt(weights)[:, None]
            kernels.add_sparse_gram(*self.design[rows].arrays, weights, gram)
            gram[:dense, :dense] += scaled.T @ scaled

        gram = self._sum_blocks(add, (size, size), least_rows=max(4 * dense, 2_000))
        gram[:dense, dense:] = gram[dense:, :dense].T
        return gram

    @cached_property
    def row_norms(self) -> Floats:
        """Each row's squared length under its class weight, bias column included."""
        numbers, norms = self.design.numbers, np.empty(len(self.design))

        def measure(blocks: list[slice]) -> None:
            for rows in blocks:
                np.vecdot(numbers[rows], numbers[rows], out=norms[rows])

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

    def _parts(self, least_rows: int = 0) -> list[list[slice]]:
        row_cells = self.design.row_cells + self.shape[0]
        blocks = spans(len(self.design), max(_BLOCK_CELLS // row_cells, least_rows, 32))
        count = min(_PARTS, 1 + len(self.design) * row_cells // _PART_CELLS)
        return [blocks[part] for part in spans(len(blocks), -(-len(blocks) // count))]

    def _sum_blocks(
        self, add: Callable[[slice, Floats], None], shape: tuple[int, ...], least_rows: int = 0
    ) -> Floats:
        def sum_part(blocks: list[slice]) -> Floats:
            total = np.zeros(shape)
            # Each thread has its own error state, and a diverging run is judged by its costs.
            with np.errstate(over="ignore", invalid="ignore"):
                for rows in blocks:
                    add(rows, total)
            return total

        parts = self._parts(least_rows)
        first, *others = each(sum_part, parts, len(parts) * _PART_CELLS)
        return sum(others, first)
