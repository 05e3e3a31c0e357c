"""Grows an additive model: curves first, then whatever more the rows give evidence for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from linclf.learning.additive import (
    AdditiveFit,
    AdditiveObjective,
    BinnedRows,
    Bins,
    Component,
    Table,
    table_codes,
)
from linclf.terms.auto import evidence
from linclf.terms.auto.grids import Grid
from linclf.terms.candidates import Candidate

_ONE = np.ones((1, 1))
_PAIRED_VARIABLES = 30
# Steps and tolerance of the fits that only lead to a choice.
_STEPS, _TOLERANCE = 7, 1e-4
_LINE_VARIANCE, _CURVE_VARIANCE, _CATEGORY_VARIANCE = 0.1, 0.5, 0.2
_MOST_STEEPENING = 20
_NONLINEAR = 2.0  # in standard deviations


def codes_of(
    components: Sequence[Component], grids: Sequence[Grid], bins: Sequence[Bins], rows: int
) -> Bins:
    return table_codes(components, lambda table: _table_bins(table, grids, bins), rows)


def _table_bins(table: Table, grids: Sequence[Grid], bins: Sequence[Bins]) -> Bins:
    if len(table) == 1:
        return bins[table[0]]
    first, second = (grids[at].side.bin_of for at in table)
    cells: Bins = (first * (second[-1] + 1)).take(bins[table[0]]) + second.take(bins[table[1]])
    return cells


def _main_components(at: int, grid: Grid, variables: int, scores: int) -> list[Component]:
    """The variances are only where the search for them starts. Many variables share them."""
    share = min(1, _PAIRED_VARIABLES / variables)
    if grid.is_category:
        return [_each_bin(at, grid, "category", share * _CATEGORY_VARIANCE)]
    # Many classes need steep lines to part them, and penalties loosen only slowly.
    variance = share * _LINE_VARIANCE * min(scores, _MOST_STEEPENING)
    found = [Component((at,), "line", _ONE, grid.line[None], np.ones(1), variance)]
    if len(grid.knots) > 2:
        found.append(Component((at,), "curve", _ONE, *grid.curve_basis, share * _CURVE_VARIANCE))
    if 0 < grid.shares[0] < 1:
        is_missing = (np.arange(len(grid.shares)) == 0) - grid.shares[0]
        found.append(Component((at,), "missing", _ONE, is_missing[None], np.ones(1), 1.0))
    return found


def _each_bin(at: int, grid: Grid, kind: str, variance: float) -> Component:
    return Component((at,), kind, None, grid.shares[None], np.ones(len(grid.shares)), variance)


class Search:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        grids: Sequence[Grid],
        bins: Sequence[Bins],
        rows: BinnedRows,
        after_step: Callable[[], None],
    ) -> None:
        self._candidates, self._grids, self._bins, self._rows = candidates, grids, bins, rows
        self._after_step = after_step
        self.components: list[Component] = []
        self.factor_significance = np.zeros(len(rows.offsets))
        self.tail = np.zeros((len(rows.prior), len(rows.offsets) + 1))
        # Every factor starts at zero, as the coefficients do.
        self.tail[0, :-1] = -1

    def run(self, most_pairs: int, with_details: bool) -> None:
        mains = [
            _main_components(at, grid, len(self._grids), len(self.tail))
            for at, grid in enumerate(self._grids)
        ]
        wanted, waiting = list[Component](), list[Component]()
        for candidate, own in zip(self._candidates, mains, strict=True):
            (waiting if candidate.is_optional else wanted).extend(own)
        straight = [component for component in wanted if component.kind != "curve"]
        fit = self._fit(straight)
        curves = self._needed_curves([c for c in wanted if c.kind == "curve"])
        self.components = straight + curves
        # With curves it starts from zero again, or the lines would keep what curves fit better.
        if not curves:
            self._settle(fit)
        self._settle(self._fit(self.components))
        added = self._helpful(waiting) or ([] if wanted or len(self._rows.offsets) else mains[0])
        self._add(added + (self._details(self.components + added) if with_details else []))
        pairs = self._pairs(most_pairs)
        newly_used = {at for pair in pairs for at in pair.table} - {
            c.table[0] for c in self.components
        }
        self._add(pairs + [component for at in sorted(newly_used) for component in mains[at]])

    def objective(self, components: Sequence[Component]) -> AdditiveObjective:
        return AdditiveObjective(
            components,
            codes_of(components, self._grids, self._bins, len(self._rows.labels)),
            self._rows,
        )

    def _fit(self, components: Sequence[Component]) -> AdditiveFit:
        fit = AdditiveFit(self.objective(components), self.tail)
        for _ in islice(fit.steps(_TOLERANCE), _STEPS):
            self._after_step()
        self._slopes, self._curvatures = fit.objective.slopes, fit.objective.curvatures()
        return fit

    def _settle(self, fit: AdditiveFit) -> None:
        fit.update_penalties()
        self.tail, self.factor_significance = fit.finish(), fit.factor_significance()

    def _add(self, components: list[Component]) -> None:
        if components:
            self.components += components
            self._settle(self._fit(self.components))

    def _evidence(self, candidates: Sequence[Component]) -> evidence.Evidence:
        sums = self.objective(candidates).sums(self._slopes, self._curvatures)
        return evidence.of_components(candidates, *sums)

    def _needed_curves(self, curves: list[Component]) -> list[Component]:
        """All of them if the columns are nonlinear as a whole, and else those that plainly are."""
        if not curves:
            return []
        tests = [
            Component(c.table, c.kind, _ONE, *self._grids[c.table[0]].departures, 0) for c in curves
        ]
        # The slopes' own squares, since a fit on few rows leaves them smaller than chance would.
        gradient, spread = self.objective(tests).sums(self._slopes, np.square(self._slopes))
        if evidence.score_statistic(tests, gradient, spread) > _NONLINEAR:
            return curves
        found = evidence.of_components(tests, gradient, spread).discoveries(
            level=0.3, least_gain=1.5
        )
        return [replace(curves[at], variance=_CURVE_VARIANCE) for at in found]

    def _helpful(self, waiting: list[Component]) -> list[Component]:
        """All the components of each variable that has one that helps."""
        if not waiting:
            return []
        found = self._evidence(waiting).discoveries(level=0.02, least_gain=3)
        tables = {waiting[at].table for at in found}
        return [component for component in waiting if component.table in tables]

    def _details(self, components: list[Component]) -> list[Component]:
        """A weight for each bin, where single values matter: codes, limits, holidays."""
        candidates = [
            _each_bin(at, self._grids[at], "detail", 0)
            for at in (component.table[0] for component in components if component.kind == "line")
            if self._candidates[at].recurs and len(self._grids[at].points) > 2
        ]
        if not candidates:
            return []
        shown = self._evidence(candidates)
        found = shown.discoveries(level=0.3, least_gain=1.5)
        return [replace(candidates[at], variance=shown.variances[at]) for at in found]

    def _pairs(self, most: int) -> list[Component]:
        if most < 1:
            return []
        strength = np.zeros(len(self._grids))
        for component in self.components:
            strength[component.table[0]] += component.freedom * component.variance
        ranked = np.argsort(-strength, kind="stable")[:_PAIRED_VARIABLES].tolist()
        sides = {
            at: side
            for at in sorted(ranked)
            if len((side := self._grids[at].side).directions.values)
        }
        if len(sides) < 2:
            return []
        bins, variables = (
            [side.bin_of.take(self._bins[at]) for at, side in sides.items()],
            list(sides),
        )
        pairs, shown = evidence.of_pairs(list(sides.values()), bins, self._slopes, self._curvatures)
        tables = [(variables[first], variables[second]) for first, second in pairs.tolist()]
        # A date that only a doubtful pair uses would still be asked of every caller.
        is_unused = strength == 0
        shown.gains[is_unused[np.array(tables)].any(axis=1)] -= 5
        found = []
        for at in shown.discoveries(level=3, least_gain=1)[:most].tolist():
            first, second = (sides[variable].directions for variable in tables[at])
            shape = np.outer(first.variances, second.variances).ravel()
            # The screen saw only the smoothest directions, and so only part of the variance.
            variance = 4 * shown.variances[at]
            found.append(
                Component(tables[at], "pair", first.values, second.values, shape, variance)
            )
        return found
