import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import linclf
from linclf import FoldedRecipe, InputError, Recipe, TuningRecipe
from linclf.learning import rules
from linclf.learning.splits import assign_folds, hold_out
from linclf.model.decision import Decision
from linclf.workflows import held_out, split
from linclf.workflows.metrics import measure
from tests.support.tables import IRIS, blobs, customers, table


@given(classes=st.integers(2, 5), is_logistic=st.booleans(), seed=st.integers(0, 999))
def test_metrics_equal_scikit_learns(classes, is_logistic, seed):
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(classes), random.integers(0, classes, 40)]
    scores = random.integers(-2, 3, (len(truth), rules.neuron_count(classes))).astype(float)
    ours, predicted = (
        measure(truth, scores, range(classes), Decision(gives_probabilities=is_logistic)),
        rules.decide(scores),
    )
    assert ours.confusion_matrix == metrics.confusion_matrix(truth, predicted).tolist()
    ranks = rules.probabilities(scores) if is_logistic and classes > 2 else rules.flattened(scores)
    assert [ours.accuracy, ours.balanced_accuracy, ours.macro_f1, ours.roc_auc] == pytest.approx(
        [
            metrics.accuracy_score(truth, predicted),
            metrics.balanced_accuracy_score(truth, predicted),
            metrics.f1_score(truth, predicted, average="macro"),
            metrics.roc_auc_score(np.eye(classes)[truth] if classes > 2 else truth, ranks),
        ]
    )
    assert ours.average_precision == pytest.approx(
        metrics.average_precision_score(np.eye(classes)[truth] if classes > 2 else truth, ranks)
    )
    if is_logistic:
        shares = rules.probabilities(scores)
        expected = metrics.log_loss(truth, shares), metrics.brier_score_loss(truth, shares)
        assert (ours.log_loss, ours.brier) == pytest.approx(expected)
        assert sum(each.rows for each in ours.calibration) == len(truth)
    else:
        assert ours.log_loss is ours.brier is ours.calibration is None
    for row in ours.thresholds if classes == 2 else []:
        chosen = Decision(gives_probabilities=is_logistic, threshold=row.threshold).choose(scores)
        counts = row.true_negatives, row.false_positives, row.false_negatives, row.true_positives
        assert counts == tuple(metrics.confusion_matrix(truth, chosen).ravel())
    theirs = metrics.precision_recall_fscore_support(
        truth, predicted, average=None, zero_division=0
    )
    by_class = [(c.precision, c.recall, c.f1, c.support) for c in ours.per_class]
    np.testing.assert_allclose(by_class, np.transpose(theirs))


