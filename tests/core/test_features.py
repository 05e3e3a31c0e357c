import io

import numpy as np
import pandas as pd
import pytest

import linclf
from linclf import InputError, Recipe
from linclf.inputs.category import MAX_LEVELS
from linclf.model.explain import explain_weights
from linclf.model.file_scoring import score_file
from tests.support.tables import customers, each_public_table, public, table


def frame(rows=200, **columns):
    random = np.random.default_rng(0)
    y = np.arange(rows) % 2
    return pd.DataFrame({"x": (y + random.normal(size=rows)).round(3), **columns, "y": y})


def trained(data, **recipe):
    content = data if isinstance(data, str) else data.to_csv(index=False)
    return linclf.train(table(content), Recipe(**{"target": -1} | recipe))


def scored(model, text):
    score_file(model, io.BytesIO(text.encode()), out := io.BytesIO(), include=["scores"])
    return pd.read_csv(io.BytesIO(out.getvalue()), sep=None, engine="python")


@each_public_table(labelled=True)
def test_defaults_match_a_careful_pipeline(entry):
    result = linclf.cross_validate(public(entry["file"]), Recipe(target=entry["target"]))
    assert result.majority_accuracy == pytest.approx(entry["majority_accuracy"], abs=1e-4)
    if entry["rows"] >= 150:
        margin = 0.015 if entry["rows"] >= 1000 else 0.03
        assert result.mean_accuracy >= entry["baseline_accuracy"] - margin


def test_useless_columns_are_left_out_with_their_reasons():
    random, rows = np.random.default_rng(1), np.arange(200)
    data = frame(
        n=rows + 1,
        customerId=random.choice(10**6, 200, replace=False),
        account=random.choice(10**8, 200, replace=False) + 10**9,
        code=[f"A-{at * 7919}" for at in rows],
        remark=[f"called about invoice {at}" for at in rows],
        joined=pd.date_range("2024-01-01", periods=200),
        signup_date=45000 + rows % 60,
        same="k",
        blank=None,
        income=random.choice(90_000, 200, replace=False) + 10_000,
        store_id=rows % 7,
    )
    model = trained(data)
    assert model.features == ["x", "income", "store_id"]
    assert {column.name: column.reason for column in model.training.ignored_columns} == {
        "n": "row number", "customerId": "identifier", "account": "identifier",
        "code": "identifier", "remark": "free text", "joined": "date", "signup_date": "date",
        "same": "constant", "blank": "empty",
    }  # fmt: skip
    assert trained(data, features=["N", "remark", "same"]).features == ["n", "remark", "same"]


@pytest.mark.parametrize(
    "leak", [["lost", "won"] * 100, np.arange(200) % 2 * 10 + np.linspace(0, 1, 200)]
)
def test_a_column_that_gives_the_answer_away_is_named(leak):
    (warning,) = trained(frame(outcome=leak)).training.warnings
    assert "'outcome' alone gives the answer away" in warning
    assert trained(frame()).training.warnings == []


