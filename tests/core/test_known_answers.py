import json

import numpy as np
import pytest

import linclf
from linclf import DivergedError, Recipe
from tests.support import known_answers as known
from tests.support.tables import TEN_ROWS, public, table


@pytest.mark.parametrize("run", known.IRIS_RUNS)
def test_iris(run):
    model = linclf.train(known.iris(), Recipe(**known.IRIS, **run[0]))
    known.check(run, model.costs, model.state.coefficients[0])


def test_ten_rows():
    model = linclf.train(table(TEN_ROWS), Recipe(target="y", **known.TEN_ROW_RUN[0]))
    known.check(known.TEN_ROW_RUN, model.costs, model.state.coefficients[0])


def raw_iris(rate, epochs):
    settings = {"learning_rate": rate, "epochs": epochs, **known.RAW}
    recipe = Recipe(**known.IRIS, algorithm="adaline_gd", hyperparameters=settings)
    return linclf.train(known.iris(), recipe)


def test_raw_iris_diverges():
    with pytest.raises(DivergedError) as caught:
        raw_iris(0.01, 10)
    known.check(known.IRIS_DIVERGING, caught.value.costs, None)
    assert caught.value.costs[-1] == pytest.approx(7.82e28, rel=1e-3)
    assert caught.value.facts["epoch"] == 2


def test_raw_iris_is_stable_exactly_below_its_bound():
    assert raw_iris(known.IRIS_STABLE_BELOW * 0.999, 3000).costs[-1] < 50
    with pytest.raises(DivergedError):
        raw_iris(known.IRIS_STABLE_BELOW * 1.001, 3000)


def test_sonar_on_the_published_folds():
    frame = linclf.read_table(public("sonar.all-data.csv"))
    X, y = frame.iloc[:, :60].to_numpy(), frame["60"].to_numpy(dtype=str)
    folds = json.loads(public("sonar_folds.json").read_text())["folds"]
    right = []
    for held in folds:
        rows = [row for fold in folds if fold is not held for row in fold]
        model = linclf.Perceptron(shuffle=False, **known.SONAR).fit(X[rows], y[rows])
        right.append((model.predict(X[held]) == y[held]).sum())
    assert right == [53, 48, 50]


@pytest.mark.parametrize(("average", "expected"), [(False, 0.735), (True, 0.755)])
def test_sonar_on_shuffled_folds(average, expected):
    frame = linclf.read_table(public("sonar.all-data.csv"))

    def accuracy(seed):
        settings = known.SONAR | {"seed": seed, "average": average}
        recipe = linclf.FoldedRecipe(
            target=-1, folds=3, algorithm="perceptron", hyperparameters=settings
        )
        return linclf.cross_validate(frame, recipe).mean_accuracy

    assert np.mean([accuracy(seed) for seed in range(40)]) == pytest.approx(expected, abs=0.015)
