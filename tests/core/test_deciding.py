"""Thresholds, comparisons, promotion, and knowing which rows a model has seen."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import linclf
from linclf import Recipe
from linclf.model import fingerprints, npz
from linclf.model.decision import Decision
from linclf.model.goals import Goal
from linclf.workflows.comparison import compare_answers
from linclf.workflows.folds import Divider
from linclf.workflows.influence import Answers
from linclf.workflows.metrics import measure
from linclf.workflows.promotion import challenge_update
from linclf.workflows.thresholds import choose_threshold
from tests.support.tables import blobs

LOGISTIC = Decision(gives_probabilities=True)
METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision"]
METRICS += ["log_loss", "brier"]
COSTS = {"cost": {"false_positive": 1, "false_negative": 5}}


def loans(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4)).round(3)
    is_bad = X @ [1.2, -1, 0.8, 0] - 1.8 + random.logistic(size=rows) > 0
    return pd.DataFrame(X, columns=list("abcd")).assign(y=np.where(is_bad, "yes", "no"))


def fitted(frame, **recipe):
    return linclf.train(frame, Recipe(target="y", **recipe))


@pytest.mark.parametrize("seed", range(5))
def test_a_goal_gives_the_best_of_all_cuts(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=80).round(1)
    truth = (scores + random.logistic(size=80) / 2 > 0.5).astype(np.int32)
    merits = [
        ({"maximize": "f1"}, reference.f1_score),
        ({"maximize": "accuracy"}, reference.accuracy_score),
        ({"maximize": "balanced_accuracy"}, reference.balanced_accuracy_score),
        (COSTS, lambda y, said: -np.sum(said > y) - 5 * np.sum(said < y)),
        ({"min_recall": 0.9}, lambda y, said: (said[y == 1].mean() >= 0.9) * y[said].mean()),
        ({"min_precision": 0.7}, lambda y, said: (y[said].mean() >= 0.7) * said[y == 1].mean()),
    ]
    for goal, merit in merits:
        threshold = choose_threshold(Goal(**goal), truth, scores[:, None], LOGISTIC)
        said = LOGISTIC.at(threshold, 2).choose(scores[:, None]) == 1
        best = max(merit(truth, scores >= cut) for cut in np.unique(scores))
        assert merit(truth, said) == pytest.approx(best), goal


def test_a_goal_in_the_recipe_holds_on_new_rows():
    old, new = loans(3_000), loans(10_000, seed=1)

    def cost(model):
        (_, false_alarms), (misses, _) = linclf.evaluate(model, new).confusion_matrix
        return false_alarms + 5 * misses

    assert cost(fitted(old, threshold=COSTS)) < 0.8 * cost(fitted(old))
    model = fitted(old, threshold={"min_recall": 0.9})
    assert linclf.evaluate(model, new).per_class[1].recall == pytest.approx(0.9, abs=0.03)
    assert model.training.cross_validation.threshold == model.decision.threshold
    assert linclf.update(model, new[:5]).decision == model.decision


def test_a_goal_is_not_met_on_rows_that_the_model_knows_by_heart():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(200, 300))).assign(y=np.arange(200) % 2)
    model = fitted(noise, terms="plain", threshold={"min_recall": 0.9})
    assert model.training.training_metrics.roc_auc == 1 and model.decision.threshold < 0.15


@pytest.mark.parametrize(
    ("recipe", "code"),
    [
        ({"threshold": 1.5}, "inapplicable_threshold"),
        ({"threshold": {"maximize": "f1"}, "target": "three"}, "inapplicable_threshold"),
        ({"threshold": {"min_precision": 0.99}, "features": ["coin"]}, "unreachable_goal"),
    ],
)
def test_a_threshold_that_cannot_be_is_refused(recipe, code):
    frame = loans(600).assign(three=np.arange(600) % 3, coin=np.arange(600) % 2)
    with pytest.raises(linclf.InputError) as refusal:
        linclf.train(frame, Recipe(**{"target": "y"} | recipe))
    assert refusal.value.code == code


@pytest.mark.parametrize("algorithm", ["logistic", "adaline_gd"])
def test_a_new_threshold_gives_the_metrics_of_training_with_it(algorithm):
    recipe = {"algorithm": algorithm, "folds": 3, "hyperparameters": {"validation_fraction": 0.2}}
    exported = npz.read(io.BytesIO(npz.to_bytes(fitted(loans(900), **recipe))))
    changed, direct = (
        linclf.with_threshold(exported, 0.2),
        fitted(loans(900), threshold=0.2, **recipe),
    )
    for name in ("training_metrics", "validation_metrics", "cross_validation"):
        ours, theirs, before = (getattr(x.training, name) for x in (changed, direct, exported))
        assert ours.model_dump(exclude={"warnings"}) == theirs.model_dump(exclude={"warnings"})
        assert ours.confusion_matrix != before.confusion_matrix


def test_on_many_rows_those_metrics_are_all_but_exact():
    frame = loans(30_000)
    changed = linclf.with_threshold(fitted(frame, terms="plain"), 0.2)
    exact = linclf.evaluate(changed, frame).confusion_matrix
    np.testing.assert_allclose(changed.training.training_metrics.confusion_matrix, exact, atol=15)


def test_held_out_predictions_give_the_metrics_of_the_cross_validation():
    frame, recipe = loans(500), Recipe(target="y", threshold={"maximize": "f1"})
    frame.loc[3, "y"] = None
    rows, report = linclf.held_out_predictions(frame, recipe), linclf.cross_validate(frame, recipe)
    assert list(rows.label) == list(frame.y[rows.row - 1]) and len(rows) == 499
    assert report.log_loss == pytest.approx(reference.log_loss(rows.label, rows.probability_yes))
    assert (
        report.confusion_matrix == reference.confusion_matrix(rows.label, rows.prediction).tolist()
    )


def test_evaluate_counts_the_rows_that_the_model_trained_on(tmp_path):
    old, new = loans(500), loans(300, seed=1)
    model = fitted(old)
    mixed = pd.concat([new, old[:120].assign(y="yes")]).iloc[::-1, ::-1]
    mixed.to_csv(path := tmp_path / "mixed.csv", sep=";", decimal=",", index=False)
    seen, fresh = linclf.evaluate(model, path), linclf.evaluate(model, new)
    assert seen.rows_trained_on == 120 and "trained on 120 of these 420" in seen.warnings[-1]
    assert (fresh.rows_trained_on, fresh.warnings) == (0, [])
    assert linclf.evaluate(linclf.update(model, new[:40]), new).rows_trained_on == 40
    assert "already learned from 50" in linclf.update(model, old[:50]).training.warnings[0]


@pytest.mark.parametrize("values", [2, 4, 7, 12])
def test_new_rows_that_equal_old_ones_by_chance_are_new(values):
    def table(seed):
        cells = np.random.default_rng(seed).integers(values, size=(1_000, 4))
        return pd.DataFrame(cells[:, :3], columns=list("abc")).assign(
            y=cells[:, 2:].sum(1) >= values
        )

    model = fitted(table(0))
    assert not any(linclf.evaluate(model, table(seed)).rows_trained_on for seed in range(1, 9))
    assert linclf.evaluate(model, table(0)).rows_trained_on == 1_000


def test_of_a_large_table_a_sample_of_hashes_is_enough(monkeypatch):
    monkeypatch.setattr(fingerprints, "_MOST", 1_000)
    model = fitted(old := loans(10_000), terms="plain")
    found = linclf.evaluate(model, pd.concat([old[:5_000], loans(5_000, seed=1)])).rows_trained_on
    assert len(model.fingerprints.hashes) == 1_000 and found == pytest.approx(5_000, rel=0.1)


def _rivals(random, rows, classes, repeats=1):
    """Two models with the same signal and noise of their own."""
    truth = np.arange(rows) % classes
    signal = np.eye(classes)[truth] + random.normal(size=(rows, classes)) / 2
    scores = [signal + random.normal(size=signal.shape) / 2 for _ in range(2)]
    scores = [np.diff(each) if classes == 2 else each for each in scores]
    return [Answers(truth, each, LOGISTIC)[np.arange(rows).repeat(repeats)] for each in scores]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", METRICS)
def test_between_equals_a_winner_is_as_rare_as_promised(metric, classes):
    random, labels = np.random.default_rng(0), [list(range(classes))] * 2
    found = [
        compare_answers(_rivals(random, 300, classes), labels, metric, None) for _ in range(400)
    ]
    assert 0.015 < np.mean([each.better is not None for each in found]) < 0.075


def test_the_rows_of_a_group_count_as_one():
    random, groups = np.random.default_rng(0), np.arange(60).repeat(10)
    pairs = [_rivals(random, 60, 2, repeats=10) for _ in range(300)]
    by_row, by_group = (
        np.mean(
            [compare_answers(x, [[0, 1]] * 2, "log_loss", own).better is not None for x in pairs]
        )
        for own in (None, groups)
    )
    assert by_row > 0.4 and by_group < 0.075


@pytest.mark.parametrize("metric", METRICS)
def test_a_row_s_influence_is_what_leaving_it_out_changes(metric):
    answers = _rivals(np.random.default_rng(1), 600, 3)[0]

    def of(rows):
        return getattr(
            measure(answers.truth[rows], answers.scores[rows], [0, 1, 2], LOGISTIC), metric
        )

    changes = [of(slice(None)) - of(np.delete(np.arange(600), at)) for at in range(40)]
    np.testing.assert_allclose(answers.influences(metric)[:40], changes, rtol=0.1, atol=2e-5)


def test_compare_names_the_better_model_on_rows_new_to_both():
    old, new = loans(1_000), loans(1_500, seed=1)
    weak, strong = fitted(old, features=["a"]), fitted(old, classes=["yes", "no"])
    found = linclf.compare(weak, strong, pd.concat([old, new]))
    assert (found.metric, found.rows, found.better) == ("log_loss", 1_500, 1)
    losses = [linclf.evaluate(model, new).log_loss for model in (weak, strong)]
    assert found.difference == pytest.approx(losses[1] - losses[0])
    assert found.interval[0] < found.difference < found.interval[1] < 0
    assert linclf.compare(strong, weak, new, metric="accuracy").better == 0
    assert linclf.compare(weak, weak, new).better is None
    assert "trained on these rows" in linclf.compare(weak, strong, old).warnings[0]
    with pytest.raises(linclf.InputError, match="the classes"):
        linclf.compare(weak, fitted(old.assign(y=old.y == "yes")), new)


def _flipped(labels, is_flipped):
    return np.where((labels == "yes") ^ is_flipped, "yes", "no")


BROKEN = {
    "swapped": lambda y, _: _flipped(y, True),
    "shuffled": lambda y, random: random.permutation(y),
    "a third wrong": lambda y, random: _flipped(y, random.random(len(y)) < 0.33),
    "half of the yeses lost": lambda y, random: np.where(random.random(len(y)) < 0.5, "no", y),
    "renamed": lambda y, _: y == "yes",
}


@pytest.mark.parametrize("seed", [0, 1], ids=["the same rows", "new rows"])
@pytest.mark.parametrize("fault", BROKEN)
def test_broken_labels_do_not_replace_a_good_model(fault, seed):
    live, table = fitted(loans(2_000)), loans(2_000, seed)
    table["y"] = BROKEN[fault](table.y.to_numpy(), np.random.default_rng(0))
    assert not linclf.challenge(live, table, Recipe(target="y")).promoted
    if fault != "renamed":
        assert not challenge_update(live, live, table).promoted


def test_labels_that_are_wrong_by_a_rule_do_not_either():
    live, table, recipe = fitted(loans(2_000)), loans(3_000, seed=1), Recipe(target="y")
    failed_join = table.assign(y=table.y.where(table.d > 0, "no"))
    assert "look lost" in linclf.challenge(live, failed_join, recipe).reason
    assert "look lost" in challenge_update(live, live, failed_join).reason
    copied = table.assign(y=np.where(table.d > 0.75, "yes", "no"))
    assert "gives the answer away" in linclf.challenge(live, copied, recipe).reason
    X, y = blobs(1_500, 12, 6)
    many = pd.DataFrame(X).assign(y=y)
    swapped = many[300:].replace({"y": {0: 1, 1: 0}})
    assert "look swapped" in linclf.challenge(fitted(many[:300]), swapped, recipe).reason


def test_a_recipe_that_forgets_the_groups_does_not_win_by_that():
    visits = (
        loans(400).assign(patient=[f"p{at}" for at in range(400)]).loc[np.arange(400).repeat(8)]
    )
    visits["d"] += np.random.default_rng(0).normal(0, 0.001, len(visits))
    live = fitted(visits[:1_600], group_by="patient")
    # Twice the patients gain a little. Knowing each by heart would gain all that is left.
    assert linclf.challenge(live, visits, Recipe(target="y")).difference < 0.1


def test_a_better_model_wins_and_says_on_which_rows():
    old, more, recipe = loans(600), loans(1_500, seed=1), Recipe(target="y")
    weak = fitted(old, features=["a"])
    grown = linclf.challenge(weak, pd.concat([old, more]), recipe)
    assert grown.promoted and "1,500 rows that neither learned from" in grown.reason
    same = linclf.challenge(weak, old, recipe)
    assert same.promoted and "learned by the live one" in same.reason
    assert not linclf.challenge(fitted(old), old, recipe).promoted
    assert linclf.challenge_on(weak, fitted(old), more).promoted
    assert "worse" in linclf.challenge_on(fitted(old), weak, more).reason
    live, moved = fitted(old), more.rename(columns={"a": "d", "d": "a"})
    assert challenge_update(live, live, moved).promoted


@pytest.mark.parametrize("seed", range(10))
def test_folds_among_some_rows_cut_no_group_and_learn_from_no_later_row(seed):
    random = np.random.default_rng(seed)
    groups, times = random.integers(150, size=400), random.integers(90, size=400).astype(float)
    divider = Divider(random.integers(2, size=400), groups, times if seed % 2 else None)
    folds = divider.folds_among(rows := np.flatnonzero(random.random(400) < 0.4), 4, seed)
    assert len(folds) == 4
    for kept, held in folds:
        assert set(held) <= set(rows) and set(kept) - set(rows)
        assert not set(groups[kept]) & set(groups[held])
        assert seed % 2 == 0 or times[kept].max() < times[held].min()


@pytest.mark.parametrize("is_drifted", [False, True])
@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize("terms", ["auto", "plain"])
def test_an_update_gains_most_of_what_a_retrain_would(terms, is_exported, is_drifted):
    old, new = loans(2_000 if is_drifted else 150), loans(22_000, seed=1)
    new = new.rename(columns={"a": "d", "d": "a"}) if is_drifted else new
    model, test = fitted(old, terms=terms), new[2_000:]
    base = npz.read(io.BytesIO(npz.to_bytes(model))) if is_exported else model
    rivals = (
        model,
        linclf.update(base, new[:2_000]),
        fitted(pd.concat([old, new[:2_000]]), terms=terms),
    )
    before, updated, retrained = (linclf.evaluate(each, test).log_loss for each in rivals)
    assert 0.8 < (before - updated) / (before - retrained) < 1.2


@pytest.mark.parametrize("recipe", [{}, {"terms": "plain"}, {"algorithm": "adaline_gd"}])
def test_a_hundred_updates_of_a_row_end_close_to_one_of_a_hundred(recipe):
    model = stepwise = fitted(loans(1_500), **recipe)
    new, probe = loans(100, seed=1).rename(columns={"a": "d", "d": "a"}), loans(500, seed=2)
    for at in range(100):
        stepwise = linclf.update(stepwise, new[at : at + 1])
    before, at_once, by_row = (
        each.decision_function(probe) for each in (model, linclf.update(model, new), stepwise)
    )
    assert np.abs(by_row - at_once).mean() < 0.25 * np.abs(at_once - before).mean()
