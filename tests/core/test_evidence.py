"""The reader goes by what the cells show."""

import numpy as np
import pytest

import linclf
from linclf import InputError, Recipe
from tests.support.tables import table

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.integers(100, 9_000, (2, 60))
Y = ["yes" if x > 4_000 else "no" for x in X]
BODY = "".join(f"{x},{z},{y}\n" for x, z, y in zip(X, Z, Y, strict=True))


def with_column(cells, delimiter=";", name="x", **options):
    lines = (f"{cell}{delimiter}{Y[at % 60]}\n" for at, cell in enumerate(cells))
    return table(f"{name}{delimiter}y\n" + "".join(lines), **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([f"{x:,}".replace(",", ".") for x in X], X),
        ([f"{x:,}" for x in X], X),
        ([f"{x / 1000 + 1:.3f}" for x in X[1:]] + ["-999"], [*(X[1:] / 1000 + 1), -999]),
        ([282.798, 52.951, 261, 224.779, 150], [282.798, 52.951, 261, 224.779, 150]),
        (["4,7", "2,5", "3,5", "1,6"] * 10, [4.7, 2.5, 3.5, 1.6] * 10),
        ([f"${x / 100}M" for x in X], X * 10_000),
        ([f"{x / 10}k" if x % 2 else x * 100 for x in X], X * 100),
        ([f"{x} km/h" for x in X], X),
        ([f"{x / 100:06.2f}" for x in X], X / 100),
        ([f"{x % 90 + 5}{'%' * (x % 2)}" for x in X], X % 90 + 5),
        ([">8000" if x > 8_000 else x for x in X], X.clip(max=8_000)),
        (["1,5", "2,5", "3", "4,5", "5", "1"] * 10, [1.5, 2.5, 3, 4.5, 5, 1] * 10),
        (["1,3", "1,7", "2,3", "2,7", "1", "2"] * 10, [1.3, 1.7, 2.3, 2.7, 1, 2] * 10),
    ],
    ids=lambda value: str(value[0]),
)
def test_a_column_of_numbers_is_read_by_its_own_cells(cells, numbers):
    np.testing.assert_allclose(with_column(cells).to_frame()["x"], numbers)


def test_a_declared_mark_leaves_a_column_that_contradicts_it():
    frame = table("a;b\n1.250;45.123\n2.500;45.12345\n3.750;47.5\n", decimal=",").to_frame()
    assert frame.to_dict("list") == {"a": [1250, 2500, 3750], "b": [45.123, 45.12345, 47.5]}


@pytest.mark.parametrize(
    "values",
    [
        ["AA", "Aa", "aa"],
        ["mW", "MW"],
        ["2.1", "2.10", "2.9"],
        ["008.45", "8.45", "250.01"],
        ["1", "1,3", "2,3", "1,2,4"],
        ["2+", "2", "2-"],
        ["<5", "5", ">5"],
        ["5K", "10K"],
    ],
    ids=str,
)
def test_values_that_differ_stay_apart(values):
    read = with_column(values * 20)
    assert read.to_frame()["x"].tolist() == values * 20
    model = linclf.train(read, Recipe(target="x", features=["y"]))
    assert sorted(model.classes) == sorted(values)


@pytest.mark.parametrize(
    ("cells", "merged"),
    [
        (["yes"] * 40 + ["Yes"] * 3 + ["no"] * 17, {"Yes": "yes"}),
        (["y"] * 40 + ["Y"] * 3 + ["n"] * 17, {"Y": "y"}),
        (["Male"] * 20 + ["MALE"] * 19 + ["Female"] * 21, {"MALE": "Male"}),
    ],
)
def test_a_slip_merges_and_the_version_names_it(cells, merged):
    read = with_column(cells)
    assert (read.profile.columns[0].distinct, read.profile.columns[0].merged) == (2, merged)
    ((slip, usual),) = merged.items()
    warnings = linclf.train(read, Recipe(target="y")).training.warnings
    assert f"Column 'x' reads '{slip}' as '{usual}'." in warnings


@pytest.mark.parametrize("name", ["order_number", "area_code", "x"])
def test_a_long_number_is_kept_if_it_predicts(name):
    def features(numbers):
        lines = (f"{n},{z},{y}\n" for n, z, y in zip(numbers, Z, Y, strict=True))
        return linclf.train(table(f"{name},z,y\n" + "".join(lines)), Recipe(target="y")).features

    assert features(30_000_000 + X * 1_000 + np.arange(60)) == [name, "z"]
    assert features(30_000_000 + Z * 1_000 + np.arange(60)) == ["z"]


def test_a_dropped_column_that_predicts_is_named_and_can_be_declared():
    content = "part_id,z,y\n" + BODY
    model = linclf.train(table(content), Recipe(target="y"))
    assert model.features == ["z"]
    assert "'part_id' was left out (identifier), but it does predict" in model.training.warnings[0]
    declared = linclf.train(table(content, kind=["part_id:number"]), Recipe(target="y"))
    assert declared.features == ["part_id", "z"]


