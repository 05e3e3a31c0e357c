"""Linear classifiers for real tables.

Names load on first use, so that the client and a prediction server never import numba or pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linclf.errors import DivergedError, InputError, LinclfError
    from linclf.learning.estimators import AdalineGD, AdalineSGD, LogisticRegression, Perceptron
    from linclf.model import Model
    from linclf.model_file import load, save
    from linclf.recipe import FoldedRecipe, Recipe, TuningRecipe
    from linclf.tables.reader import read_table
    from linclf.training import evaluate, train, update
    from linclf.tuning import cross_validate, tune

__all__ = [
    "AdalineGD",
    "AdalineSGD",
    "DivergedError",
    "FoldedRecipe",
    "InputError",
    "LinclfError",
    "LogisticRegression",
    "Model",
    "Perceptron",
    "Recipe",
    "TuningRecipe",
    "cross_validate",
    "evaluate",
    "load",
    "read_table",
    "save",
    "train",
    "tune",
    "update",
]

_HOMES = {
    "errors": ("DivergedError", "InputError", "LinclfError"),
    "learning.estimators": ("AdalineGD", "AdalineSGD", "LogisticRegression", "Perceptron"),
    "model": ("Model",),
    "model_file": ("load", "save"),
    "recipe": ("FoldedRecipe", "Recipe", "TuningRecipe"),
    "tables.reader": ("read_table",),
    "training": ("evaluate", "train", "update"),
    "tuning": ("cross_validate", "tune"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"linclf.{module}"), name)
    raise AttributeError(f"module 'linclf' has no attribute {name!r}")
