"""Training, in Python"""

import statistics
import subprocess
import warnings

import numpy as np
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import linclf
from benchmarks import data
from benchmarks.environments import PROGRAMS, programs_of
from benchmarks.measure import RATIO_HEADER, race, report, report_times

HEADER = RATIO_HEADER
# Rows, features, classes and epochs.
SHAPES = [
    (208, 60, 2, 500),
    (2_000, 20, 2, 100),
    (10_000, 60, 2, 50),
    (100_000, 60, 2, 10),
    (1_000_000, 60, 2, 5),
    (1_000_000, 5, 2, 5),
    (10_000, 2_000, 2, 10),
    (100_000, 60, 10, 5),
]

warnings.simplefilter("ignore")


def _shape(rows, features, classes):
    return f"{rows:,} × {features:,}" + (f", {classes} classes" if classes > 2 else "")


def _race_fits(ours, theirs, X, y):
    return race(lambda: ours.fit(X, y), lambda: theirs.fit(X, y))


def _averaged_perceptrons(ours, shared):
    """A perceptron's last weights are noisy where classes overlap, so their means are compared."""
    rule = {"loss": "perceptron", "penalty": None, "learning_rate": "constant", "eta0": 1}
    theirs = linear_model.SGDClassifier(average=True, **rule, **shared)
    return clone(ours).set_params(average=True), theirs


def per_row(_):
    ratios = []
    for rows, features, classes, epochs in SHAPES:
        X, y = data.matrix(rows, features, classes)
        rate, shared = 0.01 / features, {"max_iter": epochs, "tol": None, "n_jobs": 2}
        squared = {"loss": "squared_error", "penalty": None, "learning_rate": "constant"}
        pairs = {
            "Perceptron": (linclf.Perceptron(epochs=epochs), linear_model.Perceptron(**shared)),
            "Adaline SGD": (
                linclf.AdalineSGD(epochs=epochs, learning_rate=rate),
                linear_model.SGDClassifier(eta0=rate, **squared, **shared),
            ),
        }
        for name, (ours, theirs) in pairs.items():
            times = _race_fits(ours, theirs, X, y)
            if name == "Perceptron":
                ours, theirs = (each.fit(X, y) for each in _averaged_perceptrons(ours, shared))
            assert ours.score(X, y) > theirs.score(X, y) - 0.01
            work = f"{name}, {_shape(rows, features, classes)}, {epochs} epochs"
            ratios.append(report_times(work, *times, "scikit-learn"))
    report("Geometric mean of these", "", "", statistics.geometric_mean(ratios))


def batch(folder):
    (X, y), rate, epochs = data.matrix(1_000_000, 60), 4e-7, 100
    ours, costs = linclf.AdalineGD(epochs=epochs, learning_rate=rate), []

    def textbook():
        weights, bias, targets = np.zeros(X.shape[1]), 0.0, 2.0 * y - 1
        for _ in range(epochs):
            errors = targets - (X @ weights + bias)
            weights += rate * (errors @ X)
            bias += rate * errors.sum()
            costs.append(errors @ errors / 2)

    seconds, loop_seconds = race(lambda: ours.fit(X, y), textbook)
    np.testing.assert_allclose(ours.cost_, costs[:epochs], rtol=1e-9)
    work = f"Batch Adaline, {_shape(*X.shape, 2)}, {epochs} epochs"
    report_times(work, seconds, loop_seconds, "numpy loop")

    np.savez(folder / "data.npz", X=X, y=y)
    python, program = programs_of("mlxtend") / "python", PROGRAMS / "mlxtend_fit.py"
    printed = subprocess.check_output(
        [python, program, folder / "data.npz", f"{rate}", f"{epochs}"]
    )
    their_seconds, accuracy = map(float, printed.split())
    assert abs(ours.score(X, y) - accuracy) < 0.001
    report_times(work, seconds, their_seconds, "mlxtend")


def logistic(_):
    for rows, features, classes, _epochs in SHAPES:
        X, y = data.matrix(rows, features, classes)

        def loss(model, X=X, y=y):
            fit = log_loss(y, model.predict_proba(X), normalize=False)
            return fit + np.square(model.coef_).sum() / 2

        # scikit-learn gets the loosest tolerance that brings it within 0.01% of linclf's loss.
        ours = linclf.LogisticRegression().fit(X, y)
        for tolerance in (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7):
            theirs = linear_model.LogisticRegression(tol=tolerance, max_iter=5_000).fit(X, y)
            if loss(theirs) <= 1.0001 * loss(ours):
                break
        assert loss(ours) <= 1.0001 * loss(theirs)
        work = f"Logistic to the same loss, {_shape(rows, features, classes)}"
        # It also gets its better time, with one BLAS thread or with all.
        on_all = _race_fits(ours, theirs, X, y)
        with threadpool_limits(1):
            on_one = _race_fits(ours, theirs, X, y)
        report_times(work, on_all[0], min(on_all[1], on_one[1]), "scikit-learn")


def tuning(_):
    frame, epochs = data.numbers(100_000), 10
    rates, penalties = [1e-5, 1e-4, 1e-3], [0.0, 1.0, 100.0, 10_000.0]
    recipe = linclf.TuningRecipe(
        target="label",
        algorithm="adaline_sgd",
        hyperparameters={"epochs": epochs},
        grid={"learning_rate": rates, "l2": penalties},
    )
    adaline = linear_model.SGDClassifier(
        "squared_error", learning_rate="constant", max_iter=epochs, tol=None
    )
    alphas = [penalty / (0.8 * len(frame)) for penalty in penalties]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), adaline),
        {"sgdclassifier__eta0": rates, "sgdclassifier__alpha": alphas},
        n_jobs=2,
    )
    X, y, tuned = frame.iloc[:, :-1].to_numpy(), (frame["label"] == "yes").to_numpy(), []
    times = race(lambda: tuned.append(linclf.tune(frame, recipe)), lambda: search.fit(X, y))
    assert abs(tuned[0].leaderboard[0].score - search.best_score_) < 0.005
    work = f"Tuning 12 candidates × 5 folds, 100,000 × 60, {epochs} epochs"
    report_times(work, *times, "GridSearchCV")


PARTS = [per_row, batch, logistic, tuning]
