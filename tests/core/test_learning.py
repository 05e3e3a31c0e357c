import doctest
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

from linclf import AdalineGD, AdalineSGD, DivergedError, LogisticRegression, Perceptron, threads
from linclf.learning import estimators, kernels, rules
from linclf.learning.design import Design
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.objective import Objective
from linclf.learning.trainer import fit
from tests.support import oracle
from tests.support.tables import blobs

ESTIMATORS = [Perceptron, AdalineGD, AdalineSGD, LogisticRegression]
ACTIVATIONS = ["linear", "sigmoid", "tanh"]
VARIANTS = [
    ("perceptron", None, None),
    *(("adaline_gd", activation, None) for activation in ACTIVATIONS),
    *product(["adaline_sgd"], ACTIVATIONS, [1, 7]),
    *(("logistic", None, batch) for batch in (None, 1, 7)),
]


def mixed_design(rows, classes, seed, numbers=3):
    """A design with one-hot columns, and the dense matrix that it stands for."""
    X, y = blobs(rows, numbers, classes, seed)
    levels = np.random.default_rng(seed).integers(-1, 3, (rows, 2))
    codes = np.where(levels < 0, -1, levels + np.array([numbers, numbers + 3])).astype(np.int32)
    one_hot = [levels[:, [at]] == np.arange(3) for at in range(2)]
    return Design(X, codes, numbers + 6), np.hstack([X, *one_hot]), y.astype(np.int32)


def order_of(rows, seed, epoch):
    kernels.shuffle(order := np.empty(rows, np.int32), seed, epoch)
    return order


