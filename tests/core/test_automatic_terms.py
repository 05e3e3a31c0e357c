"""The default model: curves, pairs and their learned penalties."""

import io
import json
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, roc_auc_score

import linclf
from linclf import InputError, Recipe, threads
from linclf.learning.additive import AdditiveObjective, BinnedRows, Component, table_codes
from linclf.model import npz
from linclf.model.explain import explain_weights
from linclf.model.onnx_export import to_onnx
from tests.support.tables import public
from tests.support.tensors import run_onnx


def drawn(score, rows=4_000, columns=6, seed=0):
    """Rows whose log odds are `score`, and as many fresh ones."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(2 * rows, columns))).add_prefix("x")
    frame["kind"] = random.choice([*"abcd"], 2 * rows)
    frame["y"] = (score(frame) + random.logistic(size=2 * rows) > 0).astype(int)
    return frame[:rows].copy(), frame[rows:].copy()


def fitted(frame, **recipe):
    return linclf.train(frame, Recipe(target="y", **recipe))


def auc(model, frame):
    return roc_auc_score(frame["y"], model.decision_function(frame))


def pairs_of(model):
    return [pair.features for pair in explain_weights(model).pairs]


def bent_and_paired(f):
    return 2 * f.x0.abs() - 1.5 + 2 * f.x1 * f.x2 + 2 * f.x3 * (f.kind == "a")


@pytest.mark.parametrize(
    ("recipe", "terms", "l2"),
    [
        ({}, "auto", None),
        ({"hyperparameters": {"seed": 1, "class_weight": "balanced"}}, "auto", None),
        ({"terms": "auto", "hyperparameters": {"standardize": True, "epochs": 4}}, "auto", None),
        ({"terms": "auto", "hyperparameters": {"l2": 3}}, "auto", 3),
        ({"terms": "plain"}, "plain", 1),
        ({"hyperparameters": {"standardize": True}}, "plain", 1),
        ({"hyperparameters": {"epochs": 4}}, "plain", 1),
        ({"algorithm": "adaline_gd"}, "plain", 0),
    ],
)
def test_the_recipe_resolves_its_terms(recipe, terms, l2):
    model = fitted(drawn(bent_and_paired, 300)[0], **recipe)
    assert (model.training.terms, model.training.hyperparameters.l2) == (terms, l2)
    assert len(model.costs) == recipe.get("hyperparameters", {}).get("epochs", len(model.costs))


def test_curves_and_pairs_come_close_to_the_truth():
    learned, fresh = drawn(bent_and_paired)
    model, additive = fitted(learned), fitted(learned, pairs=0)
    assert auc(model, fresh) > roc_auc_score(fresh["y"], bent_and_paired(fresh)) - 0.02
    assert pairs_of(model)[:2] == [["x1", "x2"], ["x3", "kind"]] and len(pairs_of(model)) <= 4
    assert pairs_of(additive) == [] and len(pairs_of(fitted(learned, pairs=1))) == 1
    assert auc(fitted(learned, terms="plain"), fresh) + 0.05 < auc(additive, fresh)
    assert len(model.costs) > 2 and (np.diff(model.costs) < 0).all()
    shares = model.predict_proba(fresh)[:, 1]
    for low in (0.1, 0.3, 0.5, 0.7):
        near = (low < shares) & (shares < low + 0.2)
        assert fresh["y"][near].mean() == pytest.approx(shares[near].mean(), abs=0.05)


@pytest.mark.parametrize("algorithm", ["perceptron", "adaline_gd", "adaline_sgd"])
def test_the_textbook_rules_learn_on_the_same_terms(algorithm):
    learned, fresh = drawn(bent_and_paired)
    settings = {"algorithm": algorithm, "hyperparameters": {"average": algorithm == "perceptron"}}
    assert auc(fitted(learned, terms="auto", **settings), fresh) > 0.83
    assert auc(fitted(learned, **settings), fresh) < 0.65


@pytest.mark.parametrize(("rows", "columns"), [(150, 8), (600, 20), (4_000, 40)])
def test_a_straight_truth_gets_nearly_plain_weights(rows, columns):
    slopes = np.random.default_rng(1).normal(size=columns) * 2 / columns**0.5
    learned, fresh = drawn(lambda f: f.iloc[:, :columns] @ slopes, rows, columns)
    assert auc(fitted(learned), fresh) > auc(fitted(learned, terms="plain"), fresh) - 0.01


def test_noise_gets_almost_no_pairs_and_no_confidence():
    tables = [drawn(lambda f: 0, 2_000, 20, seed) for seed in range(6)]
    models = [fitted(learned) for learned, _ in tables]
    assert sum(len(pairs_of(model)) for model in models) <= 3
    fresh = tables[0][1]
    assert (
        np.mean([log_loss(fresh["y"], x.predict_proba(fresh)) for x in models]) < np.log(2) + 0.01
    )


def test_having_no_value_has_a_weight():
    learned, fresh = drawn(lambda f: f.x0 + 3 * (f.x1 > 1) - 1)
    for frame in (learned, fresh):
        frame.loc[frame.x1 > 1, "x0"] = np.nan
        frame.pop("x1")
    blank = fresh[fresh.x0.isna()]
    risk = fitted(learned).predict_proba(blank)[:, 1].mean()
    assert risk == pytest.approx(blank["y"].mean(), abs=0.05)


def test_whole_numbers_that_are_codes_do_not_hurt():
    effects = np.random.default_rng(2).normal(0, 1.5, 100)

    def code(frame):
        return (frame.x1 * 1e4 % 100).astype(int)

    learned, fresh = (f.assign(x1=code(f) * 7) for f in drawn(lambda f: f.x0 + effects[code(f)]))
    assert auc(fitted(learned), fresh) > auc(fitted(learned, categorical=["x1"]), fresh) - 0.01


def test_a_far_value_has_a_bounded_effect_and_a_warning():
    learned, _ = drawn(lambda f: f.x0, columns=1)
    learned["x0"] = (learned.x0 * 15 + 45).clip(18, 80).round()
    answer = fitted(learned).run([[18, "a"], [-500, "a"], [85, "a"]])
    assert answer.scores[0] == answer.scores[1]
    assert answer.warnings == [
        "Column 'x0' has a value far outside the 18 to 80 that training saw, such as '-500', in 1 "
        "row. Check its unit."
    ]


@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_and_every_export_agrees(classes):
    learned, fresh = drawn(bent_and_paired)
    learned["y"] += (learned.x4 > 1) * (classes - 2) * (2 - learned["y"])
    learned.loc[::9, "x1"] = fresh.loc[::7, "x1"] = fresh.loc[::11, "x2"] = np.nan
    fresh.loc[::13, "kind"], fresh.loc[::17, "x0"] = "new", 1e9
    model = fitted(learned)
    answer = model.run(fresh)
    np.testing.assert_allclose(answer.contributions.sum(axis=2) + model.scorer.bias, answer.scores)
    one_by_one = [model.run(fresh[at : at + 1]).scores[0] for at in range(40)]
    np.testing.assert_allclose(one_by_one, answer.scores[:40])
    loaded = npz.read(io.BytesIO(npz.to_bytes(model)))
    np.testing.assert_array_equal(loaded.run(fresh).scores, answer.scores)
    assert linclf.importance(loaded) == linclf.importance(model)
    onnx.checker.check_model(onnx.load_from_string(exported := to_onnx(model)), full_check=True)
    np.testing.assert_allclose(run_onnx(exported, fresh)["scores"], answer.scores, atol=1e-10)
    design = model.encoder.design(answer.values)
    np.testing.assert_allclose(design.scores(model.state.coefficients), answer.scores, atol=1e-10)


def test_a_pair_is_split_between_its_two():
    learned, fresh = drawn(lambda f: 4 * f.x0 * f.x1)
    parts = fitted(learned).run(fresh).contributions[:, 0]
    assert np.abs(parts[:, 0] - parts[:, 1]).mean() < 0.25 * np.abs(parts[:, 0]).mean()


def test_importance_and_reasons_follow_the_contributions():
    learned, _ = drawn(lambda f: 3 * f.x2 - f.x0)
    learned["flag"] = np.where((learned.index % 60 == 0) & (learned["y"] == 1), "rare", "usual")
    model = fitted(learned)
    assert [entry.name for entry in linclf.importance(model).features[:2]] == ["x2", "x0"]
    rows = [[x0, 0, x2, 0, 0, 0, "a", "usual"] for x0, x2 in [(-1, 2), (3, -0.3)]]
    assert model.run(rows).reasons[:, :2].tolist() == [["x2", "x0"], ["x0", "x2"]]


@pytest.mark.parametrize("recipe", [{}, {"terms": "plain"}])
def test_row_weights_shift_the_model(recipe):
    learned, fresh = drawn(lambda f: 2 * f.x0)
    wrong = learned.assign(y=1 - learned["y"])
    both = pd.concat([learned.assign(w=900), wrong.assign(w=100), wrong.assign(w=0)])
    model = fitted(both, weight="w", **recipe)
    assert "w" not in model.features and model.training.rows_learned == 8_000
    assert auc(model, fresh) > 0.84 > 0.6 > auc(fitted(both[:8_000].drop(columns="w")), fresh)


def test_plain_row_weights_equal_repeated_rows():
    learned, fresh = drawn(lambda f: f.x0, 200)
    counts, settings = np.arange(200) % 3 + 1, {"standardize": False}
    weighted = fitted(learned.assign(w=counts), weight="w", hyperparameters=settings)
    repeated = fitted(learned.loc[learned.index.repeat(counts)], hyperparameters=settings)
    np.testing.assert_allclose(
        weighted.predict_proba(fresh), repeated.predict_proba(fresh), atol=1e-6
    )


@pytest.mark.parametrize("weights", [[1, -1], [1, None], ["a", "b"], [0, 0]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InputError) as caught:
        fitted(drawn(lambda f: f.x0, 50)[0].assign(w=weights * 25), weight="w")
    assert caught.value.code == "invalid_weight"


def test_class_weights_find_a_rare_class():
    learned, fresh = drawn(lambda f: 1.5 * f.x0 - 4)
    plain, balanced = (
        linclf.evaluate(fitted(learned, hyperparameters={"class_weight": weight}), fresh)
        for weight in (None, "balanced")
    )
    assert balanced.per_class[1].recall > 0.65 > 0.3 > plain.per_class[1].recall
    assert balanced.roc_auc > plain.roc_auc - 0.02


def test_the_cores_do_not_change_the_model(monkeypatch):
    learned, weights = drawn(bent_and_paired, 30_000, 10)[0], []
    for cores in (1, 4):
        monkeypatch.setattr(threads, "cpu_count", lambda cores=cores: cores)
        weights.append(fitted(learned).state.weights)
    np.testing.assert_array_equal(*weights)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_odd_table_gives_a_model_that_opens(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([4, 7, 30, 300]))
    makers = [
        lambda: random.normal(size=rows) * 10.0 ** random.integers(-200, 99),
        lambda: random.integers(0, 2, rows) * 1.0,
        lambda: np.where(random.random(rows) < 0.9, 0, random.pareto(0.3, rows)),
        lambda: np.where(random.random(rows) < 0.8, np.nan, 5.0),
        lambda: 1e15 + random.integers(0, 3, rows) / 8,
        lambda: random.choice(["a", "b", None], rows),
        lambda: np.datetime64("2020-01-01") + random.integers(0, 3, rows) * 400,
    ]
    frame = pd.DataFrame({f"c{at}": random.choice(makers)() for at in range(random.integers(1, 6))})
    frame["y"] = np.arange(rows) % 2
    named = [name for name in frame.columns[:-1] if frame[name].notna().any()]
    model = npz.read(
        io.BytesIO(npz.to_bytes(fitted(frame, features=named or None), with_sample=True))
    )
    assert np.isfinite(model.predict_proba(frame)).all() and to_onnx(model)
    assert linclf.update(model, frame).training.rows_learned == 2 * rows


@pytest.mark.parametrize("classes", [2, 3])
def test_the_additive_gradient_agrees_with_finite_differences(classes):
    random = np.random.default_rng(0)
    bins = {(0,): random.integers(0, 5, 60), (0, 1): random.integers(0, 20, 60)}
    components = [
        Component((0,), "a", None, np.full((1, 5), 0.2), np.ones(5), 1),
        Component((0,), "b", np.ones((1, 1)), random.normal(size=(2, 5)), np.ones(2), 1),
        Component(
            (0, 1), "c", random.normal(size=(2, 5)), random.normal(size=(3, 4)), np.ones(6), 1
        ),
    ]
    rows = BinnedRows.of(np.arange(60, dtype=np.int32) % classes, random.random(60) + 0.5, classes)
    rows = replace(rows, offsets=random.normal(size=(1, len(rows.prior), 60)))
    objective = AdditiveObjective(
        components, table_codes(components, bins.get, len(rows.labels)), rows
    )
    weights = random.normal(0, 0.3, (len(objective.slopes), 15))
    gradient = objective.at(weights)[1]
    for at in np.ndindex(weights.shape):
        (nudge := np.zeros_like(weights))[at] = 1e-6
        slope = (objective.at(weights + nudge)[0] - objective.at(weights - nudge)[0]) / 2e-6
        assert slope == pytest.approx(gradient[at], rel=1e-5, abs=1e-5)


def test_the_public_tables_are_predicted_as_well_as_by_boosted_trees():
    manifest = public("accuracy/manifest.json")
    ours, theirs = [], []
    for entry in (
        entry for entry in json.loads(manifest.read_text())["tables"] if not entry["text"]
    ):
        frame = linclf.read_table(manifest.with_name(f"{entry['name']}.csv.gz"))
        fold, found = np.random.RandomState(0).permutation(len(frame)) % 4, []
        for held in range(1 if len(frame) >= 8_000 else 4):
            model = linclf.train(frame[fold != held], Recipe(target=entry["target"]))
            metrics = linclf.evaluate(model, frame[fold == held])
            found.append([metrics.accuracy, metrics.roc_auc])
        ours.append(np.mean(found, axis=0))
        theirs.append([entry["figures"]["lightgbm"][name] for name in ("accuracy", "auc")])
        assert ours[-1][1] > entry["figures"]["linclf_0_1"]["auc"] - 0.01, entry["name"]
    assert (np.mean(ours, axis=0) > np.mean(theirs, axis=0) - [0.003, 0]).all()


def test_an_update_gets_most_of_what_retraining_would():
    old, _ = drawn(lambda x: 2 * x.x0 + np.abs(x.x1), rows=1_500)
    new, fresh = drawn(lambda x: 2 * x.x0 + np.abs(x.x1) + 3 * (x.kind == "a"), seed=1)
    model = fitted(old)
    before, updated, retrained = (
        linclf.evaluate(each, fresh).log_loss
        for each in (model, linclf.update(model, new), fitted(pd.concat([old, new])))
    )
    assert 0.8 < (before - updated) / (before - retrained) < 1.2


def test_one_row_does_not_undo_thousands():
    learned, fresh = drawn(lambda x: 2 * x.x0 + np.abs(x.x1))
    model = fitted(learned)
    updated = linclf.update(model, fresh[:1].assign(x0=2.0, y=0))
    assert 0 < np.abs(updated.predict_proba(fresh) - model.predict_proba(fresh)).max() < 0.1


def test_balanced_classes_find_a_rare_class_and_rank_as_well():
    learned, fresh = drawn(lambda x: 1.5 * x.x0 - 5)
    plain, balanced = fitted(learned), fitted(learned, hyperparameters={"class_weight": "balanced"})
    assert np.mean(balanced.predict(fresh[fresh.y == 1])) > 0.6
    assert auc(balanced, fresh) > auc(plain, fresh) - 0.005


def test_few_rows_of_many_classes_get_confident_probabilities():
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "y"})
    digits = digits.sample(frac=1, random_state=0)
    assert linclf.evaluate(fitted(digits[:360]), digits[360:]).log_loss < 0.3
