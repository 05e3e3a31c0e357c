"""Tables as other programs export them, and the small files that are then sent to be scored."""

import io

import numpy as np
import pytest

import linclf
from linclf import InputError, Recipe
from linclf.model.file_scoring import score_file
from linclf.tables.numbers import parse_number
from tests.support.tables import customers, table

X = np.random.default_rng(0).normal(size=200).round(2)
Y = ["yes" if x > 0 else "no" for x in X]


def rows(template):
    return "".join(
        template.format(n=at + 1, x=x, y=y, bit=int(x > 0)) + "\n"
        for at, (x, y) in enumerate(zip(X, Y, strict=True))
    )


def model_of(content, **options):
    return linclf.train(table(content, **options), Recipe(target=-1))


def scores_in(model, content):
    scored = score_file(
        model, io.BytesIO(content.encode()), out := io.BytesIO(), include=["scores"]
    )
    frame = table(out.getvalue(), decimal=model.description.origin.format.decimal).to_frame()
    return frame.iloc[:, -1].tolist(), scored.warnings


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ('Customer report\n"x","y"\n' + rows('"{x}","{y}"'), ["x", "y"]),
        ('"x" "y"\n' + rows('"{n}" {x} "{y}"'), ["unnamed_0", "x", "y"]),
        ("x|y\n" + rows("{x}|{y}") + "(200 rows)\n", ["x", "y"]),
        ("x,z,y\nHow old?,How tall?,Why?\n{1},{2},{3}\n" + rows("{x},{x},{y}"), ["x", "z", "y"]),
        ("2019,2021,y\n" + rows("{n}1,{n}3,{y}"), ["2019", "2021", "y"]),
        ("0,1,2\n" + rows("{x}1,{x}3,{bit}"), ["0", "1", "2"]),
    ],
    ids=["title", "R", "psql", "survey", "years", "pandas"],
)
def test_an_export_gives_its_columns_and_all_its_rows(content, names):
    frame = table(content).to_frame()
    assert (list(frame), len(frame), frame.iloc[:, -1].nunique()) == (names, 200, 2)


def test_a_header_that_lacks_its_last_name_is_not_shifted():
    with pytest.raises(InputError, match="Line 2 has 3 cells"):
        table("id,x\n" + rows("{n},{x},{y}"))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", "是否"),
        ("gbk", "男女"),
        ("big5", "是否"),
        ("cp1252", ["£5", "£6"]),
        ("cp1252", "ØÅ"),
    ],
)
def test_a_guessed_encoding_is_shown_and_can_be_corrected(encoding, labels):
    text = "spend,churn\n" + rows("{x},{y}").replace("yes", labels[0]).replace("no", labels[1])
    guessed = table(text.encode(encoding)).profile
    assert f"read as {guessed.format.encoding}" in guessed.warnings[0]
    model = model_of(text.encode(encoding), encoding=encoding)
    assert set(model.description.origin.spellings) == set(labels)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("$(132.10)", -132.1), ("($5)", -5), (" $-   ", 0), ("USD 5.5", 5.5), ("USD55", np.inf)],
)
def test_accounting_formats(cell, number):
    assert parse_number(cell, ".") == number


@pytest.mark.parametrize(
    ("name", "cell", "is_kept"),
    [
        ("annual_revenue", lambda at, x: int(5e7 + 1e7 * x) + at, True),
        ("sales_to_date", lambda at, x: int(4e4 + 5e3 * x), True),
        ("age", lambda at, x: 20 + int((x > X).sum()) + int((X[:at] == x).sum()), True),
        ("newsletter", lambda at, x: 1 if x > 0 else "", True),
        ("slot", lambda at, x: "09:00" if x > 0 else "14:00", True),
        ("paid", lambda at, x: 100_000 + at * 7919 % 9973, True),
        ("joined", lambda at, x: 45_000 + at * 7919 % 300, False),
        ("accountid", lambda at, x: 100_000 + at * 7919 % 9973, False),
    ],
)
def test_a_measure_is_told_from_an_identifier(name, cell, is_kept):
    lines = (f"{at % 7},{cell(at, x)},{y}\n" for at, (x, y) in enumerate(zip(X, Y, strict=True)))
    assert (name in model_of(f"z,{name},y\n" + "".join(lines)).features) == is_kept


@pytest.mark.parametrize("word", ["", "None"])
def test_a_blank_tick_and_a_frequent_none_are_answers(word):
    content = "z,kids,y\n" + "".join(
        f"{at % 7},{word if y == 'no' else 1},{y}\n" for at, y in enumerate(Y)
    )
    assert model_of(content).training.training_metrics.accuracy == 1


@pytest.mark.parametrize(
    ("training", "file", "cell", "number"),
    [
        ("x,y\n" + rows('"{n},5",{y}'), 'id,x\na,"1,250"\n', "1,250", 1.25),
        ("x;y\n" + rows("{n}.100,5;{y}"), "id;x\na;1.900\n", "1.900", 1900),
    ],
    ids=["comma", "point"],
)
def test_a_doubtful_mark_is_read_as_in_training(training, file, cell, number):
    model = model_of(training)
    expected = model.decision_function([[number]])
    assert model.decision_function([[cell]]) == pytest.approx(expected)
    assert scores_in(model, file)[0] == pytest.approx(expected)


@pytest.mark.parametrize("row", [["a", "b"], ["a", ""], ["?", "b"]])
def test_one_row_of_words_is_no_header_if_training_had_none(row):
    model = model_of(rows("{y}a,{y}b,{y}").replace("yesa", "a").replace("nob", "b"), header=False)
    scored = score_file(model, io.BytesIO(",".join(row).encode()), out := io.BytesIO())
    assert scored.rows == 1
    assert out.getvalue().decode() == ",".join([*row, model.predict([row])[0]]) + "\n"


def test_empty_rows_among_those_to_score_are_counted():
    model = model_of("x,z,y\n" + rows("{x},{n}.5,{y}"))
    scores, warnings = scores_in(model, "x,z\n1.5,2\n,\n\n3,4\n,\n\n")
    assert len(scores) == 2 and "2 empty rows" in warnings[0]
    assert scores_in(model, 'x,z,note\n1.5,2,"a\n\nb"\n3,4,c\n\n')[1] == []


def test_a_model_takes_one_row_by_name_or_a_path(tmp_path):
    model = model_of(customers())
    assert model.predict({"age": 22, "spend": 900, "plan": "basic", "city": "Lyon"}) == ["yes"]
    (path := tmp_path / "new.csv").write_text("city;plan;spend;age\nLyon;basic;900,5;22\n")
    assert model.decision_function(path) == model.decision_function([[22, 900.5, "basic", "Lyon"]])