@pytest.mark.parametrize(("algorithm", "activation", "batch"), VARIANTS)
@given(
    classes=st.integers(2, 4),
    numbers=st.sampled_from([0, 1, 3, 8, 19, 37]),
    l2=st.sampled_from([0.0, 2.0]),
    average=st.booleans(),
    shuffle=st.booleans(),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_kernels_agree_with_the_textbook(
    algorithm, activation, batch, classes, numbers, l2, average, shuffle, weighted, seed
):
    # Without numbers, a perceptron's scores tie at zero, where rounding decides.
    design, X, y = mixed_design(24, classes, seed, max(numbers, int(algorithm == "perceptron")))
    weights = [0.5, 2, 1, 1.5][:classes] if weighted else None
    settings = Hyperparameters(
        learning_rate=0.0005, epochs=4, activation=activation, batch_size=batch, l2=l2,
        average=average, shuffle=shuffle, seed=seed,
        class_weight=weights and {str(at): weight for at, weight in enumerate(weights)},
    )  # fmt: skip
    run = fit((design, y), range(classes), algorithm, settings.for_algorithm(algorithm))
    size = 1 if algorithm == "perceptron" else batch or 24
    orders = [order_of(24, seed, epoch) for epoch in range(4)] if shuffle else None
    expected, costs = oracle.fit(
        X, y, activation or algorithm, 0.0005, 4, size, l2, average, weights, orders
    )
    np.testing.assert_allclose(run.costs, costs, rtol=1e-10)
    np.testing.assert_allclose(run.state.coefficients, expected, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("activation", [*ACTIVATIONS, None])
def test_gradients_agree_with_finite_differences(activation, classes):
    design, _, y = mixed_design(30, classes, 1)
    rule = rules.rule_for("adaline_gd" if activation else "logistic", activation, classes)
    objective = Objective(design, y, np.linspace(0.5, 2, classes), rule, 0.7)
    weights = np.random.default_rng(2).normal(0, 0.5, objective.shape)
    gradient = objective.at(weights)[1]
    for at in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[at] = 1e-6
        slope = (objective.at(weights + nudge)[0] - objective.at(weights - nudge)[0]) / 2e-6
        assert slope == pytest.approx(gradient[at], rel=1e-5, abs=1e-5)


def test_every_order_is_equally_likely():
    orders = [tuple(order_of(4, seed, epoch)) for seed in range(60) for epoch in range(200)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert np.square(counts - 500).sum() / 500 < 50  # chi-squared, 23 degrees of freedom


def test_gram_costs_keep_their_digits_near_a_perfect_fit():
    X, y = blobs(200, 4, 2)
    X[:, 0] = 2.0 * y - 1
    model = AdalineGD(epochs=400).fit(X, y)
    costs = np.array(oracle.fit(X, y, "linear", model.learning_rate_, 400, 200)[1])
    assert costs[-1] < 1e-12
    np.testing.assert_allclose(model.cost_, costs, rtol=1e-5, atol=1e-22)


def test_a_wide_table_gives_the_textbook_costs():
    X, y = blobs(20, 400, 3)
    model = AdalineGD(epochs=20).fit(X, y)
    np.testing.assert_allclose(
        model.cost_, oracle.fit(X, y, "linear", model.learning_rate_, 20, 20)[1]
    )


@pytest.mark.parametrize(("algorithm", "activation", "batch"), VARIANTS)
@given(rows=st.integers(4, 300), scale=st.sampled_from([1e-3, 1, 1e4]), seed=st.integers(0, 99))
def test_the_automatic_rate_never_diverges(algorithm, activation, batch, rows, scale, seed):
    X, y = blobs(rows, 1 + seed % 9, 2 + seed % 2, seed)
    X[0] *= 1 + seed
    settings = Hyperparameters(epochs=30, activation=activation, batch_size=batch)
    design = Design.dense((X + seed % 5) * scale)
    run = fit(
        (design, y.astype(np.int32)),
        range(y.max() + 1),
        algorithm,
        settings.for_algorithm(algorithm),
    )
    assert len(run.costs) == 30
    if run.solver != "stochastic":
        assert (np.diff(run.costs) <= 1e-9).all()


@pytest.mark.parametrize("estimator", [AdalineGD, AdalineSGD])
@pytest.mark.parametrize("epochs", [1, 5, None])
def test_the_suggested_rate_works(estimator, epochs):
    X, y = blobs(100, 5, 2)
    with pytest.raises(DivergedError) as caught:
        estimator(learning_rate=3, epochs=epochs).fit(X, y)
    assert np.isfinite(caught.value.costs).all()
    rate = caught.value.facts["suggested_learning_rate"]
    assert estimator(learning_rate=rate).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(learning_rate=1000, epochs=30),
        AdalineSGD(learning_rate=0.1, epochs=30),
        AdalineGD(learning_rate=50, activation="tanh", epochs=30),
        LogisticRegression(learning_rate=0.5, epochs=30),
    ],
)
def test_a_noisy_or_poor_run_has_not_diverged(model):
    random = np.random.default_rng(0)
    assert len(model.fit(random.normal(size=(200, 5)), random.integers(0, 2, 200)).cost_) == 30


@pytest.mark.parametrize(
    ("features", "classes", "scale"), [(6, 2, 1), (6, 4, 1), (6, 2, 300), (500, 2, 1)]
)
def test_default_logistic_finds_scikit_learns_minimum(features, classes, scale):
    X, y = blobs(300, features, classes)
    X[:, 0] *= scale
    exact = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X, y)
    model = LogisticRegression().fit(X, y)
    assert model.stop_reason_ == "converged"
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_stopping(estimator):
    X, y = blobs(100, 3, 2)
    exact = estimator(epochs=700).fit(X, y)
    assert (len(exact.cost_), exact.stop_reason_) == (700, "epochs")
    early = estimator(epochs=700, tolerance=0.01).fit(X, y)
    assert len(early.cost_) < 700 and early.stop_reason_ == "converged"


def test_a_slow_run_ends_at_the_epoch_limit():
    model = AdalineGD(learning_rate=1e-6).fit(*blobs(100, 3, 2))
    assert (len(model.cost_), model.stop_reason_) == (1000, "epoch_limit")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_seed_alone_decides_the_model_whatever_the_cores(estimator, monkeypatch):
    X, y = blobs(60_000, 20, 3)
    models = []
    for cores in (1, 4):
        monkeypatch.setattr(threads, "cpu_count", lambda cores=cores: cores)
        models.append(estimator(epochs=3, seed=5).fit(X, y))
    assert models[0].cost_ == models[1].cost_
    np.testing.assert_array_equal(models[0].coef_, models[1].coef_)


