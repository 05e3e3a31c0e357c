"""The tutorials' runs and their results. Costs are keyed by epoch, from 0."""

import pandas as pd
import pytest

from tests.support import tables

IRIS = {"target": 4, "features": [0, 2], "classes": ["Iris-setosa", "Iris-versicolor"]}
RAW = {"standardize": False}


def iris():
    """UCI's copy, which the tutorials use. It differs from Fisher's paper in two rows."""
    frame = pd.read_csv(tables.IRIS)
    frame.iloc[[34, 37], :4] = [4.9, 3.1, 1.5, 0.1]
    return frame


def _run(algorithm, epochs, rate, costs, weights=None, **settings):
    settings |= {"epochs": epochs, "learning_rate": rate, "shuffle": False}
    return {"algorithm": algorithm, "hyperparameters": settings}, costs, weights


IRIS_RUNS = [
    _run(
        "adaline_gd",
        15,
        0.01,
        {0: 50, 1: 33.826906, 2: 23.153049, 14: 2.576877},
        [-0.12625616, 1.10479201, 0],
    ),
    _run("adaline_gd", 10, 0.0001, {0: 50, 1: 48.069163, 9: 40.252088}, **RAW),
    _run(
        "adaline_gd",
        15,
        0.01,
        {0: 50, 1: 4.872854, 14: 1.492790},
        [0.46139833, 1.49418130, 0.31500175],
        activation="tanh",
    ),
    _run(
        "adaline_gd",
        15,
        0.01,
        {0: 12.5, 1: 10.338088, 14: 3.038775},
        [0.56870613, 0.96041365, 0.01583508],
        activation="sigmoid",
    ),
    _run("adaline_sgd", 15, 0.01, {0: 20.135036, 14: 2.501317}, [-0.1573615, 1.0689990, 0.0220731]),
    _run(
        "perceptron",
        10,
        0.1,
        dict(enumerate([2, 2, 3, 2, 1, 0, 0, 0, 0, 0])),
        [-0.34, 0.91, -0.2],
        **RAW,
    ),
]
IRIS_DIVERGING = _run("adaline_gd", 10, 0.01, {0: 50, 1: 2230.85396}, **RAW)
IRIS_STABLE_BELOW = 0.000493828
TEN_ROW_RUN = _run(
    "perceptron",
    5,
    0.1,
    dict(enumerate([2, 1, 0, 0, 0])),
    [0.2065364014, -0.2341811771, -0.1],
    **RAW,
)
SONAR = {"learning_rate": 0.1, "epochs": 500, **RAW}


def check(run, costs, weights_and_bias):
    recipe, known_costs, known_weights = run
    assert len(costs) == recipe["hyperparameters"]["epochs"]
    assert {epoch: costs[epoch] for epoch in known_costs} == pytest.approx(known_costs, rel=1e-6)
    if known_weights:
        assert list(weights_and_bias) == pytest.approx(known_weights, abs=1e-7)
