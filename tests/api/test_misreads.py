"""Each row of the public misread/README.md, through a server."""

import csv
import io
import json

import pytest

from tests.support.server import ok
from tests.support.tables import public


def upload(server, file, **options):
    name = "-".join([file, *options])
    return server.upload(name, public(f"misread/{file}"), **options)


def train(server, file, recipe=None, **options):
    name = upload(server, file, **options)["name"]
    return server.train(name, name, **recipe or {})


def score(server, version, file):
    """The predictions, and the warnings."""
    content = public(f"misread/{file}").read_bytes()
    response = server.post(f"/models/{version['name']}/predict-csv", content=content)
    assert response.is_success, response.text
    lines = response.content.decode("utf-8-sig")
    rows = csv.reader(io.StringIO(lines), delimiter=lines[lines.index("prediction") - 1])
    return [row[-1] for row in rows][1:], json.loads(response.headers["x-warnings"])


def column(dataset, name):
    return next(entry for entry in dataset["columns"] if entry["name"] == name)


@pytest.mark.parametrize(
    ("training", "options", "file", "label"),
    [
        ("price_lat.csv", {}, "price_lat_one_row.csv", "yes"),
        ("price_lat.csv", {"decimal": ","}, "price_lat_one_row.csv", "yes"),
        ("mass.csv", {}, "mass_comma_separated.csv", "no"),
        ("mass.csv", {}, "mass_point.csv", "no"),
        ("months.csv", {}, "months_resaved.csv", "yes"),
        ("names_case.csv", {}, "names_case_swapped.csv", "yes"),
        ("percent.csv", {}, "percent_one_row.csv", "yes"),
        ("censored.csv", {}, "censored_one_row.csv", "yes"),
    ],
)
def test_a_cell_is_read_as_training_read_it(server, training, options, file, label):
    assert score(server, train(server, training, **options), file) == ([label], [])


def test_evaluating_and_scoring_give_one_accuracy(server):
    version, head = train(server, "evaluate_decimal.tsv"), "evaluate_decimal_head.tsv"
    dataset = {"dataset": upload(server, head)["name"]}
    evaluation = ok(server.post(f"/models/{version['name']}/evaluate", json=dataset))["result"]
    truth = [line.split()[-1] for line in public(f"misread/{head}").read_text().splitlines()[1:]]
    assert (evaluation["accuracy"], score(server, version, head)[0]) == (1, truth)


def test_the_training_files_encoding_is_tried_first(server):
    assert score(server, train(server, "cp1250.csv", encoding="cp1250"), "cp1250.csv")[1] == []


def test_polish_is_read_as_polish(server):
    assert upload(server, "cp1250.csv")["columns"][-1]["name"] == "płeć"


def test_an_exact_name_beats_a_similar_one(server):
    assert train(server, "names_case.csv", {"features": ["t"]})["features"] == ["t"]


def test_a_first_row_of_gaps_is_scored(server):
    assert len(score(server, train(server, "mass.csv"), "first_row_gaps.csv")[0]) == 4


def test_numbers_are_read_by_their_own_column(server):
    choices = upload(server, "multi_select.csv")
    assert column(choices, "picks")["kind"] == "category"
    assert 100 < column(choices, "income")["min"] < 1000 < column(choices, "income")["max"]
    distances = column(upload(server, "whole_thousands.csv"), "km")
    assert distances["min"] > 50 and 4_000 < distances["max"] <= 4_999
    assert upload(server, "tabs_one_comma.tsv")["column_count"] == 4
    grades = column(upload(server, "grades.csv"), "grade")
    assert grades["kind"] == "category" and "3-" in [entry["value"] for entry in grades["values"]]


@pytest.mark.parametrize(
    ("file", "rows"), [("stray_quotes.tsv", 12), ("tweets.tsv", 12), ("total_is_a_brand.csv", 5)]
)
def test_no_row_is_lost(server, file, rows):
    assert upload(server, file)["rows"] == rows


@pytest.mark.parametrize(
    ("file", "recipe", "classes"),
    [
        ("survey_two_headers.csv", {}, ["No", "Yes"]),
        ("header_words_recur.csv", {}, ["alive", "dead"]),
        ("label_case.csv", {}, ["A", "B", "a", "b"]),
        ("label_versions.csv", {"categorical": ["y"]}, ["1.1", "1.10", "1.2", "1.20"]),
    ],
)
def test_the_classes_are_the_real_ones(server, file, recipe, classes):
    assert train(server, file, recipe)["classes"] == classes


def test_real_features_are_kept(server):
    assert len(train(server, "measure_names.csv")["features"]) == 4
    padded = train(server, "one_padded_cell.csv")
    assert "amount" in padded["features"] and padded["categorical"] == []
    names = train(server, "category_case.csv")["weight_names"]
    assert {"genotype=BB", "genotype=Bb", "genotype=bb"} <= set(names)