def test_any_kind_can_be_declared(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "a:b,c,d,e,y\n" + "007,1.10,45000,5,no\n08,1.2,45001,6,yes\n" * 9
    )
    frame = linclf.read_table(path, kind=["a:b:number", "C:category", "2:date", "e:text"])
    assert [c["kind"] for c in frame.attrs["columns"][:4]] == ["number", "category", "date", "text"]
    assert frame.iloc[0].tolist() == [7, "1.10", 45000, "5", "no"]
    assert linclf.train(frame, Recipe(target="y")).encoder.inputs[1].level_names == ["1.10", "1.2"]
    for wrong, code in (("f:text", "unknown_column"), ("y:number", "invalid_kind")):
        with pytest.raises(InputError) as caught:
            linclf.read_table(path, kind=wrong)
        assert caught.value.code == code


@pytest.mark.parametrize(
    "content",
    [
        f"x,z,y\n{BODY}Yhteensä,{Z.sum()},\n",
        f"x,z,y\n{BODY}{X.sum()},{Z.sum()},All\n",
        f"x,z,y\n{BODY}{X.sum()},{Z.sum()},Total\n{X.mean()},{Z.mean()},Mean\n",
        f"x,z,y\n{BODY}Total,{Z.sum()}\n",
        f"x,z,y\n{X.sum()},{Z.sum()},All\n{BODY}",
        "x,z,y\n"
        + "".join(BODY.splitlines(True)[:20])
        + f"{X[:20].sum()},{Z[:20].sum()},North\n"
        + "".join(BODY.splitlines(True)[20:])
        + f"{X[20:].sum()},{Z[20:].sum()},South\n{X.sum()},{Z.sum()},All\n",
        f"x, z, y\nyears,kg,choice\n{BODY}",
        f"x,,y\nMuch,z,\n{BODY}",
        f"Sales report, first quarter, final\nx,z,y\n{BODY}",
        f"Exported,2024-01-05,admin\nx,z,y\n{BODY}",
        f"Report,Sales,Final\n\nx,z,y\n{BODY}",
        "x,z,y\nHow much?,How far?,Again?\n" + ",".join(['"{""Id"":""Q""}"'] * 3) + f"\n{BODY}",
        f"x,z,y\nOpen-Ended Response,Open-Ended Response,Response\n{BODY}",
    ],
    ids=lambda content: content.replace(BODY, "…")[:40],
)
def test_titles_second_headers_and_totals_are_no_rows(content):
    assert table(content).to_frame().to_dict("list") == {"x": [*X], "z": [*Z], "y": Y}


def test_totals_under_a_file_of_many_batches_are_no_row():
    read = table(f"x,z,y\n{BODY * 9_000}{X.sum() * 9_000},{Z.sum() * 9_000},All\n")
    assert read.profile.rows == 540_000


@pytest.mark.parametrize(
    "names", ["1990,2000,y", "2024,2023,y", "2019,2020,2021", "2020-01-01,2020-02-01,y"]
)
def test_years_can_be_a_header(names):
    body = BODY if "y" in names else BODY.replace("yes", "1").replace("no", "0")
    assert list(table(f"{names}\n{body}").to_frame()) == names.split(",")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_stray_quotes_swallow_no_rows(delimiter):
    notes = ["plain", '"open', "plain", 'a 15"', "plain"] * 12
    lines = [f"n{delimiter}note{delimiter}y"] + [
        delimiter.join([str(x), note, y]) for x, note, y in zip(X, notes, Y, strict=True)
    ]
    guessed, told = (table("\n".join(lines), quotes=quotes) for quotes in (None, False))
    assert guessed.to_frame()["note"].tolist() == told.to_frame()["note"].tolist() == notes
    assert "`quotes`" in guessed.profile.warnings[0] and not told.profile.warnings
    assert table("\n".join(lines), quotes=True).profile.rows == 36


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["mężczyzna z Łodzi", "kobieta z Gdańska"]),
        ("cp1250", ["příliš drahé", "výborné služby"]),
        ("cp1254", ["hayır, değil", "İstanbul'da çalışıyor"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη"]),
        ("euc-jp", ["東京都です", "大阪府です"]),
        ("cp1252", ["une crème très fraîche à Besançon", "où est le café"]),
    ],
)
def test_older_encodings_are_told_apart(encoding, words):
    content = "x;y\n" + "".join(f"{x};{words[x % 2]}\n" for x in X)
    assert set(table(content.encode(encoding)).to_frame()["y"]) == set(words)


def test_several_units_and_arff_are_named():
    (warning,) = with_column([f"{x} {['kg', 'lb'][x % 2]}" for x in X]).profile.warnings
    assert "several units" in warning
    arff = f"% A comment\n@relation r\n@attribute x real\n@attribute y {{no,yes}}\n\n@data\n{BODY}"
    with pytest.raises(InputError, match=r"ARFF.*`skip_lines` to 6"):
        table(arff)
    assert table(arff, skip_lines=6).profile.rows == 60


def test_real_rows_and_codes_are_not_taken_for_something_else():
    rows = "".join(
        f"{'Lyon' if x % 2 else 'Rome'},{'ab'[z % 2]},{y}\n"
        for x, z, y in zip(X, Z, Y, strict=True)
    )
    assert table("city,plan,y\nOslo,team,maybe\n" + rows).profile.rows == 61
    assert table("name,a,b,y\nAl,10,1,yes\nBo,20,1,no\nCy,30,0,yes\nDi,60,2,\n").profile.rows == 4
    seats = [f"{x % 30 + 1}{'BK'[z % 2]}" for x, z in zip(X, Z, strict=True)]
    assert with_column(seats).to_frame()["x"].tolist() == seats
