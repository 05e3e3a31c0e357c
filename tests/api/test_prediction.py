import csv
import gzip
import io
import json

import numpy as np
import pytest

from tests.support.server import ok, refused
from tests.support.tables import TEN_ROWS, customers, public

ROW = {"age": 31, "spend": 900.5, "plan": "basic", "city": "Köln"}


@pytest.fixture(scope="module", autouse=True)
def models(server):
    server.upload("churn", customers())
    server.train("churn", "churn")
    server.train("flowers", algorithm="perceptron")


def score(server, row):
    return server.predict("churn", [row], include="scores")["scores"][0]


def scored_file(server, content, model="churn", **options):
    response = server.post(f"/models/{model}/predict-csv", content=content, params=options)
    assert response.is_success, response.text
    return response


@pytest.mark.parametrize(
    "same",
    [
        list(ROW.values()),
        dict(reversed(ROW.items())) | {"extra": [{"nested": 1}]},
        {" AGE ": "31", "Spend": " 900.50", "plan": " BASIC", "city": "KO\u0308LN"},
        ROW | {"age": 31.0},
    ],
)
def test_a_row_means_the_same_however_it_is_written(server, same):
    assert score(server, same) == score(server, ROW)


def test_what_can_be_included_adds_up(server):
    answer = server.predict("churn", [ROW], include="scores,probabilities,contributions")
    (z,), (shares,), (parts,) = answer["scores"], answer["probabilities"], answer["contributions"]
    assert list(parts) == list(ROW) and sum(parts.values()) + answer["bias"][0] == pytest.approx(z)
    assert shares == pytest.approx([1 / (1 + np.exp(z)), 1 / (1 + np.exp(-z))])
    for nudge, label in ((-1e-6, "yes"), (1e-6, "no")):
        assert server.predict("churn", [ROW], threshold=shares[1] + nudge)["labels"] == [label]

    answer = server.predict("flowers", [[5, 3, 4, 1]], include=["scores", "contributions"])
    totals = np.add([sum(parts.values()) for parts in answer["contributions"][0]], answer["bias"])
    assert totals == pytest.approx(answer["scores"][0])


def test_an_unseen_category_warns_or_is_refused(server):
    rows = [ROW, ROW | {"plan": "gold"}]
    (warning,) = server.predict("churn", rows)["warnings"]
    assert "'plan'" in warning and "'gold'" in warning
    strict = server.post("/models/churn/predict?strict=true", json={"rows": rows})
    refused(strict, 422, "unseen_category", "rows[1]", "'gold'")


MANY = "[5.1, 3.5, 1.4, 0.2], " * 400


@pytest.mark.parametrize("before", ["", MANY], ids=["few", "many"])
@pytest.mark.parametrize(
    ("rows", "code", "words"),
    [
        ("[1, 2, 3]", "wrong_width", "rows[@] has 3 values"),
        ("[1, 2, 3], [1, 2, 3, 4, 5]", "wrong_width", "rows[@] has 3 values"),
        ("[1, 2, 3, [4]]", "not_a_number", "rows[@], column 'petal_width'"),
        ("[1, 2, 3, []], [1, 2, 3, [4, 5]]", "not_a_number", "rows[@]"),
        ('[1, 2, "wide", 4]', "not_a_number", "rows[@], column 'petal_length': 'wide'"),
        ("[1, 2, true, 4]", "not_a_number", "rows[@]"),
        ("[1, 2, 1e200, 4]", "not_a_number", "rows[@]"),
        ("[1, 2, NaN, 4]", "invalid_json", "send null"),
        ("[1, 2, 1e999, 4]", "invalid_json", "column"),
        ('{"sepal_length": 1}', "missing_feature", "rows[@] lacks 'sepal_width'"),
        ('"abcd"', "invalid_row", "rows[@]"),
    ],
)
def test_a_bad_row_is_named(server, before, rows, code, words):
    response = server.post("/models/flowers/predict", content=f'{{"rows": [{before}{rows}]}}')
    refused(response, 422, code, words.replace("@", str(before.count("["))))


@pytest.mark.parametrize(
    ("query", "body", "code"),
    [
        ("", {"rows": []}, "no_rows"),
        ("", [[1, 2, 3, 4]], "invalid_request"),
        ("", {"rows": [[1, 2, 3, 4]], "include": "scores"}, "unknown_field"),
        ("inclde=scores", {"rows": [[1, 2, 3, 4]]}, "unknown_field"),
        ("include=probabilities", {"rows": [[1, 2, 3, 4]]}, "no_probabilities"),
        ("threshold=0.5", {"rows": [[1, 2, 3, 4]]}, "inapplicable_threshold"),
        ("threshold=nan", {"rows": [[1, 2, 3, 4]]}, "invalid_request"),
    ],
)
def test_a_bad_request_is_refused(server, query, body, code):
    refused(server.post(f"/models/flowers/predict?{query}", json=body), 422, code)


def test_large_requests_answer_as_small_ones_do(server):
    rows = np.random.default_rng(0).uniform(0, 8, (9_000, 4)).round(2).tolist()
    rows[5][1] = 3
    for null in (False, True):
        rows[7][0] = None if null else 1
        whole = server.predict("flowers", rows, include="scores")
        few = server.predict("flowers", rows[:10], include="scores")
        assert whole["labels"][:10] == few["labels"] and len(whole["labels"]) == 9_000
        np.testing.assert_allclose(whole["scores"][:10], few["scores"], rtol=1e-12)


