"""Rows held out by group and by time, and the defaults that judge a model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linclf
from linclf import InputError, Recipe, TuningRecipe
from linclf.learning.splits import hold_out
from linclf.workflows.folds import Divider
from tests.support.tables import messages


@given(seed=st.integers(0, 999), by_group=st.booleans(), by_time=st.booleans())
def test_no_group_and_no_later_row_crosses_a_split(seed, by_group, by_time):
    random = np.random.default_rng(seed)
    groups = np.unique(random.integers(0, 60, 200), return_inverse=True)[1]
    times = (groups + random.integers(0, 4, 200)).astype(float)
    divider = Divider(
        random.integers(0, 3, 200), groups if by_group else None, times if by_time else None
    )
    folds = divider.folds(4, seed)
    assert len(folds) == 4 and (
        by_time or sorted(np.concatenate([x.held for x in folds])) == [*range(200)]
    )
    for kept, held in [*folds, divider.hold_out(0.25, seed)]:
        assert len(kept) and len(held) and not set(kept) & set(held)
        assert not (by_group and set(groups[kept]) & set(groups[held]))
        assert not by_time or times[kept].max() < times[held].min()


def visits(**columns):
    """Ten rows for each patient, whose class no column explains."""
    random = np.random.default_rng(0)
    patients = pd.DataFrame(random.normal(size=(150, 4)).round(2)).add_prefix("x")
    patients = patients.assign(
        patient_id=[f"P{at}" for at in range(150)], y=random.integers(0, 2, 150), **columns
    )
    return patients.loc[patients.index.repeat(10)].reset_index(drop=True)


def test_random_folds_that_flatter_are_named_and_groups_tell_the_truth():
    flattered = linclf.cross_validate(visits(), Recipe(target="y", exclude=["patient_id"]))
    honest = linclf.cross_validate(visits(), Recipe(target="y", group_by="patient_id"))
    assert flattered.roc_auc > 0.9 and "`group_by`" in flattered.warnings[-1]
    assert (
        honest.roc_auc < 0.62
        and honest.log_loss < 0.75
        and "`group_by`" not in str(honest.warnings)
    )


def test_a_text_that_only_names_the_group_is_left_out():
    frame = visits(note=messages(150)["note"] + [f" ref{at * 7919}" for at in range(150)])
    assert "note" not in linclf.train(frame, Recipe(target="y", group_by="patient_id")).features


def test_a_date_that_the_classes_follow_is_named_and_orders_the_folds():
    random, days = np.random.default_rng(0), np.repeat(np.arange(200), 6)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "x": random.normal(size=1_200),
        }
    )
    frame = frame.assign(y=frame["x"] + days / 50 - 2 + random.normal(size=1_200) > 0).sample(
        frac=1, random_state=0
    )
    assert "`order_by`" in linclf.cross_validate(frame, Recipe(target="y")).warnings[-1]
    ordered = linclf.cross_validate(frame, Recipe(target="y", order_by="day"))
    assert ordered.rows == 1_002 and "`order_by`" not in str(ordered.warnings)
    model = linclf.train(
        frame, Recipe(target="y", order_by="day", hyperparameters={"validation_fraction": 0.2})
    )
    later = linclf.evaluate(model, frame[frame["day"] >= "2024-06-09"])
    assert model.training.validation_metrics.confusion_matrix == later.confusion_matrix


@pytest.mark.parametrize(
    ("recipe", "code"),
    [
        ({"group_by": "y"}, "invalid_split"),
        ({"order_by": "patient_id"}, "invalid_split"),
        ({"order_by": "gaps"}, "invalid_split"),
        ({"group_by": "half"}, "too_few_rows"),
        ({"order_by": "half"}, "too_few_rows"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(recipe, code):
    with pytest.raises(InputError) as caught:
        linclf.cross_validate(
            visits(half=[1, 2] * 75, gaps=[1, 2, None] * 50), Recipe(target="y", **recipe)
        )
    assert caught.value.code == code


def loans(rows=4_000):
    random = np.random.default_rng(0)
    x = random.normal(size=rows).clip(-2, 2)
    return pd.DataFrame({"x": x, "y": (1.2 * x - 3.5 + random.logistic(size=rows) > 0) * 1})


def test_default_tuning_ranks_models_with_probabilities_by_log_loss():
    tuned = linclf.tune(loans(), TuningRecipe(target="y"))
    scores = [row.score for row in tuned.leaderboard]
    assert (
        tuned.metric == "log_loss" and scores == sorted(scores) and tuned.model.gives_probabilities
    )
    assert {row.terms for row in tuned.leaderboard} == {"auto", "plain"}
    with pytest.raises(InputError, match="perceptron gives none"):
        linclf.tune(loans(), TuningRecipe(target="y", algorithm="perceptron", metric="brier"))


def test_tuning_does_not_select_on_the_held_out_rows():
    frame, recipe = loans(), TuningRecipe(target="y", hyperparameters={"validation_fraction": 0.3})
    poisoned = frame.copy()
    poisoned.loc[hold_out(frame["y"].to_numpy(), 0.3, 0)[1], "x"] *= -1
    assert linclf.tune(frame, recipe).leaderboard == linclf.tune(poisoned, recipe).leaderboard


def test_a_rare_class_does_not_make_a_good_model_weak():
    (advice,) = linclf.train(loans(), Recipe(target="y")).training.warnings
    assert "ranks the rows well" in advice
    balanced = Recipe(target="y", hyperparameters={"class_weight": "balanced"})
    (warning,) = linclf.train(loans(), balanced).training.warnings
    assert "not calibrated" in warning
