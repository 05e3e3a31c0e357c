import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import linclf
from linclf.model import npz
from linclf.monitoring.counting import Sampler
from linclf.monitoring.drift import judge
from tests.support.faults import faults
from tests.support.tables import messages, public


def applications(rows, seed=0):
    random = np.random.default_rng(seed)
    amount, plan = random.lognormal(8, 0.6, rows).round(), random.choice([*"AABC"], rows)
    risk = 2 * np.log(amount / 3_000) + 2 * (plan == "A") - 2 + random.logistic(size=rows)
    columns = {"amount": amount, "plan": plan, "noise": random.normal(size=rows).round(2)}
    return pd.DataFrame(columns).assign(y=risk > 0)


def fitted(frame, **recipe):
    return linclf.train(frame, linclf.Recipe(target="y", **recipe))


@pytest.fixture(
    scope="module", params=[{}, {"terms": "plain"}, {"algorithm": "adaline_gd"}], ids=str
)
def model(request):
    return fitted(applications(4_000), **request.param)


@pytest.mark.parametrize("rows", [200, 2_000, 200_000])
def test_sound_traffic_is_quiet(model, rows):
    for seed in range(1, 4):
        report = linclf.drift(model, applications(rows, seed))
        assert (report.status, report.rows) == ("ok", rows)


@pytest.mark.parametrize(("name", "kind"), [("amount", "number"), ("plan", "category")])
def test_each_fault_is_caught_ranked_first_and_named(model, name, kind):
    for change, rows in faults(applications(3_000, seed=1), name, kind).items():
        first, *others = linclf.drift(model, rows).features
        assert (first.name, first.status, first.change) == (name, "drifted", change)
        assert {each.status for each in others} == {"ok"}


@pytest.mark.parametrize(
    ("factor", "words"), [(100, "100 times larger"), (0.001, "1,000 times smaller")]
)
def test_another_unit_is_named(model, factor, words):
    rows = applications(500, seed=1)
    assert words in linclf.drift(model, rows.assign(amount=rows.amount * factor)).detail


def test_the_effect_is_how_far_the_scores_move():
    model, rows = fitted(applications(4_000), terms="plain"), applications(4_000, seed=1)
    moved = rows.assign(amount=rows.amount + 1_500)
    shift = np.mean(model.decision_function(moved) - model.decision_function(rows))
    assert linclf.drift(model, moved).features[0].effect == pytest.approx(shift, rel=0.15)


def test_a_change_that_barely_moves_the_scores_raises_no_alarm(model):
    rows = applications(50_000, seed=1)
    for changed in ({"noise": np.nan}, {"noise": 0.5}, {"amount": rows.amount * 1.005}):
        assert linclf.drift(model, rows.assign(**changed)).status == "ok"


def test_a_fault_that_only_a_pair_shows_is_caught():
    X = np.random.default_rng(0).normal(size=(5_000, 3))
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=X[:, 0] * X[:, 1] > 0)
    assert linclf.drift(fitted(frame[:4_000]), frame[4_000:].assign(a=0.0)).status == "drifted"


def test_few_rows_cannot_clear_a_model_but_can_show_a_gross_fault(model):
    rows = applications(60, seed=1)
    assert linclf.drift(model, rows).status == "too_few_rows"
    assert linclf.drift(model, rows[:5].assign(amount=1e7)).status == "too_few_rows"
    assert linclf.drift(model, rows.assign(amount=1e7)).status == "drifted"


@pytest.mark.parametrize("classes", [2, 6])
def test_many_columns_raise_no_false_alarm(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(2_600, 400))
    frame = pd.DataFrame(X).assign(
        y=(X[:, :classes] + random.gumbel(size=(2_600, classes))).argmax(1)
    )
    model = fitted(frame[:600], terms="plain")
    assert {linclf.drift(model, frame[at : at + 200]).status for at in range(600, 2_600, 200)} == {
        "ok"
    }


def test_later_dates_are_no_drift_but_blank_ones_are():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3_000) // 10, "D")
    frame = applications(3_000).assign(day=days.astype(str))
    frame["y"] |= days.day_of_week > 4
    model = fitted(frame)
    assert linclf.drift(model, frame[:500].assign(day="2025-03-01")).status == "ok"
    assert linclf.drift(model, frame[:500].assign(day=None)).features[0].change == "blank"