@pytest.mark.parametrize("count", [500, 200_000])
@pytest.mark.parametrize(
    ("odd", "code"),
    [
        ([[1, 2, 3], [4, 5, 6, 7, 8]], "wrong_width"),
        ([[1, 2, [3, 4], []]], "not_a_number"),
        ([[1, 2, 3, True]], "not_a_number"),
        ([[1, 2, 3, 1e200]], "not_a_number"),
        (["four"], "invalid_row"),
    ],
)
def test_a_bad_row_among_many_is_named(server, count, odd, code):
    rows = [[5.1, 3.5, 1.4, 0.2]] * count + odd
    response = server.post("/models/flowers/predict", json={"rows": rows})
    refused(response, 422, code, f"rows[{count}]")


def test_megabytes_of_named_rows_keep_their_order_and_their_warnings(server):
    rows = list(csv.DictReader(io.StringIO(customers(100))))
    once, many = server.predict("churn", rows)["labels"], rows * 400
    many[-2:] = [row | {"city": "Oslo"} for row in many[-2:]]
    many[20_000] = many[20_000] | {"city": "Bern"}
    answer = server.predict("churn", many)
    assert answer["labels"][:20_000] == once * 200 and len(answer["labels"]) == 40_000
    assert "'Bern', in 3 rows" in answer["warnings"][0]
    strict = server.post("/models/churn/predict?strict=true", json={"rows": many})
    refused(strict, 422, "unseen_category", "rows[20000]")


def test_titanic_scores_its_test_file(server):
    server.upload("titanic", public("titanic_train.csv"))
    server.train("titanic", "titanic", "Survived")
    given = list(csv.DictReader(io.StringIO(public("titanic_test.csv").read_text())))
    with public("titanic_test.csv").open("rb") as file:
        response = server.post("/models/titanic/predict-csv", files={"file": file})
    scored = list(csv.DictReader(io.StringIO(response.text)))
    labels = [int(row.pop("prediction")) for row in scored]
    assert scored == given and response.headers["x-model-version"] == "1"
    assert labels == server.predict("titanic", given)["labels"]
    women = [label for label, row in zip(labels, given, strict=True) if row["Sex"] == "female"]
    assert np.mean(women) > 0.8 > 0.5 > np.mean(labels)


def test_a_file_comes_back_in_its_own_separator_and_decimal_mark(server):
    text = "Export\n\nCity;PLAN;id;spend;age\nKöln;basic;007;900,5;31\n\nOslo;pro;008;1.200,5;\n"
    response = scored_file(server, gzip.compress(text.encode("cp1252")), include="scores")
    header, first, second = response.content.decode("utf-8-sig").splitlines()
    assert header == "City;PLAN;id;spend;age;prediction;score"
    assert first.startswith("Köln;basic;007;900,5;31;yes;")
    assert float(first.rpartition(";")[2].replace(",", ".")) == pytest.approx(score(server, ROW))
    expected = score(server, {"age": None, "spend": 1200.5, "plan": "pro", "city": "Oslo"})
    assert float(second.rpartition(";")[2].replace(",", ".")) == pytest.approx(expected)
    *_, unseen, empty = json.loads(response.headers["x-warnings"])
    assert "Oslo" in unseen and "1 empty row" in empty


def test_no_cell_of_a_scored_file_is_a_formula(server, name):
    server.upload(name, TEN_ROWS.replace(",0\n", ",=1+1\n").replace(",1\n", ",@cmd\n"))
    server.train(name, name)
    notes = ["=SUM(A1)", "+cmd|x", "-2+3", "@a", "\t=1", " =1", "＝1"]
    csv.writer(text := io.StringIO()).writerows(
        [["=note", "x1", "x2"], *([n, 1, -2] for n in notes)]
    )
    header, *rows = csv.reader(io.StringIO(scored_file(server, text.getvalue(), name).text))
    assert header == ["'=note", "x1", "x2", "prediction"]
    assert [row[0] for row in rows] == [f"'{note}" for note in notes]
    assert {row[2] for row in rows} == {"-2"} and {row[3][0] for row in rows} == {"'"}


def test_a_file_with_no_header_is_matched_by_position(server, name):
    body = TEN_ROWS.split("\n", 1)[1]
    server.upload(name, body)
    server.train(name, name)
    assert scored_file(server, "1,2,0\n8,2,1\n", name).text == "1,2,0,0\n8,2,1,1\n"
    assert scored_file(server, "8,2\n", name).text == "8,2,1\n"
    refused(server.post(f"/models/{name}/predict-csv", content="1,2,3,4\n"), 422, "wrong_width")


def test_a_large_file_keeps_its_order_and_a_bad_last_line_is_a_clean_error(server):
    header, *lines = customers(1_000).splitlines()
    text = "\n".join([header, *lines * 300]) + "\n"
    once = scored_file(server, customers(1_000)).text.splitlines()
    assert scored_file(server, text).text.splitlines() == [once[0], *once[1:] * 300]
    path = "/models/churn/predict-csv"
    bad = server.post(path, content=text + "C1,old,1,pro,Lyon,no\n")
    refused(bad, 422, "not_a_number", "Line 300,002", "'age'")
    refused(server.post(path, content="age,plan\n1,pro\n"), 422, "missing_feature", "'spend'")
    assert ok(server.get("/readyz"))
