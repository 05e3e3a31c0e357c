"""What a model records of the run that made it."""

from typing import Any

import numpy as np

from linclf.learning.design import State
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.trainer import Run
from linclf.model.decision import Decision


def outcome(run: Run, settings: Hyperparameters) -> dict[str, Any]:
    return {
        "hyperparameters": settings.model_copy(update={"learning_rate": run.state.learning_rate}),
        "solver": run.solver,
        "epochs_run": len(run.costs),
        "stop_reason": run.stop_reason,
        "rows_learned": run.state.rows,
    }


def run_warnings(run: Run, decision: Decision) -> list[str]:
    return _doubts(run) + calibration_warnings(run.state, decision)


def calibration_warnings(state: State, decision: Decision) -> list[str]:
    if not decision.gives_probabilities or not np.ptp(state.class_weights):
        return []
    return [
        "`class_weight` inflates the probabilities of the classes that it favours, so they are "
        "not calibrated. For probabilities that come true, leave it out and use a `threshold`."
    ]


def _doubts(run: Run) -> list[str]:
    if run.costs[-1] > 2 * run.costs[0] + 10:
        return ["The cost ended well above where it began. Try a smaller learning_rate."]
    if run.stop_reason == "epoch_limit":
        is_falling = run.costs[-1] < run.costs[-2] == min(run.costs[:-1])
        advice = "Set `epochs` to run longer" if is_falling else "Try a smaller learning_rate"
        return [f"The cost had not settled at the epoch limit. {advice}."]
    if run.rate_used < run.state.learning_rate:
        return [f"To stay stable, these rows were learned at the smaller rate {run.rate_used:g}."]
    return []
