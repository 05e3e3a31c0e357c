"""A file in many batches, which take the quick ways, against the same file as one batch."""

import csv
import io
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linclf
from linclf import InputError, Recipe
from linclf.limits import DEFAULT_LIMITS
from linclf.model import file_rows
from linclf.model.file_scoring import score_file
from linclf.tables import parsing, source
from linclf.tables.layout import Expected
from linclf.tables.odd_rows import odd_runs
from linclf.tables.opening import open_file
from linclf.tables.packing import PackedColumn
from linclf.tables.profile import FileOptions
from tests.support.tables import table

ROWS, LATE = 1_300, 1_100
HEADER = ["a", "b", "c", "note", "y"]
ODD_CELLS = [
    "", " ", "NA", " NA", "?", "None", "nan", "-nan", "inf", "1e400", "1e16", "1234567890123456789",
    " 1.5 ", "\t1.5", "+1.5", "1.50", "99.5", '"1.5"', '"1,5"', "0x1F", "1_0", "5%", "$3", "oops",
    "=1+1", "007", "-999", "1e1",
]  # fmt: skip
NOTES = [
    "plain", "", '"a,b"', '"a\nb"', '"a\n\nb"', '"a\r\nb"', '"say ""hi"""', '""', '5" pipe',
    '"a"b', ' "a,b"', '"a" ', "a\tb", "=1+1", '"@home"', "é",
]  # fmt: skip
ODD_LINES = ["", ",,,,", ",,", " ", ",NA,NA,,", '"",,,"\n",', "a,b,c,note,y", "```csv,,,,"]


def rows(seed=0):
    x = np.random.default_rng(seed).normal(size=(ROWS, 3)).round(3)
    return [[*map(str, row), "plain", "yes" if row.sum() > 0 else "no"] for row in x]


def saved(cells, end="\n", delimiter=","):
    return "".join(delimiter.join(row) + end for row in [HEADER, *cells]).encode()


@contextmanager
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "_BLOCK_BYTES", 1_000)
        patch.setattr(parsing, "_BYTES_A_COLUMN", 1)
        patch.setattr(source, "_PIECE", 4_000)
        yield


def outcome(work):
    try:
        return work()
    except InputError as error:
        return error.detail


def read(content, **options):
    found = table(content, **options)
    return found.to_frame().to_csv(), found.profile.model_dump()


def scored(model, content, **options):
    out = io.BytesIO()
    result = score_file(model, io.BytesIO(content), out, FileOptions(**options), include=["scores"])
    written = io.StringIO(out.getvalue().decode("utf-8-sig"), "")
    *cells, scores = zip(*csv.reader(written), strict=True)
    return cells, np.array(scores[1:], float).round(9).tolist(), result.warnings


def assert_batches_change_nothing(model, content, **options):
    works = [lambda: read(content, **options), lambda: scored(model, content, **options)]
    expected = list(map(outcome, works))
    with small_batches():
        assert list(map(outcome, works)) == expected


@pytest.fixture(scope="module")
def model():
    return linclf.train(table(saved(rows())), Recipe(target="y", features=["a", "b", "c"]))


def test_plain_numbers_do_come_as_floats():
    plain = parsing.PlainNumbers(frozenset({1, 2}), ".", may_be_codes=True)
    with small_batches():
        opened = open_file(io.BytesIO(saved(rows())), FileOptions(), DEFAULT_LIMITS, Expected())
        *types, last = (batch.cells(plain)[1].type for batch in opened.batches())
    assert len(types) > 5 and set(types) == {pa.float64()} and last == pa.string()


@pytest.mark.parametrize("cell", ODD_CELLS)
def test_an_odd_cell_among_plain_numbers_is_read_from_its_text(model, cell):
    cells = rows()
    cells[LATE][1] = cell
    assert_batches_change_nothing(model, saved(cells))
    assert_batches_change_nothing(model, saved(cells), missing=["-999", "oops", "1e1"])


@pytest.mark.parametrize("line", ODD_LINES)
def test_an_odd_line_among_plain_numbers(model, line):
    cells = rows()
    cells.insert(LATE, [line])
    assert_batches_change_nothing(model, saved(cells))


@pytest.mark.parametrize("shape", ["{:03}.5", '"{:03}.5"', " {:03}.5"])
def test_codes_whose_zeros_come_only_in_the_middle_keep_them(shape):
    cells = rows()
    for at, row in enumerate(cells):
        row[1] = shape.format(at % 90 + (10 if 500 < at < 700 else 100))
    with small_batches():
        found = table(saved(cells)).to_frame()["b"].tolist()
    assert found == [row[1].strip('" ') for row in cells]


