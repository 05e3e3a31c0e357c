import io
import json
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import linclf
from linclf.limits import Limits
from linclf.model.file_scoring import score_file
from linclf.tables.profile import ReadOptions
from linclf.tables.reader import read_file
from tests.support.formats import FORMATS, saved, zipped
from tests.support.tables import customers, table

RECIPE = linclf.Recipe(target="churn")


@pytest.fixture(scope="module")
def frame():
    found, at = pd.read_csv(io.StringIO(customers())), np.arange(300)
    found["zip"] = [f"{code:05}" for code in at % 7 * 1_500]
    found["joined"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(at * 37 % 500, "D")
    found["is_member"] = (at % 3 == 0) | (found.churn == "no") & (at % 2 == 0)
    found["ratio"] = (1 + at % 89 / 1_000).round(3)
    # An index of its own, which pandas saves too.
    return found.set_axis(at[::-1] * 3)


@pytest.fixture(scope="module")
def model(frame):
    return linclf.train(table(FORMATS["csv"](frame)), RECIPE)


def scored(model, content, **options):
    result = score_file(model, io.BytesIO(content), out := io.BytesIO(), **options)
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "arrow": pd.read_feather}[result.type]
    return read(io.BytesIO(out.getvalue()))


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_table_gives_the_same_model_and_the_same_answers(frame, model, name, tmp_path):
    (path := tmp_path / "table").write_bytes(content := FORMATS[name](frame))
    own, expected = linclf.train(path, RECIPE), model.predict_proba(frame)
    assert [x.kind for x in own.encoder.inputs] == [x.kind for x in model.encoder.inputs]
    np.testing.assert_allclose(own.predict_proba(frame), expected, rtol=1e-9)
    answers = scored(model, content, include=["probabilities"])
    np.testing.assert_allclose(answers.probability_yes, expected[:, 1], rtol=1e-9)
    assert linclf.evaluate(own, path).rows_trained_on == 300


def test_parquet_comes_back_with_its_own_columns_and_types(frame, model):
    given = frame.assign(plan=frame.plan.astype("category"), note="=1+1")
    answers = scored(model, given.to_parquet(), include=["reasons"])
    pd.testing.assert_frame_equal(answers[list(given)], given)
    assert list(answers.prediction) == list(model.predict(frame))


def test_typed_cells_keep_their_types():
    at = np.arange(60)
    columns = {
        "code": pa.array([str(10_000 + x * 7) for x in at % 25]),
        "long": pa.array(2**60 + at % 3),
        "price": pa.array([Decimal(int(x)) / 8 for x in at], pa.decimal128(9, 3)),
        "single": pa.array(at / 10, pa.float32()),
        "amount": pa.array([f"{x}.5" for x in at]),
        "gaps": pa.array([None, np.nan, np.inf, *at[3:] / 2]),
        "when": pa.array(at * 3_600_000_000_123, pa.timestamp("ns", "Asia/Tokyo")),
        "person": pa.array([{"age": int(x), "town": "ab"[x % 2]} for x in at]),
    }
    found = table(saved(lambda file: parquet.write_table(pa.table(columns), file)))
    kinds = {column.name: column.kind for column in found.profile.columns}
    assert kinds == dict.fromkeys(["price", "single", "amount", "gaps", "person.age"], "number") | {
        "code": "category", "long": "category", "when": "date", "person.town": "category",
    }  # fmt: skip
    assert found.profile.preview[1][:7] == [
        "10007", str(2**60 + 1), 0.125, 0.1, 1.5, None, "1970-01-01 01:00:00",
    ]  # fmt: skip


def workbook(**sheets):
    (book := openpyxl.Workbook()).remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_s_cover_title_margin_and_totals_are_passed_over():
    rows = [[None, f"r{at}", 1.25 * at + 1, "ab"[at % 2]] for at in range(20)]
    total = [None, "Total", sum(row[2] for row in rows)]
    sales = [[], [None, "Sales, 2024"], [], [None, "region", "amount", "kind"], *rows, total]
    content = saved(
        workbook(Cover=[["Read me"], ["first"]], Sales=sales, Other=[["x", "y"], [1, 2]]).save
    )
    found = table(content).profile
    assert ([x.name for x in found.columns], found.rows) == (["region", "amount", "kind"], 20)
    assert found.format.sheet == "Sales" and "'Other'" in found.warnings[0]
    assert "line 25 as a row of totals" in found.warnings[-1]
    for sheet in ("other", 2, "-1"):
        assert table(content, sheet=sheet).profile.preview == [[1, 2]]
    with pytest.raises(linclf.InputError, match="Did you mean 'Sales'"):
        table(content, sheet="Salse")


