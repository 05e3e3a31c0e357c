"""Linear classifiers for real tables.

Names load on first use, so that the client and a prediction server never import numba or pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linclf.errors import DivergedError, InputError, LinclfError, LinclfWarning
    from linclf.learning.estimators import AdalineGD, AdalineSGD, LogisticRegression, Perceptron
    from linclf.model.explain import importance
    from linclf.model.model import Model
    from linclf.model.npz import load, save
    from linclf.monitoring.drift import drift
    from linclf.tables.reader import read_table
    from linclf.workflows.comparison import compare
    from linclf.workflows.estimator import AdditiveClassifier
    from linclf.workflows.evaluation import evaluate, with_threshold
    from linclf.workflows.grid import TuningRecipe
    from linclf.workflows.promotion import challenge, challenge_on
    from linclf.workflows.recipe import FoldedRecipe, Recipe
    from linclf.workflows.training import train
    from linclf.workflows.tuning import tune
    from linclf.workflows.updating import update
    from linclf.workflows.validation import cross_validate, held_out_predictions

__all__ = [
    "AdalineGD",
    "AdalineSGD",
    "AdditiveClassifier",
    "DivergedError",
    "FoldedRecipe",
    "InputError",
    "LinclfError",
    "LinclfWarning",
    "LogisticRegression",
    "Model",
    "Perceptron",
    "Recipe",
    "TuningRecipe",
    "challenge",
    "challenge_on",
    "compare",
    "cross_validate",
    "drift",
    "evaluate",
    "held_out_predictions",
    "importance",
    "load",
    "read_table",
    "save",
    "train",
    "tune",
    "update",
    "with_threshold",
]

_HOMES = {
    "errors": ("DivergedError", "InputError", "LinclfError", "LinclfWarning"),
    "learning.estimators": ("AdalineGD", "AdalineSGD", "LogisticRegression", "Perceptron"),
    "model.explain": ("importance",),
    "workflows.estimator": ("AdditiveClassifier",),
    "model.model": ("Model",),
    "monitoring.drift": ("drift",),
    "model.npz": ("load", "save"),
    "tables.reader": ("read_table",),
    "workflows.recipe": ("FoldedRecipe", "Recipe"),
    "workflows.grid": ("TuningRecipe",),
    "workflows.training": ("train",),
    "workflows.evaluation": ("evaluate", "with_threshold"),
    "workflows.comparison": ("compare",),
    "workflows.promotion": ("challenge", "challenge_on"),
    "workflows.validation": ("cross_validate", "held_out_predictions"),
    "workflows.updating": ("update",),
    "workflows.tuning": ("tune",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"linclf.{module}"), name)
    raise AttributeError(f"module 'linclf' has no attribute {name!r}")
