"""The final fit of the default model: automatic terms under their learned penalties."""

from itertools import chain

import numpy as np

from linclf.arrays import Floats
from linclf.learning.additive import AdditiveObjective, BinnedRows
from linclf.learning.design import State
from linclf.learning.hyperparameters import Hyperparameters, StopReason
from linclf.learning.step_size import rounded_down
from linclf.learning.trainer import Progress, Run, class_weights
from linclf.terms.auto.choice import AutomaticTerms
from linclf.threads import serial_blas
from linclf.workflows.examples import Examples, Subset

# Past this, more steps change the cost but not the predictions.
_EPOCHS, _TOLERANCE = 20, 1e-4
# Weights that add up to this many rows may be counts of rows, and so are believed.
_COUNTED_ROWS = 500


def _class_weights(examples: Examples, kept: Subset, settings: Hyperparameters) -> Floats:
    row_weights = None if examples.weights is None else examples.weights[kept]
    return class_weights(settings, examples.labels[kept], examples.classes.spellings, row_weights)


def binned_rows(
    examples: Examples, subset: Subset, kept: Subset, settings: Hyperparameters
) -> BinnedRows:
    """With weights in the scale of the `kept` rows."""
    by_class = _class_weights(examples, kept, settings)

    def weights_of(rows: Subset) -> Floats:
        weights: Floats = by_class[examples.labels[rows]]
        return weights if examples.weights is None else weights * examples.weights[rows]

    # Penalties are learned from how much the rows prove, which no weight can add to. So the
    # weights are scaled to add up to Kish's effective number of rows.
    learned = weights_of(kept)
    counted = 0 if examples.weights is None else min(examples.weights[kept].sum(), _COUNTED_ROWS)
    scale = max(learned.sum() / np.square(learned).sum(), counted / learned.sum())
    labels = np.ascontiguousarray(examples.labels[subset])
    return BinnedRows.of(labels, scale * weights_of(subset), len(by_class))


def fit_automatic(
    terms: AutomaticTerms,
    examples: Examples,
    kept: Subset,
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
    labels, by_class = examples.labels[kept], _class_weights(examples, kept, settings)
    # The step of later updates: one that would be stable on as many rows as these.
    rate = rounded_down(2 / (by_class[labels].sum() * (terms.encoder.row_cells + 1)))
    state = State(
        weights, weights[:, :0].copy(), by_class, rate, len(costs), len(costs), len(labels)
    )
    reason: StopReason = "epochs" if len(costs) == settings.epochs else "converged"
    return Run(state, "lbfgs", costs, held_out_costs, reason, rate)
