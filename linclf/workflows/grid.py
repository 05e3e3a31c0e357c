"""The candidates that tuning tries."""

from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from linclf.errors import InputError, LimitError, listed
from linclf.learning.hyperparameters import Algorithm, Hyperparameters, applies
from linclf.limits import Limits
from linclf.model.report import LOSSES, Metric
from linclf.tables.profile import Profile
from linclf.workflows.recipe import FoldedRecipe, Scalar, Trial

Choices = Annotated[
    list[Scalar | Annotated[dict[str, float], Field(fail_fast=True)] | None], Field(fail_fast=True)
]

DEFAULT_GRIDS: dict[Algorithm, dict[str, list[Any]]] = {
    "logistic": {"l2": [None, 1.0, 10.0, 100.0]},
    "adaline_gd": {"l2": [0.0, 10.0, 100.0]},
    "adaline_sgd": {"activation": ["linear", "tanh"]},
    "perceptron": {"average": [True, False]},
}


class TuningRecipe(FoldedRecipe):
    grid: Annotated[dict[str, Choices], Field(fail_fast=True)] | None = Field(
        default=None,
        description="Values to try for each hyperparameter, or for `algorithm`. Unset: a small "
        "grid for the recipe's algorithm, or for all four under a `metric` that suits them.",
    )
    metric: Metric | None = Field(
        default=None, description="Unset: log_loss if every candidate is logistic, else accuracy"
    )

    @model_validator(mode="after")
    def _no_empty_axis(self) -> Self:
        if empty := [name for name, values in (self.grid or {}).items() if not values]:
            raise InputError("invalid_grid", f"The grid has no values for {listed(empty)}.")
        return self

    def check(self, profile: Profile, limits: Limits) -> None:
        self.ranking_metric(self.trials(limits))
        self.plan(profile)

    def ranking_metric(self, trials: list[Trial]) -> Metric:
        others = [trial.algorithm for trial in trials if trial.algorithm != "logistic"]
        if self.metric in LOSSES and others:
            detail = f"{self.metric} needs probabilities, and {others[0]} gives none."
            raise InputError("no_probabilities", f"{detail} Choose another `metric`.")
        if isinstance(self.threshold, float) and 0 < len(others) < len(trials):
            detail = (
                "`threshold` would be a probability for some candidates, and a score for others."
            )
            raise InputError("inapplicable_threshold", f"{detail} Give a goal, or one `algorithm`.")
        return self.metric or ("accuracy" if others else "log_loss")

    def trials(self, limits: Limits) -> list[Trial]:
        base = self.hyperparameters.model_dump(exclude_unset=True, exclude={"validation_fraction"})
        grids = self._grids(base)
        if "validation_fraction" in (self.grid or {}):
            raise InputError("invalid_grid", "validation_fraction cannot be tuned. Remove it.")
        trials: dict[tuple[Algorithm, str], Trial] = {}
        for algorithm, grid in grids.items():
            # Among several algorithms, each skips the settings that are meant for another.
            kept = {
                name: values
                for name, values in ({name: [value] for name, value in base.items()} | grid).items()
                if applies(name, algorithm) or not any(applies(name, other) for other in grids)
            }
            for count, values in enumerate(product(*kept.values()), len(trials) + 1):
                if count > limits.max_grid_size:
                    raise LimitError(
                        "grid_too_large",
                        f"The grid has over {limits.max_grid_size} candidates. Try fewer values.",
                    )
                given = dict(zip(kept, values, strict=True))
                trial = self._trial(algorithm, _grid_point(given), given)
                trials.setdefault(
                    (algorithm, trial.terms + trial.settings.model_dump_json()), trial
                )
        return list(trials.values())

    def _grids(self, base: dict[str, Any]) -> dict[Algorithm, dict[str, list[Any]]]:
        if self.grid is None:
            named = "algorithm" in self.model_fields_set or self.metric in (None, *LOSSES)
            return {
                algorithm: {name: values for name, values in grid.items() if name not in base}
                for algorithm, grid in DEFAULT_GRIDS.items()
                if algorithm == self.algorithm or not named
            }
        grid: dict[str, list[Any]] = dict(self.grid)
        algorithms = grid.pop("algorithm", [self.algorithm])
        if unknown := [name for name in algorithms if name not in list(DEFAULT_GRIDS)]:
            raise InputError(
                "invalid_grid",
                f"The grid names the algorithm {listed(unknown)}. Use {listed(DEFAULT_GRIDS)}.",
            )
        return dict.fromkeys(algorithms, grid)


def _grid_point(given: dict[str, Any]) -> Hyperparameters:
    try:
        return Hyperparameters(**given)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f" for {name}" for name in first["loc"][:1])
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError("invalid_grid", f"The grid is wrong{place}: {reason}") from None
