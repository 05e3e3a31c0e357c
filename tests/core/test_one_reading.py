"""A cell means the same by every route, whichever other rows come with it."""

import csv
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linclf
from linclf import InputError, LinclfWarning, Recipe
from linclf.model.explain import input_schema
from linclf.model.file_scoring import score_file
from linclf.tables.profile import FileOptions
from tests.support.tables import customers, table

CITIES = {
    "utf-8": ["Köln", "台北", "Łódź"],
    "utf-16": ["Köln", "台北", "Łódź"],
    "cp1252": ["Köln", "Besançon", "Ålesund"],
    "cp1250": ["Łódź", "Kraków", "Gdańsk"],
    "gbk": ["北京", "上海", "广州"],
}
NAMES = ["price", "mass", "share", "month", "city", "gene", "y"]


def generated(seed, decimal, encoding):
    random, rows = np.random.default_rng(seed), []
    marks = str.maketrans(",.", ".,") if decimal == "," else {}
    for _ in range(80):
        price, mass = random.integers(100, 20_000), random.integers(500, 9_000) / 1000
        share, month, city, gene = (random.integers(size) for size in (100, 12, 3, 3))
        risk = price / 5_000 - mass / 2 + share / 50 + (month < 6) + city - gene
        numbers = [f"{price:,}", "NA" if share % 9 == 0 else f"{mass:g}", f"{share}%"]
        words = [f"{month + 1:02}", CITIES[encoding][city], ["AA", "Aa", "aa"][gene]]
        rows.append([*(x.translate(marks) for x in numbers), *words, ["no", "yes"][int(risk > 1)]])
    return rows


def saved(rows, delimiter, encoding):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([NAMES, *rows])
    return text.getvalue().encode(encoding)


def scored(model, content, **options):
    out = io.BytesIO()
    result = score_file(model, io.BytesIO(content), out, FileOptions(**options), include=["scores"])
    lines = out.getvalue().decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(lines), delimiter=lines[lines.index("prediction") - 1]))
    return [float(row[-1].replace(",", ".")) for row in rows[1:]], result.warnings


@given(
    seed=st.integers(0, 999),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(list(CITIES)),
    subsets=st.lists(st.lists(st.integers(0, 79), min_size=1, max_size=12), min_size=3, max_size=3),
)
def test_every_subset_gets_the_whole_tables_answers(
    tmp_path_factory, seed, delimiter, decimal, encoding, subsets
):
    rows, path = generated(seed, decimal, encoding), tmp_path_factory.getbasetemp() / "subset.csv"
    whole = table(saved(rows, delimiter, encoding), encoding=encoding)
    model = linclf.train(whole, Recipe(target="y"))
    assert model.features == NAMES[:-1] and whole.profile.columns[0].min >= 100
    expected = model.run(whole.to_frame())
    for subset in [*subsets, subsets[0][:1], list(range(80))]:
        picked, scores = [rows[at] for at in subset], expected.scores[subset, 0]
        path.write_bytes(saved(picked, delimiter, encoding))
        assert scored(model, path.read_bytes()) == (pytest.approx(scores), [])
        assert model.decision_function([row[:-1] for row in picked]) == pytest.approx(scores)
        assert model.decision_function(pd.DataFrame(picked, columns=NAMES)) == pytest.approx(scores)
        assert model.decision_function(path) == pytest.approx(scores)
        accuracy = np.mean(expected.labels[subset] == [row[-1] for row in picked])
        assert linclf.evaluate(model, path).accuracy == accuracy
        assert linclf.evaluate(model, picked).accuracy == accuracy


def model_of(cells, **options):
    lines = "".join(f"{cell};{at % 2}\n" for at, cell in enumerate(cells))
    return linclf.train(table("x;y\n" + lines, **options), Recipe(target="y", features=["x"]))


@pytest.mark.parametrize(
    ("cells", "cell", "value"),
    [
        ([f"{n / 7:.2f}" for n in range(5, 60)], "1,234", 1.234),
        ([f"{n * 97}" for n in range(5, 60)], "1,234", 1234),
        ([f"{n * 97}" for n in range(5, 60)], "$1.2k", 1200),
        ([f"{n / 100}" for n in range(5, 60)], "12%", 0.12),
        ([f"{n}" for n in range(5, 60)], "12%", 12),
        ([f"{n * 9}%" for n in range(5, 60)], "120%", 1.2),
        ([f"{n} kg" for n in range(5, 60)], "12,5kg", 12.5),
        ([f"{n}" for n in range(5, 60)], "< 5", 5),
    ],
)
def test_training_settles_what_a_cell_means(cells, cell, value):
    model = model_of(cells)
    expected = pytest.approx(model.decision_function([[value]]))
    assert model.decision_function([[cell]]) == expected
    assert scored(model, f"id;x\na;{cell}\n".encode())[0] == expected


def test_a_percent_sign_that_training_cannot_settle_is_refused():
    with pytest.raises(InputError, match="'2%' has a percent sign"):
        model_of([f"{n * n / 1000}" for n in range(60)]).predict([["2%"]])


def test_a_file_settles_only_what_the_model_cannot():
    model = model_of([f"{n * 91.5}" for n in range(60)])
    expected = pytest.approx(model.decision_function([[1.234], [7.5]]))
    assert scored(model, b"id;x\na;1,234\nb;7,5\n")[0] == expected
    assert scored(model, b"id;x\na;1,234\nb;7.5\n", decimal=",")[0] == expected


def test_the_library_warns_as_the_service_does():
    model = linclf.train(table(customers()), Recipe(target="churn"))
    with pytest.warns(LinclfWarning, match="'city' has a category not seen in training"):
        model.predict([[30, 900, "pro", "Oslo"]])
    with warnings.catch_warnings(action="error"):
        model.predict([[30, 900, "PRO", "Lyon"]])


def test_a_word_that_is_filled_in_is_named():
    model = model_of([*range(5, 60), "unknown"])
    (warning,) = model.run([["Unknown"]]).warnings
    assert "'Unknown'" in warning and "filled in" in warning


def test_the_median_is_that_of_all_rows():
    values = np.tile([9.99, 993, 2000], 50_000)
    frame = pd.DataFrame({"x": values, "y": np.arange(len(values)) % 2})
    assert linclf.train(frame, Recipe(target="y")).encoder.inputs[0].typical == 993


def test_a_schema_lists_no_training_text():
    messages = [f"please call me back about order {at % 40} before noon" for at in range(60)]
    assert "call me" not in str(input_schema(model_of(messages), "m"))


def test_a_class_left_out_is_not_taken_for_its_near_spelling():
    rows = [[at % 4 + at / 100, "AaBb"[at % 4]] for at in range(80)]
    frame = pd.DataFrame(rows, columns=["x", "y"])
    model = linclf.train(frame, Recipe(target="y", classes=["A", "B"]))
    assert model.training.training_metrics.rows == linclf.evaluate(model, frame).rows == 40