def test_dates_that_lose_their_time_of_day_are_stuck():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(4_000) * 67, "min")
    frame = applications(4_000).assign(when=times.astype(str))
    frame["y"] |= times.hour > 17
    model, later = fitted(frame[:3_000]), frame[3_000:]
    assert linclf.drift(model, later).status == "ok"
    assert "no time of day" in linclf.drift(model, later.assign(when=later.when.str[:10])).detail


@pytest.mark.parametrize(
    ("value", "words"), [(0, "at 0 in"), (-9e9, "below"), (999_999, "between")]
)
def test_a_stuck_value_is_named_as_closely_as_it_is_known(model, value, words):
    assert f"stuck {words}" in linclf.drift(model, applications(300).assign(amount=value)).detail


def test_an_update_of_one_row_leaves_training_s_labels_as_they_were(model):
    rows = applications(300, seed=1)
    before, after = (linclf.drift(x, rows).labels for x in (model, linclf.update(model, rows[:1])))
    assert after[0].training == pytest.approx(before[0].training, abs=0.001)


def test_text_drifts_by_its_words_or_by_its_subjects():
    model, fresh = fitted(messages(600)), messages(2_000, seed=1)
    assert linclf.drift(model, fresh).status == "ok"
    assert linclf.drift(model, messages(300, "thai")).features[0].change == "new_vocabulary"
    assert "expects 'spam'" in linclf.drift(model, fresh[fresh.y == "spam"]).detail


@pytest.mark.parametrize(
    "recipe", [{}, {"threshold": 0.15}, {"hyperparameters": {"class_weight": {"True": 9.0}}}]
)
def test_the_expected_accuracy_comes_true(recipe):
    model, rows = fitted(applications(6_000), **recipe), applications(20_000, seed=1)
    for part in (rows, rows[rows.plan == "B"]):
        true = linclf.evaluate(model, part).accuracy
        assert linclf.drift(model, part).expected_accuracy == pytest.approx(true, abs=0.02)


@pytest.mark.parametrize("name", ["telco", "hotel", "phoneme", "sms"])
def test_a_real_table_s_other_half_is_sound(name):
    frame = pd.read_csv(public(f"accuracy/{name}.csv.gz")).sample(frac=1, random_state=0)
    target = {"telco": "Churn", "hotel": "is_canceled", "phoneme": "y", "sms": "type"}[name]
    frame = frame.rename(columns={target: "y"})
    model, traffic = fitted(frame[::2]), frame[1::2]
    report = linclf.drift(model, traffic)
    assert report.status == linclf.drift(model, traffic[:200]).status == "ok"
    assert report.expected_accuracy == pytest.approx(
        linclf.evaluate(model, traffic).accuracy, abs=0.03
    )


@pytest.mark.parametrize("batch", [1, 7, 5_000])
def test_heavy_traffic_is_sampled_without_bias(batch):
    model, rows = fitted(applications(2_000)), applications(100_000, seed=1)
    # Sorted, so that favouring the first rows or the last would show.
    whole, sampler = model.run(rows.sort_values("amount")), Sampler(model, seed=0)
    for at in range(0, len(rows), batch):
        own = slice(at, at + batch)
        part = replace(whole, values=whole.values[own], scores=whole.scores[own])
        sampler.add(replace(part, chosen=whole.chosen[own]))
    counts = sampler.counts()
    assert counts.rows == 100_000 and 5_000 < counts.effective_rows < 50_000
    assert counts.labels[1] / counts.weight == pytest.approx(whole.chosen.mean(), abs=0.015)
    assert judge(model, counts).status == "ok"


def test_an_export_is_monitored_alike_and_an_update_moves_the_reference(model):
    rows = applications(40_000, seed=1).assign(plan="B")
    loaded = npz.read(io.BytesIO(npz.to_bytes(model)))
    assert linclf.drift(loaded, rows) == linclf.drift(model, rows)
    before, after = (linclf.drift(x, rows).features[0] for x in (model, linclf.update(model, rows)))
    assert after.effect < before.effect / 3


@pytest.mark.parametrize("name", ["reference_edges", "reference_sizes", "reference_counts"])
def test_histograms_that_do_not_fit_are_refused(model, name):
    arrays = dict(np.load(io.BytesIO(npz.to_bytes(model))))
    for damaged in (arrays[name][::-1], arrays[name][1:], -arrays[name]):
        np.savez(file := io.BytesIO(), **arrays | {name: damaged})
        with pytest.raises(linclf.InputError, match="histograms"):
            npz.read(file)