@given(st.lists(st.integers(5, 40), min_size=2, max_size=4), st.integers(2, 5), st.integers(0, 99))
def test_folds_are_even_and_stratified(sizes, folds, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    counts = pd.crosstab(labels, assign_folds(labels, folds, seed)).to_numpy()
    assert counts.shape[1] == folds
    assert np.ptp(counts, axis=1).max() <= 1 and np.ptp(counts.sum(axis=0)) <= 1


@pytest.mark.parametrize("terms", ["auto", "plain"])
def test_nothing_leaks_from_a_held_out_fold(monkeypatch, terms):
    data, recipe = pd.read_csv(io.StringIO(customers())), Recipe(target="churn", terms=terms)
    is_held = assign_folds((data["churn"] == "yes").to_numpy(np.int32), 5, 0) == 0
    poisoned = data.copy()
    poisoned.loc[is_held, ["age", "spend", "plan"]] = [1e6, np.nan, "only in the fold"]
    monkeypatch.setattr(held_out, "in_order", map)
    weights, real_fit = [], split.Split.fit

    def recording_fit(*arguments, **options):
        weights.append((fitted := real_fit(*arguments, **options)).run.state.weights)
        return fitted

    monkeypatch.setattr(split.Split, "fit", recording_fit)
    result = linclf.cross_validate(data, recipe)
    linclf.cross_validate(poisoned, recipe)
    np.testing.assert_array_equal(weights[0], weights[5])
    assert weights[1].shape != weights[6].shape
    alone = linclf.train(data[~is_held], recipe)
    assert linclf.evaluate(alone, data[is_held]).accuracy == result.fold_accuracies[0]
    assert result.rows == len(data)


def test_a_validation_fraction_is_held_out_of_everything():
    data = pd.read_csv(io.StringIO(customers()))
    settings = {"validation_fraction": 0.2, "epochs": 12}
    model = linclf.train(data, Recipe(target="churn", hyperparameters=settings))
    kept, held = hold_out((data["churn"] == "yes").to_numpy(np.int32), 0.2, 0)
    alone = linclf.train(data.iloc[kept], Recipe(target="churn", hyperparameters={"epochs": 12}))
    np.testing.assert_allclose(model.state.weights, alone.state.weights)
    evaluation, validation = (
        linclf.evaluate(model, data.iloc[held]),
        model.training.validation_metrics,
    )
    assert (evaluation.per_class, evaluation.roc_auc) == (validation.per_class, validation.roc_auc)
    assert evaluation.log_loss == pytest.approx(validation.log_loss)
    loss = metrics.log_loss(
        data["churn"][held], model.predict_proba(data.iloc[held]), normalize=False
    )
    assert len(model.validation_costs) == 12 and model.validation_costs[-1] == pytest.approx(loss)


def test_a_class_too_small_for_the_folds_is_named():
    with pytest.raises(InputError, match="'maybe' has 2 rows, too few for 5 folds"):
        linclf.cross_validate(table(customers() + "X,1,1,pro,Lyon,maybe\n" * 2), Recipe(target=-1))


def test_tuning_ranks_the_candidates_and_trains_the_best():
    data, grid = (
        table(customers()),
        {"learning_rate": [5, 1e-7, 1e-3], "standardize": [True, False]},
    )
    recipe = {"target": "churn", "algorithm": "adaline_gd"}
    tuned = linclf.tune(data, TuningRecipe(**recipe, grid=grid, hyperparameters={"epochs": 30}))
    best = tuned.leaderboard[0]
    assert [row.status for row in tuned.leaderboard] == ["succeeded"] * 2 + ["diverged"] * 4
    assert best.hyperparameters == {"learning_rate": 1e-3, "standardize": True, "epochs": 30}
    same = FoldedRecipe(**recipe, hyperparameters=best.hyperparameters)
    assert best.fold_scores == linclf.cross_validate(data, same).fold_accuracies
    np.testing.assert_array_equal(tuned.model.state.weights, linclf.train(data, same).state.weights)


def test_each_algorithm_in_a_grid_takes_the_settings_that_apply_to_it():
    grid = {"algorithm": ["perceptron", "adaline_gd"], "activation": ["linear", "tanh"]}
    rows = linclf.tune(table(customers()), TuningRecipe(target=-1, grid=grid)).leaderboard
    assert sorted((row.algorithm, *row.hyperparameters.values()) for row in rows) == [
        ("adaline_gd", "linear"), ("adaline_gd", "tanh"), ("perceptron",)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("algorithm", "more"),
    [
        ("perceptron", {"average": True}),
        ("adaline_sgd", {}),
        ("logistic", {"batch_size": 1, "l2": 0}),
    ],
)
def test_two_halves_give_the_weights_of_the_whole(algorithm, more):
    X, y = blobs(80, 3, 3)
    data = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    settings = {"learning_rate": 0.01, "epochs": 1, "shuffle": False, "standardize": False} | more
    recipe = Recipe(target="y", algorithm=algorithm, hyperparameters=settings)
    first = linclf.train(data[:40], recipe)
    before = first.state.weights.copy()
    both = linclf.update(first, data[40:])
    np.testing.assert_array_equal(
        both.state.coefficients, linclf.train(data, recipe).state.coefficients
    )
    np.testing.assert_array_equal(first.state.weights, before)


@pytest.mark.parametrize("algorithm", ["perceptron", "adaline_gd", "adaline_sgd", "logistic"])
def test_an_update_keeps_the_features_and_what_was_learned(algorithm):
    settings = {"average": True} if algorithm == "perceptron" else {}
    model = linclf.train(
        table(customers()), Recipe(target=-1, algorithm=algorithm, hyperparameters=settings)
    )
    updated = linclf.update(model, [[75, 10, "gold", "Lyon", "YES"]])
    assert updated.encoder == model.encoder
    assert not np.array_equal(updated.state.weights, model.state.weights)
    others = table(customers(seed=1))
    assert (
        linclf.evaluate(updated, others).accuracy > linclf.evaluate(model, others).accuracy - 0.03
    )


def test_a_winner_that_diverges_on_all_the_rows_gives_way_to_the_next():
    recipe = TuningRecipe(
        target=-1,
        algorithm="adaline_gd",
        hyperparameters={"epochs": 50},
        grid={"learning_rate": [0.0001, 0.001, 0.005]},
    )
    tuned = linclf.tune(IRIS, recipe)
    assert tuned.model.state.learning_rate < 0.005
    assert "not on all the rows" in tuned.leaderboard[-1].detail


@pytest.mark.parametrize("algorithm", ["logistic", "adaline_sgd"])
def test_one_outlier_does_not_slow_later_updates(algorithm):
    model = linclf.train(IRIS, Recipe(target=-1, algorithm=algorithm, terms="plain"))
    updated = linclf.update(model, [[5, 3, 99_999, 1, "Iris-setosa"]])
    assert updated.state.learning_rate == model.state.learning_rate
    assert ("smaller rate" in updated.training.warnings[-1]) == (algorithm != "logistic")
    assert algorithm != "logistic" or linclf.evaluate(updated, IRIS).accuracy > 0.9


def test_a_rising_cost_is_not_taken_for_a_settled_one():
    slow = {"learning_rate": 0.0094, "batch_size": 75}
    with pytest.raises(linclf.DivergedError):
        linclf.train(IRIS, Recipe(target=-1, algorithm="adaline_sgd", hyperparameters=slow))
    jumpy = linclf.train(IRIS, Recipe(target=-1, hyperparameters={"learning_rate": 0.1})).training
    assert jumpy.stop_reason == "epoch_limit" and "smaller learning_rate" in jumpy.warnings[-1]
