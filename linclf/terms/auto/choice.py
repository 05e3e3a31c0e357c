"""From training rows to automatic terms, and to their weights under the learned penalties."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linclf.arrays import Floats, Ints, seeded_rows
from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.learning.additive import (
    AdditiveFit,
    AdditiveObjective,
    BinnedRows,
    Bins,
    Table,
)
from linclf.terms.auto.grids import Grid, Resolution
from linclf.terms.auto.search import Search, codes_of
from linclf.terms.auto.texts import Folds, model_of_useful_texts
from linclf.terms.candidates import Candidate, Numbering, find_candidates
from linclf.terms.curves import Curve, Curves
from linclf.terms.ngrams import NGrams
from linclf.terms.one_hot import OneHot
from linclf.terms.pairs import Axis, Pairs
from linclf.threads import each_column

DEFAULT_PAIRS = 40
_SIGNIFICANT = 2.5  # in standard errors
# Terms and penalties are chosen on this many rows, and then weighted on all.
_SEARCH_ROWS = 150_000
# Bounds that keep wide tables, and many classes, quick to train and small to load.
_BINS, _CURVE_WEIGHTS, _PAIR_WEIGHTS = 250_000, 40_000, 600_000


@dataclass(frozen=True)
class Wishes:
    pairs: int | None
    suspects: Collection[str]
    make_folds: Callable[[], Folds]
    # A rule with no smoothing penalty would learn fine terms by heart.
    is_penalised: bool


def _resolution(rows: int, variables: int, neurons: int, is_penalised: bool) -> Resolution:
    root, crowd = rows**0.5, variables * neurons**0.5
    knots = int(
        np.clip(min(root / 2, _CURVE_WEIGHTS / crowd), min(8, 2e6 / variables / neurons), 32)
    )
    pair_bins = int(
        np.clip(root / 1.5 / max(neurons / 8, 1) ** 0.5, 10, 32 if rows < 50_000 else 48)
    )
    bins = int(np.clip(_BINS / crowd, 32, 255))
    if not is_penalised:
        return Resolution(
            bins, int(np.clip(min(root / 5, knots), 3, 12)), int(np.clip(root / 16, 2, 4)) * 2
        )
    return Resolution(bins, max(knots, 2), pair_bins)


class AutomaticTerms:
    def __init__(
        self,
        inputs: list[Input],
        columns: Columns,
        rows: BinnedRows,
        wishes: Wishes,
        after_step: Callable[[], None],
    ) -> None:
        self._candidates = find_candidates(inputs, columns, rows.labels, wishes.suspects)
        self._resolution = _resolution(
            len(columns), max(len(self._candidates), 1), len(rows.prior), wishes.is_penalised
        )
        binned = each_column(
            lambda each: self._binned(each, columns), self._candidates, len(columns)
        )
        self._grids, all_bins = [grid for grid, _ in binned], [bins for _, bins in binned]
        needs_one = all(candidate.is_optional for candidate in self._candidates)
        self._text = model_of_useful_texts(
            inputs, columns, rows, wishes.suspects, wishes.make_folds,
            needs_one=needs_one, is_alone=not self._candidates, after_step=after_step,
        )  # fmt: skip
        self._run_search(all_bins, rows, wishes, after_step)
        # Text that helps alone may add nothing to the other columns.
        is_optional = not needs_one and all(
            inputs[at].name in wishes.suspects for at in self._ngrams
        )
        if self._text and is_optional and self._search.factor_significance[0] < _SIGNIFICANT:
            self._text = None
            self._run_search(all_bins, rows, wishes, after_step)
        self._given: AdditiveObjective | None = None
        self._kinds: dict[Table, set[str]] = {}
        for component in self._search.components:
            self._kinds.setdefault(component.table, set()).add(component.kind)
        used = {at for table in self._kinds for at in table}
        self._numbering = Numbering.of(
            inputs, self._candidates, used, self._ngrams, wishes.suspects
        )
        self.encoder = self._numbering.encoder(
            inputs, [self._one_hot(), self._curves(), self._pairs()], self._ngrams
        )

    @property
    def _ngrams(self) -> dict[int, NGrams]:
        return self._text.terms if self._text else {}

    def _binned(self, candidate: Candidate, columns: Columns) -> tuple[Grid, Bins]:
        values = candidate.values(columns)
        if candidate.levels:
            grid = Grid.of_levels(values, candidate.levels, self._resolution)
        else:
            grid = Grid.of_numbers(values, self._resolution)
        return grid, grid.bins(values)

    def _run_search(
        self, bins: list[Bins], rows: BinnedRows, wishes: Wishes, after_step: Callable[[], None]
    ) -> None:
        if text := self._text:
            bins = [own[text.held] for own in bins]
            rows = replace(rows[text.held], offsets=text.held_scores[None])
        self._bins, self._rows, picked = bins, rows, seeded_rows(len(rows.labels), _SEARCH_ROWS)
        self._search = Search(
            self._candidates, self._grids, [own[picked] for own in bins], rows[picked], after_step
        )
        affordable = _PAIR_WEIGHTS // (len(rows.prior) * (self._resolution.pair_bins + 1) ** 2)
        pairs = (
            min(DEFAULT_PAIRS, affordable)
            if wishes.pairs is None
            else min(wishes.pairs, 4 * affordable)
        )
        if self._candidates:
            self._search.run(pairs, with_details=wishes.is_penalised)

    def _tables_of(self, kind: str) -> list[Table]:
        return [table for table, kinds in self._kinds.items() if kind in kinds]

    def _knots(self, at: int) -> Ints:
        grid: Grid = self._grids[at]
        kinds = self._kinds[at,]
        if "detail" in kinds:
            return np.arange(len(grid.points))
        return grid.knots if "curve" in kinds else grid.knots[[0, -1]]

    def _one_hot(self) -> OneHot:
        own = [at for (at,) in self._tables_of("category")]
        sizes = [self._candidates[at].levels for at in own]
        return OneHot(variables=[self._numbering.positions[at] for at in own], sizes=sizes)

    def _curves(self) -> Curves:
        positions = self._numbering.positions
        curves = [
            Curve(variable=positions[at], knots=self._grids[at].points[self._knots(at)].tolist())
            for (at,) in self._tables_of("line")
        ]
        return Curves(curves=curves)

    def _pairs(self) -> Pairs:
        tables = self._tables_of("pair")
        paired = sorted({at for table in tables for at in table})
        axes = [
            Axis(variable=self._numbering.positions[at], edges=self._grids[at].side.edges.tolist())
            for at in paired
        ]
        return Pairs(axes=axes, pairs=[(paired.index(a), paired.index(b)) for a, b in tables])

    def _codes(self, bins: Sequence[Bins], rows: int) -> Bins:
        return codes_of(self._search.components, self._grids, bins, rows)

    def codes(self, columns: Columns) -> Bins:
        pairs = zip(self._grids, self._candidates, strict=True)
        bins = [grid.bins(candidate.values(columns)) for grid, candidate in pairs]
        return self._codes(bins, len(columns))

    def use_rows(self, codes: Bins, labels: Ints, weights: Floats, room: Floats) -> None:
        """In place of its own, for the next final fit. Not for terms with text."""
        offsets = np.empty((0, len(self._rows.prior), len(labels)))
        rows = replace(self._rows, labels=labels, weights=weights, offsets=offsets)
        self._bins, self._given = [], AdditiveObjective(self._search.components, codes, rows, room)

    def final_fit(self) -> AdditiveFit:
        """On all the rows, from where the search ended."""
        objective = self._given or AdditiveObjective(
            self._search.components, self._codes(self._bins, len(self._rows.labels)), self._rows
        )
        return AdditiveFit(objective, self._search.tail)

    def objective_on(self, columns: Columns, rows: BinnedRows) -> AdditiveObjective:
        """For rows that were held out."""
        offsets = self._text.scores(columns).T[None].copy() if self._text else rows.offsets
        rows = replace(rows, prior=self._rows.prior, offsets=offsets)
        return AdditiveObjective(self._search.components, self.codes(columns), rows)

    def coefficients(self, fit: AdditiveFit) -> Floats:
        """(neurons, the encoder's width + 1)."""
        tables = fit.objective.tables(fit.weights)
        parts = [
            tables[at,][:, 1 : 1 + self._candidates[at].levels]
            for (at,) in self._tables_of("category")
        ]
        for (at,) in self._tables_of("line"):
            parts.append(tables[at,][:, [self._bin_for_no_value(at), *(1 + self._knots(at))]])
        for table in self._tables_of("pair"):
            first, second = (self._side_bins(at) for at in table)
            cells = tables[table].reshape(-1, len(first), len(second))
            parts.append(cells[:, first][:, :, second].reshape(len(cells), -1))
        bias = fit.weights[:, -1] + self._rows.prior
        if self._text:
            scaled = fit.objective.factors(fit.weights)[0] * self._text.coefficients
            parts.append(scaled[:, :-1])
            bias += scaled[:, -1]
        return np.hstack([*parts, bias[:, None]])

    def _bin_for_no_value(self, at: int) -> int:
        """Where training always had a number, no value counts as the median."""
        grid = self._grids[at]
        return 0 if grid.shares[0] or grid.is_category else grid.median_bin

    def _side_bins(self, at: int) -> list[int]:
        bin_of = self._grids[at].side.bin_of
        return [int(bin_of[self._bin_for_no_value(at)]), *range(1, int(bin_of[-1]) + 1)]