def test_a_lone_carriage_return_beside_a_skipped_line_shifts_no_row(model):
    lines = saved(rows()).splitlines(keepends=True)
    lines[LATE], lines[LATE + 2] = lines[LATE].replace(b"\n", b"\r"), lines[LATE + 2] + b",,\n"
    assert scored(model, b"".join(lines))[:2] == scored(model, saved(rows()))[:2]


@pytest.mark.parametrize("cell", ["1,5", "1.5", "1.500", "1.500,5"])
def test_decimal_commas(cell):
    cells = [[each.replace(".", ",") for each in row] for row in rows()]
    cells[LATE][1] = cell
    expected = read(content := saved(cells, delimiter=";"))
    with small_batches():
        assert read(content) == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.integers(200, ROWS - 9), st.sampled_from(NOTES), max_size=6),
    st.dictionaries(st.integers(200, ROWS - 9), st.sampled_from(ODD_LINES[:4]), max_size=3),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([50, 250_000]),
)
def test_a_scored_file_has_the_cells_that_were_sent(model, notes, blanks, end, stretch_rows):
    cells = rows()
    for row, note in notes.items():
        cells[row][3] = note
    expected = [next(csv.reader([",".join(row)], skipinitialspace=True)) for row in cells]
    expected = [["'" * x.startswith(("=", "@")) + x for x in row] for row in expected]
    for row in sorted(blanks, reverse=True):
        cells.insert(row, [blanks[row]])
    with small_batches(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_rows, "_STRETCH_SCORES", stretch_rows)
        score_file(model, io.BytesIO(saved(cells, end)), out := io.BytesIO())
    # A strict reader, so that no quote is left for a spreadsheet to take another way.
    _, *found = csv.reader(io.StringIO(out.getvalue().decode(), ""), strict=True)
    assert [row[:-1] for row in found] == expected
    assert [row[-1] for row in found] == list(model.predict([row[:3] for row in expected]))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.integers(200, ROWS - 1),
        st.sampled_from([",", ",, ", "\na,b,c,note,y", '\n\ufeff"a",b,c,note,y', "\n,,", "\n```"]),
        min_size=1,
    ),
    st.sampled_from(NOTES),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_few_odd_rows_leave_the_table_as_it_was(model, endings, note, end):
    cells = rows()
    cells[300][3] = note
    clean = saved(cells, end)
    headers = [at for at, ending in sorted(endings.items()) if "note" in ending]
    for at, ending in endings.items():
        cells[at][-1] += ending
    with small_batches():
        found = table(odd := saved(cells, end))
        assert scored(model, odd)[:2] == scored(model, clean)[:2]
    assert found.to_frame().equals(table(clean).to_frame())
    if headers:
        line = saved(cells[: headers[0] + 1]).count(b"\n")
        assert found.profile.warnings[0].startswith(f"Skipped line {line:,} ")


@pytest.mark.parametrize("ending", [[], [["(1300 rows)"]]])
def test_a_code_fence_of_the_tables_width_is_no_row(ending):
    cells = rows()
    fenced = [*cells[:300], ["```", "", "", "", ""], *cells[300:], *ending]
    assert table(saved(fenced)).to_frame().equals(table(saved(cells)).to_frame())


def test_python_reads_only_the_odd_rows():
    cells = rows()
    cells[300][3], cells[500], cells[700][-1] = '"a,\nb"', HEADER, "no,"
    layout = open_file(io.BytesIO(saved(cells)), FileOptions(), DEFAULT_LIMITS, Expected()).layout
    text = saved(cells).partition(b"\n")[2]
    found = [(text[a:b].decode(), line) for a, b, line in odd_runs(text, layout, is_last=False)]
    assert found == [(",".join(cells[at]) + "\n", at + 1) for at in (500, 700)]


@pytest.mark.parametrize("expected_rows", [0, 500, 10_000, 1e15])
def test_a_packed_column_is_whole_however_wrong_the_guess(expected_rows):
    column, values = PackedColumn(), np.arange(1_000.0)
    for piece in np.split(values, [0, 1, 300, 310, 900]):
        column.extend(piece, expected_rows)
    assert column.values.tolist() == values.tolist()
