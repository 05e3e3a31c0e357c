"""The one epoch loop, which every algorithm and every caller goes through."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import DivergedError, InputError, listed, quoted
from linclf.learning.descent import batch_epochs, row_epochs
from linclf.learning.design import Design, State
from linclf.learning.hyperparameters import (
    EPOCH_LIMIT,
    PRESETS,
    Algorithm,
    Hyperparameters,
    Solver,
    StopReason,
)
from linclf.learning.objective import Objective
from linclf.learning.quasi_newton import curvature_sample, quasi_newton_epochs, total_stiffness
from linclf.learning.rules import STEP, rule_for
from linclf.learning.step_size import rate_for_stiffness, safe_rate
from linclf.learning.watch import Runaway, Settling
from linclf.tables.spellings import Vocabulary
from linclf.threads import serial_blas

# Called with the share done and the costs so far. It may raise to stop the run.
Progress = Callable[[float, Sequence[float]], None]
Labelled = tuple[Design, Ints]

# Without `epochs`: the default tolerance, and how many epochs may fail to meet it.
_SETTLING: dict[Solver, tuple[float, int]] = {
    "lbfgs": (1e-8, 0),
    "batch": (1e-6, 0),
    "stochastic": (1e-4, 10),
}
# On a large table every pass counts, and the loss's last digits are far below its noise.
_LARGE_CELLS, _LARGE_TOLERANCE = 500_000, 1e-6
# One held-out outlier can overflow a cost, and only finite ones can be stored.
_LARGEST_COST = 1e300


@dataclass
class Run:
    state: State
    solver: Solver
    costs: list[float] = field(default_factory=list)
    validation_costs: list[float] = field(default_factory=list)
    stop_reason: StopReason = "epochs"
    rate_used: float = math.nan


def fit(
    training: Labelled,
    classes: Sequence[object],
    algorithm: Algorithm,
    settings: Hyperparameters,
    *,
    start: State | None = None,
    validation: Labelled | None = None,
    progress: Progress | None = None,
) -> Run:
    """Learns from zero weights, or on from `start`, which is left as it was.

    `settings` come from `Hyperparameters.for_algorithm`; labels are int32 positions in `classes`.
    """
    design, labels = training
    rows, earlier_rows = len(design), start.rows if start else 0
    objective = Objective(
        design,
        labels,
        start.class_weights
        if start
        else class_weights(settings, labels, classes, design.row_weights),
        rule_for(algorithm, settings.activation, len(classes)),
        # The penalty belongs to all the rows ever seen, so new rows bear only their share.
        (settings.l2 or 0.0) * rows / (rows + earlier_rows),
    )
    batch_size = 1 if PRESETS[algorithm].per_row else min(settings.batch_size or rows, rows)
    with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
        run, epochs = _begin(objective, algorithm, settings, batch_size, start, validation is None)
        runaway = Runaway(objective, batch_size, run.solver == "batch", run.state)
        settling, limit = _settling(settings, run.solver, design), settings.epochs or EPOCH_LIMIT
        held_out = validation and replace(objective, design=validation[0], labels=validation[1])
        # A perceptron never settles on classes that overlap, and its last weights are luck.
        keeps_best = objective.rule.code == STEP and not (settings.epochs or settings.average)
        fewest, best = math.inf, run.state.weights
        for costs in epochs:
            run.costs += costs
            run.state.epochs += len(costs)
            if runaway.is_hopeless(costs[-1]):
                break
            if keeps_best and (wrong := objective.unpenalised(run.state.weights)[0]) <= fewest:
                fewest, best = wrong, run.state.weights.copy()
            if held_out:
                cost = held_out.unpenalised(run.state.coefficients)[0]
                run.validation_costs.append(cost if cost < _LARGEST_COST else _LARGEST_COST)
            if progress:
                progress(len(run.costs) / limit, run.costs)
            if settling and settling.has_settled(costs[-1]) and not runaway.is_rising(run.costs):
                run.stop_reason = "converged"
                break
            if len(run.costs) >= limit:
                run.stop_reason = "epochs" if settings.epochs else "epoch_limit"
                break
        run.state.weights = best if keeps_best else run.state.weights
        judged = run.costs
        if not np.isfinite(run.state.coefficients).all():
            judged = [*judged, math.inf]
        elif run.solver == "batch":
            # A cost is taken before its step, so the last step is judged by one more epoch.
            finished = run.state.copy()
            judged, run.state = judged + next(epochs), finished
        elif start:
            judged = [*judged, objective.at(run.state.weights)[0]]
        if epoch := runaway.first_epoch(judged):
            raise _diverged(run, epoch, safe_rate(objective, batch_size), runaway, settings)
    run.state.rows += rows
    run.rate_used = run.state.learning_rate
    if start and settings.learning_rate == "auto":
        # A step cut down for these rows, perhaps for one outlier, must not slow later updates.
        run.state.learning_rate = start.learning_rate
    return run


def _begin(
    objective: Objective,
    algorithm: Algorithm,
    settings: Hyperparameters,
    batch_size: int,
    start: State | None,
    is_unwatched: bool,
) -> tuple[Run, Iterator[list[float]]]:
    """Picks the solver and the rate."""
    weights = np.zeros(objective.shape)
    lag = weights.copy() if settings.average else np.zeros((len(weights), 0))
    state = start.copy() if start else State(weights, lag, objective.class_weights, math.inf)
    is_free = settings.learning_rate == "auto" and not (settings.batch_size or settings.average)
    if algorithm == "logistic" and is_free and start is None:
        sample = curvature_sample(objective)
        # L-BFGS sizes its own steps. This rate is the one that later updates use.
        state.learning_rate = rate_for_stiffness(sample, total_stiffness(sample))
        settling = _settling(settings, "lbfgs", objective.design)
        tolerance = settling.tolerance if settling else 0.0
        return Run(state, "lbfgs"), quasi_newton_epochs(objective, sample, state, tolerance)

    if settings.learning_rate == "auto":
        state.learning_rate = min(state.learning_rate, safe_rate(objective, batch_size))
    else:
        state.learning_rate = settings.learning_rate
    # A few new rows are one batch among many, however small they are.
    takes_batches = PRESETS[algorithm].per_row or (start and settings.batch_size)
    if batch_size == len(objective.design) and not takes_batches:
        return Run(state, "batch"), batch_epochs(objective, state, settings.epochs or EPOCH_LIMIT)
    seed = settings.seed if settings.shuffle else None
    fixed_epochs = settings.epochs if is_unwatched and settings.tolerance is None else None
    return Run(state, "stochastic"), row_epochs(objective, state, batch_size, seed, fixed_epochs)


def _settling(settings: Hyperparameters, solver: Solver, design: Design) -> Settling | None:
    tolerance, patience = _SETTLING[solver]
    if design.cells > _LARGE_CELLS:
        tolerance = max(tolerance, _LARGE_TOLERANCE)
    if settings.tolerance is not None:
        return Settling(settings.tolerance, patience)
    return None if settings.epochs else Settling(tolerance, patience)


def class_weights(
    settings: Hyperparameters, labels: Ints, classes: Sequence[object], row_weights: Floats | None
) -> Floats:
    weights = np.ones(len(classes))
    if settings.class_weight == "balanced":
        counts = np.bincount(
            labels,
            row_weights if row_weights is not None and len(row_weights) else None,
            len(classes),
        )
        np.divide(counts.sum() / len(classes), counts, out=weights, where=counts > 0)
    elif settings.class_weight:
        known = Vocabulary(classes)
        for label, weight in settings.class_weight.items():
            position = known.find(label)
            if position is None:
                raise InputError(
                    "unknown_label",
                    f"class_weight names {quoted(label)}, but the classes are {listed(classes)}.",
                )
            weights[position] = weight
    return weights


def _diverged(
    run: Run, epoch: int, safe: float, runaway: Runaway, settings: Hyperparameters
) -> DivergedError:
    epoch = min(epoch, len(run.costs))
    advice = "" if settings.standardize else ", or standardize the features"
    error = DivergedError(
        "diverged",
        f"Training diverged at epoch {epoch}: learning_rate {run.state.learning_rate:g} is too "
        f'large for this data. Use learning_rate {safe:g} or "auto"{advice}.',
        epoch=epoch,
        suggested_learning_rate=safe,
    )
    hopeless = (at + 1 for at, cost in enumerate(run.costs) if runaway.is_hopeless(cost))
    error.costs = [cost for cost in run.costs[: next(hopeless, None)] if math.isfinite(cost)]
    return error
