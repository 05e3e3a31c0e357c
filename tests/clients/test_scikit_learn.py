import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from linclf import AdalineGD, AdalineSGD, AdditiveClassifier, LogisticRegression, Perceptron
from tests.support.server import ROOT
from tests.support.tables import blobs, customers

each_estimator = pytest.mark.parametrize(
    "estimator", [Perceptron, AdalineGD, AdalineSGD, LogisticRegression]
)


# A weight is not a repeated row where the rows' order counts, or where penalties are learned.
# scikit-learn exempts its own Perceptron and SGDClassifier from these too.
AS_REPEATS = {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}


@pytest.mark.parametrize(
    ("estimator", "exempt"),
    [
        (Perceptron, AS_REPEATS),
        (AdalineSGD, AS_REPEATS),
        (AdalineGD, set()),
        (LogisticRegression, set()),
        (AdditiveClassifier, AS_REPEATS),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(estimator, exempt):
    results = check_estimator(estimator(), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not {name: error for name, error in failed.items() if name not in exempt}
    assert sum(r["status"] == "passed" for r in results) > 50


@each_estimator
def test_in_a_pipeline_and_a_grid_search(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator())
    grid = {f"{estimator.__name__.lower()}__l2": [0, 1]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", error_score="raise")
    assert search.fit(*load_breast_cancer(return_X_y=True, as_frame=True)).best_score_ > 0.97


def test_the_estimators_do_not_need_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; import linclf; "
        "assert linclf.Perceptron().fit([[0], [1]], ['a', 'b']).predict([[2]]) == ['b']"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@each_estimator
@pytest.mark.parametrize("classes", [2, 3])
def test_a_sparse_matrix_gives_the_dense_ones_model(estimator, classes):
    X, y = blobs(200, 12, classes)
    X[np.abs(X) < 1] = 0
    dense, sparse = (estimator(epochs=5).fit(matrix, y) for matrix in (X, csc_array(X)))
    np.testing.assert_allclose(
        sparse.decision_function(csc_array(X)), dense.decision_function(X), atol=1e-9
    )


@each_estimator
def test_sample_weights_count(estimator):
    X, y = blobs(200, 4, 2)
    both = estimator(epochs=20).fit(
        np.r_[X, X], np.r_[y, 1 - y], sample_weight=np.repeat([1, 0], 200)
    )
    assert both.score(X, y) > estimator(epochs=20).fit(X, y).score(X, y) - 0.1


def test_the_additive_classifier_takes_a_dataframe_as_it_comes():
    X = pd.read_csv(io.StringIO(customers()))
    y = X.pop("churn") == "yes"
    search = GridSearchCV(
        AdditiveClassifier(), {"pairs": [0, 5]}, scoring="roc_auc", error_score="raise"
    )
    model = search.fit(X, y).best_estimator_
    assert search.best_score_ > 0.88 and model.predict(X).dtype == bool
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "age"
    assert (
        AdditiveClassifier(class_weight={False: 1, True: 9}).fit(X, y).predict(X).mean()
        > y.mean() + 0.1
    )
