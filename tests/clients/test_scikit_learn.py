import subprocess
import sys

import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from linclf import AdalineGD, AdalineSGD, AdditiveClassifier, LogisticRegression, Perceptron
from tests.support.server import ROOT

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