def test_json_rows_may_leave_keys_out_nest_or_be_lists():
    rows = [{"a": 1, "b": {"c": "x"}}, {"b": {"c": "y"}, "late": True}, {"a": float("nan")}]
    found = table("\n".join(map(json.dumps, rows))).profile
    assert [column.name for column in found.columns] == ["a", "b.c", "late"]
    assert found.preview == [[1, "x", None], [None, "y", "True"]]
    lists = [["a", "b"], [1, "x"], [2.5, "y"]]
    for text in (json.dumps(lists), "\n".join(map(json.dumps, lists))):
        assert table(text).profile.preview == lists[1:]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (zipped(a="x,y\n1,2", b="x,y\n1,2"), "not_a_table", "'a', 'b'"),
        (zipped(a=zipped(b="x,y\n1,2")), "not_a_table", "another"),
        (b'{"a": 1}\n{"a": 2}\n{"a": }\n', "invalid_json", "row 3"),
        (b'[{"a": 1}, 5]', "not_a_table", "Row 2"),
        (b'{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "not_a_table", "orient='records'"),
        (pd.DataFrame({"a": [b"\xff"]}).to_parquet(), "not_a_table", "Column 'a'"),
        (pd.DataFrame({"a": []}).to_parquet(), "no_rows", "no rows"),
        (saved(workbook(Empty=[]).save), "empty_file", "empty"),
    ],
    ids=range(8),
)
def test_a_file_that_holds_no_one_table_is_refused_with_the_cause(content, code, words):
    with pytest.raises(linclf.InputError, match=words) as refusal:
        table(content)
    assert refusal.value.code == code


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("csv", "json lines")])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(frame, name):
    content, random, refusals = FORMATS[name](frame[:40]), np.random.default_rng(0), 0
    for at in random.integers(8, len(content), 4):
        for damaged in (content[:at], content[:at] + random.bytes(9) + content[at + 9 :]):
            try:
                table(damaged)
            except linclf.InputError:
                refusals += 1
    assert refusals >= 3


@pytest.mark.parametrize("name", ["xlsx", "parquet", "gzipped json lines", "zipped csv"])
def test_the_limit_holds_after_unpacking(name):
    content = FORMATS[name](pd.DataFrame({"a": ["x" * 5_000] * 500, "b": 1}))
    assert len(content) < 100_000
    with pytest.raises(linclf.InputError, match="once unpacked"):
        read_file(io.BytesIO(content), ReadOptions(), Limits(max_upload_bytes=100_000))


@pytest.mark.parametrize(
    ("cell", "code"), [("XFD1000000", "not_a_table"), ("CZ200000", "table_too_large")]
)
def test_a_sheet_with_a_far_cell_cannot_take_the_process_down(cell, code):
    book = workbook(Data=[["x", "y"], [1, 2]])
    book["Data"][cell] = 1
    with pytest.raises(linclf.InputError, match="Save the table as CSV") as refusal:
        read_file(io.BytesIO(saved(book.save)), ReadOptions(), Limits(memory_bytes=200 << 20))
    assert refusal.value.code == code


def test_a_typed_files_unseen_category_is_named_as_a_csv_would_have_it():
    frame = pd.DataFrame({"size": [1.0, 2.0] * 20, "y": ["a", "b"] * 20})
    model = linclf.train(frame, linclf.Recipe(target="y", categorical=["size"]))
    content = pd.DataFrame({"size": [7.0]}).to_parquet()
    assert "such as '7'," in score_file(model, io.BytesIO(content), io.BytesIO()).warnings[0]


@pytest.mark.parametrize("method", ["ZIP_DEFLATED", "ZIP_BZIP2", "ZIP_LZMA", "ZIP_ZSTANDARD"])
def test_a_zip_of_any_compression_is_read_and_if_damaged_refused(method):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", getattr(zipfile, method)) as archive:
        archive.writestr("t.csv", customers())
    content = packed.getvalue()
    assert table(content).to_frame().equals(table(customers()).to_frame())
    for at in range(60, 400, 7):
        with pytest.raises(linclf.InputError, match="zip file is damaged"):
            table(content[:at] + bytes([content[at] ^ 255]) + content[at + 1 :])