def test_a_model_no_better_than_the_majority_says_so():
    data = frame().assign(y=np.random.default_rng(3).random(200) < 0.1)
    assert "majority" in trained(data).training.warnings[0]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["01", "02"], ["01", "02"]),
        (["true", "false"], ["false", "true"]),
        (["1", "-1", "10", "2"], [-1, 1, 2, 10]),
        (["1", "1.0", "0", "1"], [0, 1]),
        (["1.000e+00", "0.000e+00"], [0.0, 1.0]),
        (["好瓜", "坏瓜"], ["坏瓜", "好瓜"]),
        (["Yes", "Yes", " yes ", "No"], ["No", "Yes"]),
        (["NA", "None"], ["NA", "None"]),
        (["10%", "5%"], ["5%", "10%"]),
        (["$10", "$9"], ["$9", "$10"]),
    ],
)
def test_labels_come_back_as_the_file_spelled_them(cells, classes):
    model = trained(frame().assign(y=cells * (200 // len(cells))))
    assert [(type(x), x) for x in model.classes] == [(type(x), x) for x in classes]
    assert model.training.training_metrics.rows == 200


def test_rows_with_no_label_are_left_out_and_counted():
    training = trained(frame().assign(y=["a", "b", "", "?"] * 50)).training
    assert (training.rows_without_label, training.training_metrics.rows) == (100, 100)


@pytest.mark.parametrize("values", [np.linspace(0, 1, 200), np.arange(200) % 90 * 3 + 1000])
def test_a_continuous_target_is_refused_unless_declared(values):
    with pytest.raises(InputError, match="Group it"):
        trained(frame().assign(y=values))
    assert len(trained(frame().assign(y=values), categorical=["y"]).classes) > 80


def test_rare_categories_are_pooled_under_a_cap():
    model = trained(frame(30_000, shop=[f"s{at % 5000}" for at in range(30_000)]), terms="plain")
    assert len(explain_weights(model).weights) == 1 + MAX_LEVELS + 1
    pooled = model.run([[0, "s998"], [0, "S999"], [0, "new"]])
    assert (pooled.contributions[:, 0, 1] == explain_weights(model).weights[-1].original).all()
    assert pooled.warnings == [
        "Column 'shop' has a category not seen in training, such as 'new', in 1 row. It counts "
        "as a rare one."
    ]


def test_a_missing_number_is_the_training_median():
    model = trained(data := frame(age=[np.nan, *range(1, 100)] * 2), terms="plain")
    assert model.decision_function([[1, None]]) == model.decision_function(
        [[1, data["age"].median()]]
    )


def test_an_unseen_category_adds_nothing():
    model = trained(customers())
    assert model.run([[30, 10, "gold", "Lyon"]]).contributions[0, 0, 2] == 0


@pytest.mark.parametrize("recipe", [{}, {"categorical": ["grade"]}])
def test_one_means_one_however_it_is_written(recipe):
    model = trained(
        frame(grade=np.arange(200) % 4 + 1, size=["1", "2", "big", "huge"] * 50), **recipe
    )
    by_json = model.decision_function([[0, one, one] for one in (1, 1.0, "1", "1.0", " 1 ")])
    by_csv = scored(model, 'x,grade,size\n0,1,1\n0,1.0,1.0\n0,"1", 1\n')["score"]
    np.testing.assert_allclose([*by_json, *by_csv], by_json[0])
    assert by_json[0] != model.decision_function([[0, 2, "never seen"]])[0]


def test_null_means_na_only_where_na_meant_no_value():
    model = trained(
        frame(sex=["male", "female", "NA", "NA"] * 50, region=["NA", "EU", "APAC", "NA"] * 50)
    )
    null, na = model.reader.rows([[0, None, None], [0, "NA", "NA"]]).matrix[:, 1:]
    assert null[0] == na[0] and np.isnan(null[1]) and na[1] >= 0


def test_prediction_reads_markers_and_stray_words_as_training_did():
    text = frame(age=[-999, "unknown", *range(198)]).to_csv(index=False)
    model = linclf.train(table(text, missing=["-999"]), Recipe(target="y", features=["x", "age"]))
    scores = [
        *model.decision_function([[0, -999], [0, "unknown"]]),
        *scored(model, "x,age\n0,-999\n0,UNKNOWN\n")["score"],
    ]
    np.testing.assert_allclose(scores, model.decision_function([[0, None]])[0])


def test_a_dataframe_trains_the_same_model_as_its_file():
    data = pd.read_csv(io.StringIO(customers()))
    from_frame = linclf.train(data, Recipe(target="churn"))
    np.testing.assert_allclose(from_frame.state.weights, trained(customers()).state.weights)
    shuffled = data.iloc[:, ::-1].rename(columns=str.upper)
    assert (from_frame.predict(shuffled) == from_frame.predict(data.to_dict("records"))).all()


def test_original_weights_apply_to_the_users_own_numbers():
    model = trained(customers(), terms="plain")
    explained = explain_weights(model)
    weight = {entry.name: entry.original[0] for entry in explained.weights}
    by_hand = 31 * weight["age"] + 500 * weight["spend"] + weight["plan=pro"] + weight["city=台北"]
    assert by_hand + explained.original_bias[0] == pytest.approx(
        model.decision_function([[31, 500, "pro", "台北"]])[0]
    )


def test_a_final_period_does_not_make_a_new_label():
    model = linclf.train(public("adult.data"), linclf.Recipe(target=-1))
    evaluation = linclf.evaluate(model, public("adult.test"))
    assert evaluation.rows == 16_281 and evaluation.accuracy > 0.85


def test_a_missing_feature_names_its_near_miss():
    model = linclf.train(table(customers()), linclf.Recipe(target="churn"))
    with pytest.raises(linclf.InputError, match="lacks 'spend', but has 'spent'"):
        model.predict([{"age": 1, "spent": 2, "plan": "pro", "city": "Lyon"}])
