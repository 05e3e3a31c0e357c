import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import linclf
from linclf import InputError, Recipe
from linclf.learning import rules
from linclf.learning.blocks import Sparse
from linclf.learning.dual import DualFit
from linclf.model import npz
from linclf.model.explain import explain_weights, input_schema
from linclf.model.onnx_export import to_onnx
from linclf.terms.tokens import cut, hashes_of
from tests.support.tables import LANGUAGES, messages, public


def fitted(frame, **recipe):
    return linclf.train(frame, Recipe(target="y", **recipe))


def ngrams(text):
    stretches = cut([text])
    spelled = stretches.spell(np.arange(len(stretches.hashes)))
    return spelled[: stretches.words], spelled[stretches.words :]


def test_words_signs_and_unspaced_scripts_are_cut():
    assert ngrams("Ｗin  £5!")[0] == ["win", "£", "5", "!", "win £", "£5", "5!"]
    assert ngrams("Win")[1] == [" wi", "win", "in ", " win", "win "]
    assert ngrams("很好吃") == (["很", "好", "吃", "很好", "好吃", "很好吃"], [])
    assert ngrams("नमस्ते 😀😀")[0][:3] == ["नमस्ते", "😀", "😀"]


@given(
    st.lists(st.text(st.characters() | st.sampled_from("ab \n好\ud800"), max_size=12), min_size=1)
)
def test_a_text_is_cut_alike_alone_and_among_others(texts):
    together = cut(texts)
    for row, text in enumerate(texts):
        expected = hashes_of(*ngrams(text))
        assert sorted(together.hashes[together.rows == row]) == sorted(expected)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("algorithm", ["logistic", "perceptron", "adaline_gd", "adaline_sgd"])
def test_text_alone_needs_only_the_target(language, algorithm):
    model = fitted(messages(800, language), algorithm=algorithm)
    assert linclf.evaluate(model, messages(500, language, seed=1)).accuracy > 0.8
    assert len(model.costs) > 1 and model.costs[-1] < model.costs[0]


def test_typos_empty_cells_and_long_texts():
    model = fitted(messages(800))
    answer = model.run([["a priize for the winnner"], [None], [""], ["?"], ["lunch " * 10**6], [7]])
    assert answer.labels[[0, 4]].tolist() == ["spam", "ham"] and answer.warnings == []
    assert answer.scores[1] == answer.scores[2] == answer.scores[3]


def test_probabilities_come_true():
    model, fresh = fitted(messages(3_000, noise=0.25)), messages(6_000, noise=0.25, seed=1)
    sureness = model.predict_proba(fresh).max(axis=1).mean()
    assert sureness == pytest.approx(linclf.evaluate(model, fresh).accuracy, abs=0.04)


def test_other_columns_help_or_do_no_harm():
    def with_columns(rows, signal, seed):
        frame, random = messages(rows, noise=0.1, seed=seed), np.random.default_rng(seed)
        noise = pd.DataFrame(random.normal(size=(len(frame), 10))).add_prefix("x")
        noise["x0"] += signal * (frame["y"] == "spam")
        return frame.join(noise).assign(shop=random.integers(0, 60, len(frame)).astype(str) + "s")

    def loss(signal, seed=0, **recipe):
        learned, fresh = (with_columns(rows, signal, rows + seed) for rows in (1_500, 3_000))
        return log_loss(fresh["y"], fitted(learned, **recipe).predict_proba(fresh))

    # Now and then, as with the first seed, noise passes the test for curves by chance.
    harm = [loss(0, seed) - loss(0, seed, features=["note"]) for seed in range(5)]
    assert np.median(harm) < 0.005
    assert max(harm) < 0.02
    assert loss(2) < min(loss(2, features=["note"]), loss(2, exclude=["note"])) - 0.05


@pytest.mark.parametrize("terms", ["auto", "plain"])
def test_a_text_that_does_not_help_is_left_out(terms):
    frame = messages(600).assign(
        remark=messages(600, seed=5)["note"].sample(frac=1, random_state=0).to_numpy()
    )
    model = fitted(frame, terms=terms)
    assert model.features == ["note"]
    assert [(c.name, c.reason) for c in model.training.ignored_columns] == [("remark", "free text")]
    assert fitted(frame, terms=terms, features=["remark", "note"]).features == ["remark", "note"]


def test_texts_with_nothing_in_common_are_refused():
    frame = pd.DataFrame({"note": [chr(0x4E00 + at) * 9 for at in range(40)], "y": ["a", "b"] * 20})
    with pytest.raises(InputError, match="nothing to learn from"):
        fitted(frame)


