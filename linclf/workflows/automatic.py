"""The default model: automatic terms under their learned penalties."""

from itertools import chain, count

import numpy as np

from linclf.arrays import Floats, Ints, spread
from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.learning.additive import AdditiveObjective, BinnedRows
from linclf.learning.design import State
from linclf.learning.hyperparameters import Hyperparameters, StopReason
from linclf.learning.step_size import rounded_down
from linclf.learning.trainer import Progress, Run
from linclf.terms.auto.choice import AutomaticTerms, Wishes
from linclf.threads import serial_blas
from linclf.workflows.examples import Examples, Subset

# Past this, more steps change the cost but not the predictions.
_EPOCHS, _TOLERANCE = 20, 1e-4
# Weights that add up to this many rows may be counts of rows, and so are believed.
_COUNTED_ROWS = 500


def binned_rows(examples: Examples, subset: Subset, kept: Subset) -> BinnedRows:
    """With weights in the scale of the `kept` rows."""
    # Penalties are learned from how much the rows prove, and more rows of one patient add little.
    weights = examples.divider[subset].independent_shares()
    if examples.weights is not None:
        # No weight adds to it either, so they are scaled to Kish's effective number of rows.
        given = examples.weights[kept]
        scale = max(given.sum() / np.square(given).sum(), min(1, _COUNTED_ROWS / given.sum()))
        weights *= scale * examples.weights[subset]
    labels = np.ascontiguousarray(examples.labels[subset])
    return BinnedRows.of(labels, weights, len(examples.classes.labels))


def choose_terms(
    inputs: list[Input],
    columns: Columns,
    rows: BinnedRows,
    wishes: Wishes,
    progress: Progress | None,
) -> AutomaticTerms:
    steps = count(1)

    def after_step() -> None:
        if progress:
            progress(min(next(steps) / 50, 0.5) * wishes.is_penalised, ())

    with serial_blas():
        return AutomaticTerms(inputs, columns, rows, wishes, after_step)


def fit_automatic(
    terms: AutomaticTerms,
    labels: Ints,
    by_class: Floats,
    settings: Hyperparameters,
    held_out: AdditiveObjective | None,
    progress: Progress | None,
) -> Run:
    costs, held_out_costs, limit = list[float](), list[float](), settings.epochs or _EPOCHS
    tolerance = (
        (0.0 if settings.epochs else _TOLERANCE)
        if settings.tolerance is None
        else settings.tolerance
    )
    with serial_blas():
        fit = terms.final_fit()
        # As everywhere, an epoch's cost is taken before its step, and the first is at zero
        # weights. The first step goes to where the choice of terms ended.
        cost = float(fit.objective.rows.weights.sum() * np.log(fit.objective.rows.classes))
        steps, is_settled = (
            chain([fit.cost] if fit.cost < cost else [], fit.steps(tolerance)),
            False,
        )
        cost = max(cost, fit.cost)
        while len(costs) < limit and not (is_settled and tolerance):
            costs.append(cost)
            cost = next(steps, cost)
            is_settled = cost == costs[-1]
            if held_out:
                held_out_costs.append(held_out.at(fit.weights)[0])
            if progress:
                progress(0.5 + 0.5 * len(costs) / limit, costs)
        weights = terms.coefficients(fit)
    # Weighting a class multiplies its odds. Doing just that keeps a few rows from steering the fit.
    weights[:, -1] += np.diff(np.log(by_class)) if len(by_class) == 2 else np.log(by_class)
    # The step of later updates: one that would be stable on as many rows as these.
    total = by_class[labels[spread(len(labels), 1_000_000)]].mean() * len(labels)
    rate = rounded_down(2 / (total * (terms.encoder.row_cells + 1)))
    state = State(
        weights, weights[:, :0].copy(), by_class, rate, len(costs), len(costs), len(labels)
    )
    reason: StopReason = "epochs" if len(costs) == settings.epochs else "converged"
    return Run(state, "lbfgs", costs, held_out_costs, reason, rate)
