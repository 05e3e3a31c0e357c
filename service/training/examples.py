"""Request bodies for Swagger UI. Each runs unedited, and a test runs them all."""

from typing import Any

from service.names import EXAMPLE

_DEFAULTS = {"dataset": EXAMPLE, "target": "species"}
_TWO_BY_TWO = _DEFAULTS | {
    "features": ["sepal_length", "petal_length"],
    "classes": ["Iris-setosa", "Iris-versicolor"],
}
_PERCEPTRON = {
    "algorithm": "perceptron",
    "hyperparameters": {"learning_rate": 0.1, "epochs": 500, "standardize": False},
}
_ADALINE = {"algorithm": "adaline_gd", "hyperparameters": {"learning_rate": 0.01, "epochs": 15}}

FLOWER = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}


def examples(**by_name: tuple[str, Any]) -> dict[str, Any]:
    return {
        name: {"summary": summary, "value": value} for name, (summary, value) in by_name.items()
    }


TRAIN = examples(
    defaults=("Only the target named", _DEFAULTS),
    perceptron_tutorial=("The Sonar tutorial's perceptron, on Iris", _TWO_BY_TWO | _PERCEPTRON),
    iris_tutorial=("The Iris tutorial: Adaline with gradient descent", _TWO_BY_TWO | _ADALINE),
)
CROSS_VALIDATE = examples(
    defaults=("Five folds of the default model", _DEFAULTS),
    perceptron_tutorial=(
        "The Sonar tutorial's three folds",
        _DEFAULTS | _PERCEPTRON | {"folds": 3},
    ),
)
TUNE = examples(
    defaults=("The default grid, ranked by log loss", _DEFAULTS),
    learning_rates=(
        "Three learning rates, of which one diverges",
        _TWO_BY_TWO | _ADALINE | {"grid": {"learning_rate": [0.0001, 0.01, 1]}},
    ),
)
UPDATE = examples(
    rows=("One new labelled row", {"rows": [FLOWER | {"species": "Iris-setosa"}]}),
    dataset=("A whole dataset", {"dataset": EXAMPLE}),
)
THRESHOLD = examples(
    number=("A number: here a score, as the tutorial's Adaline gives", {"threshold": 0.2}),
    goal=("A goal, met on a dataset", {"threshold": {"maximize": "f1"}, "dataset": EXAMPLE}),
)
COMPARE = examples(
    tutorials=("The two tutorials' models", {"dataset": EXAMPLE, "versions": [2, 3]}),
)
EVALUATE = examples(dataset=("A labelled dataset", {"dataset": EXAMPLE}))