def test_another_seed_gives_another_model():
    X, y = blobs(100, 3, 2)
    assert AdalineSGD(seed=1).fit(X, y).cost_ != AdalineSGD(seed=2).fit(X, y).cost_


@pytest.mark.parametrize("estimator", [Perceptron, AdalineSGD])
@pytest.mark.parametrize("average", [False, True])
def test_partial_fit_row_by_row_equals_one_epoch(estimator, average):
    X, y = blobs(60, 4, 3)
    settings = {"learning_rate": 0.02, "shuffle": False, "average": average}
    model = estimator(**settings)
    for row in range(60):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    np.testing.assert_array_equal(model.coef_, estimator(epochs=1, **settings).fit(X, y).coef_)


def test_standardising_gives_weights_for_the_array_as_given():
    X, y = blobs(80, 3, 2)
    raw = np.c_[X * [1, 100, 0.01] + 50, np.full(80, 0.1)]
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    model = AdalineGD(standardize=True, learning_rate=0.001, epochs=9).fit(raw, y)
    plain = AdalineGD(learning_rate=0.001, epochs=9).fit(scaled, y)
    np.testing.assert_allclose(
        raw @ model.coef_[0] + model.intercept_, plain.decision_function(scaled)
    )
    assert model.coef_[0, -1] == 0


def test_the_docstring_example():
    assert doctest.testmod(estimators) == (0, 2)


@pytest.mark.parametrize("features", [30, 450])
def test_logistic_finds_the_minimum_however_far_off_centre_the_columns_are(features):
    random = np.random.default_rng(0)
    X = random.normal(size=(3_000, features))
    y = X[:, :5].sum(axis=1) + random.normal(size=len(X)) > 0
    centred, shifted = (LogisticRegression().fit(X + shift, y) for shift in (0, 100))
    assert shifted.cost_[-1] == pytest.approx(centred.cost_[-1], rel=1e-4)


def test_a_perceptron_left_to_stop_by_itself_keeps_its_best_weights():
    X, y = blobs(400, 3, 2)
    stopped = Perceptron().fit(X, y)
    each_epoch = [Perceptron(epochs=n + 1).fit(X, y).score(X, y) for n in range(stopped.n_iter_)]
    assert stopped.score(X, y) == max(each_epoch) > each_epoch[-1]


@pytest.mark.parametrize("label", [0, 1])
def test_the_log_loss_keeps_its_digits_at_any_score(label):
    sizes = np.concatenate([[0], np.geomspace(1e-12, 700, 300), [1e3, 1e300]])
    objective = Objective(
        Design.dense(np.zeros((1, 1))), np.int32([label]), np.ones(2),
        rules.rule_for("logistic", None, 2), 0.0,
    )  # fmt: skip
    for z in [*sizes, *-sizes]:
        cost, gradient = objective.at(np.array([[0.0, z]]))
        sign = 1 if label else -1
        assert cost == pytest.approx(np.logaddexp(0, -sign * z), rel=1e-13, abs=0)
        wrong = np.exp(-np.logaddexp(0, sign * z))
        assert gradient[0, 1] == pytest.approx(-sign * wrong, rel=1e-12, abs=0)
    assert np.isnan(objective.at(np.array([[0.0, np.nan]]))[0])


@pytest.mark.parametrize("seed", range(5))
def test_separable_classes_with_no_penalty_train_for_any_number_of_epochs(seed):
    X = np.random.default_rng(seed).normal(size=(60, 10))
    model = LogisticRegression(l2=0, epochs=2_000).fit(X, y := X[:, 0] > 0)
    assert model.score(X, y) == 1 and np.isfinite(model.cost_).all()


def test_a_wide_gram_matrix_is_not_held_once_for_each_share_of_few_rows():
    X, y = blobs(3_000, 1_000, 2, 0)
    rule = rules.rule_for("adaline_gd", "linear", 2)
    objective = Objective(Design.dense(X), y.astype(np.int32), np.ones(2), rule, 0.0)
    tracemalloc.start()
    try:
        gram, peak = objective.gram, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(gram[:-1, :-1], X.T @ X, atol=1e-6)
    assert peak < 3 * gram.nbytes