def test_nothing_rare_is_kept_anywhere():
    frame = messages(600)
    frame.loc[:1, "note"] = "my password is zyxqwv"
    frame.loc[2:4, "note"] += " thrice"
    model = linclf.update(fitted(frame), frame)
    stored = npz.to_bytes(model, with_sample=True).decode("latin-1")
    shown = json.dumps([input_schema(model, "m"), explain_weights(model).model_dump()])
    assert "thrice" in stored and "zyx" not in stored + shown and "password" not in stored + shown
    assert not any(text in stored + shown for text in frame["note"])


def test_explanations_name_words():
    model = fitted(messages(800))
    strongest = {x.label: [word.word for word in x.words[:6]] for x in explain_weights(model).words}
    assert "prize" in strongest["spam"] and "lunch" in strongest["ham"]
    answer = model.run([["and the PRIZE is"], ["and the lunch is"]])
    assert [words[0]["word"] for words in answer.words] == ["prize", "lunch"]
    (term,), (weights,) = model.encoder.terms, model.scorer.weights
    by_word = term.word_contributions(answer.values, weights, np.zeros(2, int))
    assert [x.total() for x in by_word] == pytest.approx(answer.contributions.ravel())


def test_every_workflow_takes_text():
    frame, fresh = messages(600), messages(50, seed=1)
    model = fitted(frame, hyperparameters={"validation_fraction": 0.2})
    assert model.validation_costs[-1] < model.validation_costs[0]
    loaded = npz.read(io.BytesIO(npz.to_bytes(model)))
    np.testing.assert_array_equal(loaded.decision_function(fresh), model.decision_function(fresh))
    assert linclf.cross_validate(frame, Recipe(target="y")).accuracy > 0.85
    assert linclf.tune(frame, linclf.TuningRecipe(target="y")).leaderboard[0].mean_accuracy > 0.85
    assert linclf.evaluate(linclf.update(model, fresh), fresh).accuracy > 0.85
    with pytest.raises(InputError, match="ONNX cannot cut the text in 'note'"):
        to_onnx(model)


@pytest.mark.parametrize("classes", [2, 4])
def test_dual_ascent_finds_the_penalised_minimum(classes):
    random = np.random.default_rng(0)
    X, y = random.random((200, 30)) * (random.random((200, 30)) < 0.2), np.arange(200) % classes
    X[np.arange(200), y] += 0.5
    rows, columns = X.nonzero()
    block = Sparse(
        rows.searchsorted(np.arange(201)),
        columns.astype(np.int32),
        X[rows, columns].astype(np.float32),
    )
    fit = DualFit(block, 30, y.astype(np.int32), np.ones(200), rules.neuron_count(classes))
    for _ in range(30):
        fit.run(np.arange(200), l2=0.5)
    with_bias = np.c_[X, np.ones(200)]
    exact = LogisticRegression(alpha=0.5, fit_intercept=False, tol=1e-9).fit(with_bias, y)
    shares = rules.probabilities(fit.scores(np.arange(200)))
    np.testing.assert_allclose(shares, exact.predict_proba(with_bias), atol=0.01)


def test_the_public_texts_are_predicted_as_well_as_by_a_careful_pipeline():
    manifest, gaps = public("accuracy/manifest.json"), []
    for entry in (entry for entry in json.loads(manifest.read_text())["tables"] if entry["text"]):
        frame = linclf.read_table(manifest.with_name(f"{entry['name']}.csv.gz"))
        is_held = np.random.RandomState(0).permutation(len(frame)) % 4 == 0
        model = linclf.train(frame[~is_held], Recipe(target=entry["target"]))
        accuracy = linclf.evaluate(model, frame[is_held]).accuracy
        gaps.append(accuracy - entry["figures"]["tfidf_careful"]["accuracy"])
    assert len(gaps) == 3 and np.mean(gaps) > -0.002


def test_copies_of_a_text_do_not_make_the_model_too_sure():
    learned, fresh = messages(600, noise=0.2), messages(3_000, noise=0.2, seed=1)
    once, often = (
        log_loss(fresh["y"], fitted(pd.concat([learned] * copies)).predict_proba(fresh))
        for copies in (1, 4)
    )
    assert often < once + 0.05


def test_a_text_split_over_two_columns_loses_little():
    def halved(frame):
        words = frame["note"].str.split()
        return frame.assign(note=words.str[::2].str.join(" "), more=words.str[1::2].str.join(" "))

    learned, fresh = messages(1_500, noise=0.1), messages(3_000, noise=0.1, seed=1)
    model = fitted(halved(learned), features=["note", "more"])
    whole = log_loss(fresh["y"], fitted(learned).predict_proba(fresh))
    assert log_loss(fresh["y"], model.predict_proba(halved(fresh))) < whole + 0.05
