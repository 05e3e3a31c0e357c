"""The algorithms and their settings. Every default and bound is written here, once."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from linclf.errors import InputError, did_you_mean, listed, quoted

Algorithm = Literal["perceptron", "adaline_gd", "adaline_sgd", "logistic"]
Activation = Literal["linear", "sigmoid", "tanh"]
Terms = Literal["auto", "plain"]
Solver = Literal["lbfgs", "batch", "stochastic"]
StopReason = Literal["epochs", "converged", "epoch_limit"]
Positive = Annotated[float, Field(gt=0, le=1e12)]
Epochs = Annotated[int, Field(ge=1, le=1_000_000)]
ClassWeights = Annotated[dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]], Field(fail_fast=True)]

EPOCH_LIMIT = 1_000


@dataclass(frozen=True)
class Preset:
    """What an algorithm fixes, and its defaults for the settings that not all of them take."""

    defaults: dict[str, Any]
    per_row: bool = False


PRESETS: dict[Algorithm, Preset] = {
    "perceptron": Preset({"l2": 0.0}, per_row=True),
    "adaline_gd": Preset({"l2": 0.0, "activation": "linear"}),
    "adaline_sgd": Preset({"l2": 0.0, "activation": "linear", "batch_size": 1}),
    "logistic": Preset({"l2": 1.0, "batch_size": None}),
}
_TAKEN_BY = {
    name: [algorithm for algorithm, preset in PRESETS.items() if name in preset.defaults]
    for name in ("activation", "batch_size")
}


class Strict(BaseModel):
    """A request that refuses unknown fields, and says which one was probably meant."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                hint = did_you_mean(name, cls.model_fields)
                if name in Hyperparameters.model_fields and "hyperparameters" in cls.model_fields:
                    hint = " Put it inside `hyperparameters`."
                known = f" The fields are {listed(cls.model_fields, 20)}."
                raise InputError("unknown_field", f"{quoted(name)} is not a field.{hint or known}")
        return given


class Hyperparameters(Strict):
    learning_rate: Positive | Literal["auto"] = Field(
        default="auto", description="The step η. `auto` derives a stable one from the data."
    )
    epochs: Epochs | None = Field(
        default=None,
        description=f"Passes over the rows. Unset: until the cost settles, or {EPOCH_LIMIT:,}.",
    )
    tolerance: float | None = Field(
        default=None, ge=0, le=1, description="Stop once the cost improves by less than this share."
    )
    batch_size: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000_000,
        description="Rows a step. Unset: 1 for adaline_sgd, all for logistic.",
        json_schema_extra={"x-algorithms": [*_TAKEN_BY["batch_size"]]},
    )
    activation: Activation | None = Field(
        default=None,
        description="Adaline's output function. Unset: linear.",
        json_schema_extra={"x-algorithms": [*_TAKEN_BY["activation"]]},
    )
    standardize: bool = Field(default=True, description="Scale numbers to mean 0 and deviation 1.")
    shuffle: bool = Field(default=True, description="Visit the rows in a new order each epoch.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="The same seed gives the same model.")
    l2: float | None = Field(
        default=None, ge=0, le=1e12, description="Weight penalty. Unset: 1 for logistic, else 0."
    )
    average: bool = Field(default=False, description="Use the mean of the weights over all steps.")
    class_weight: Literal["balanced"] | ClassWeights | None = Field(
        default=None, description="`balanced`, or a weight by label."
    )
    validation_fraction: float | None = Field(
        default=None, gt=0, lt=1, description="Share of the rows held out to measure the model."
    )

    def for_algorithm(self, algorithm: Algorithm) -> Self:
        """These settings with the algorithm's defaults filled in. Refuses any it cannot use."""
        for name, algorithms in _TAKEN_BY.items():
            if getattr(self, name) is not None and algorithm not in algorithms:
                raise InputError(
                    "inapplicable_hyperparameter",
                    f"{algorithm} takes no {name}. Remove it, or use {' or '.join(algorithms)}.",
                )
        defaults = PRESETS[algorithm].defaults
        return self.model_copy(
            update={name: value for name, value in defaults.items() if getattr(self, name) is None}
        )


def applies(name: str, algorithm: Algorithm) -> bool:
    return algorithm in _TAKEN_BY.get(name, PRESETS)
