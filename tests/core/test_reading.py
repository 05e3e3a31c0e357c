import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linclf
from linclf import InputError
from linclf.tables.casting import read_numbers
from linclf.tables.numbers import parse_number
from tests.support.tables import customers, public, table

ROWS = [
    ["name", "amount", "age", "plan", "label"],
    *(
        [
            ["Ann Lee", "Bo, Jr.", 'Cy "C"', "José Müller"][at % 4],
            f"{at * 613.25 - 2000}",
            str(20 + at * 7 % 31),
            ["basic", "pro"][at % 3 == 0],
            ["no", "yes"][at % 2],
        ]
        for at in range(14)
    ),
]


def saved(rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def with_amounts(spell, **dialect):
    return saved(
        [ROWS[0], *([row[0], spell(float(row[1])), *row[2:]] for row in ROWS[1:])], **dialect
    )


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = saved()
HEADER, BODY = CLEAN.split("\n", 1)
SAME_TABLE = {
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "spaces": saved(delimiter=" "),
    "aligned": "".join(
        "  " + "".join(f"{saved([[c]], quoting=csv.QUOTE_ALL)[:-1]:16}" for c in row) + "\n"
        for row in ROWS
    ),
    "quote all": saved(quoting=csv.QUOTE_ALL),
    "padded": saved(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r"),
    "no final newline": CLEAN[:-1],
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "title": 'Sales "report\n\n' + CLEAN,
    "padded title": "Report,,,,\n,,,,\n" + CLEAN,
    "metadata": "# Exported: 2020-06-13\nSource,CRM\n" + CLEAN,
    "group names": "Person,Figures,,Account,\n" + CLEAN,
    "units": f"{HEADER}\n,EUR,years,,\n{BODY}",
    "totals": CLEAN + "Total,27805.75,480,,\n",
    "repeated header": CLEAN.replace("\nAnn Lee,453", f"\n{HEADER}\nAnn Lee,453"),
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,,,\n  \n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator on header": f"{HEADER},\n{BODY}",
    "letter case": CLEAN.replace("basic", " BASIC ", 1),
    "decimal comma": with_amounts(lambda x: str(x).replace(".", ","), delimiter=";"),
    "thousands points": with_amounts(european, delimiter=";"),
    "quoted decimal comma": with_amounts(european),
    "thousands commas": with_amounts("{:,.2f}".format),
    "thousands spaces": with_amounts(lambda x: european(x).replace(".", "\xa0"), delimiter=";"),
    "accounting": with_amounts(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}"),
    "exponents": with_amounts("{:.9e}".format),
    "typographic minus": CLEAN.replace("-", "−"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_a_file_as_people_save_it_reads_as_the_clean_one(variant):
    frame = table(SAME_TABLE[variant]).to_frame()
    assert list(frame.columns) == ROWS[0]
    assert frame.to_numpy().tolist() == [[a, float(b), int(c), d, e] for a, b, c, d, e in ROWS[1:]]


@pytest.mark.parametrize("variant", ["title", "padded title", "units", "totals", "repeated header"])
def test_a_skipped_line_is_reported(variant):
    (warning,) = table(SAME_TABLE[variant]).profile.warnings
    assert warning.startswith("Skipped")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "北京市海淀区"), ("big5", "台北市中正區"), ("cp1252", "Müller"), ("utf-8", "é")],
)
def test_one_late_word_decides_the_encoding(encoding, word):
    text = "x,city\n" + "1.5,Paris\n" * 200_000 + f"2,{word}\n"
    assert table(text.encode(encoding)).to_frame()["city"].iloc[-1] == word


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("", "empty_file", "empty"),
        ("\n ,, \n", "empty_file", "empty"),
        ("a,b\n", "no_rows", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_row", "Line 3 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "ragged_row", "Line 3 has 3 cells"),
        ("a,b,c\n1,2\n", "ragged_row", "Line 2"),
        ("a,b\n" + "7,1.5,2.5\n8,3.5,4.5\n" * 5, "ragged_row", "Line 2"),
        ("1,2\n" + "1,2,3\n4,5,6\n" * 5, "ragged_row", "Line 1"),
        ('a,b\r\n"x\r\ny",1\r\n\r\nz\r\n2,2\r\n', "ragged_row", "Line 5"),
        ("a,b\n" + "1.5,2\n" * 1_000_000 + "1\n", "ragged_row", "Line 1,000,002"),
        ('a,b\n1,x\n2,"y\n3,z\n', "unclosed_quote", "line 3"),
        ('a,b\n1,"x\n2,"y"\n3,"z"\n', "unclosed_quote", "line 2"),
        ('a,"b\n1,x\n', "unclosed_quote", "line 1"),
        ("a\tb\n1,234\tx\n5,678\ty\n", "ambiguous_decimal", "'1,234'"),
        (b"PK\x03\x04" + bytes(40), "not_a_table", "zip file is damaged"),
        (b"\x89PNG\r\n\x1a\n", "not_a_table", "image"),
        (np.random.default_rng(0).bytes(5000), "not_a_table", "binary"),
        (gzip.compress(CLEAN.encode())[:-20], "not_a_table", "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, code, words):
    with pytest.raises(InputError, match=words) as caught:
        table(content)
    assert caught.value.code == code


def test_every_decision_can_be_overridden():
    text = "1:2\nxé:y\n1,234:-999\nTotal:5\n".encode("cp850")
    options = {"delimiter": ":", "decimal": ",", "encoding": "cp850", "missing": ["-999", "total"]}
    frame = table(text, header=True, skip_lines=1, keep_all_rows=True, **options).to_frame()
    assert frame.fillna(0).to_dict("list") == {"xé": [1.234, 0], "y": [0, 5]}
    assert table("a,b\nc,d\n", header=False).profile.rows == 2


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("0,1,2,label\n.5,.2,.1,a\n.1,.3,.2,b\n", True),
        ("0,1,2,3\n.5,.2,.1,0\n.1,.3,.2,1\n", True),
        ("name,2019,2020,2021\nx,5,8,2\ny,7,3,4\n", True),
        ("colour,size\nred,big\nred,small\nblue,big\n", True),
        ("red,big\nred,small\nblue,big\n", False),
        ("1,2,a\n2,3,b\n4,1,a\n", False),
        ("1,2,rare\n" + "2,3,b\n4,1,a\n" * 5, False),
        ("oops,2.5,3.5,a\n2,3,1,b\n4,1,2,a\n", False),
        ("?,NA,a\n2,3,b\n4,1,a\n", False),
        ("2024-01-05,1.5,a\n2024-01-06,2.5,b\n2024-01-07,2.5,b\n", False),
    ],
)
def test_header_or_none(text, has_header):
    profile = table(text).profile
    assert (profile.format.header, profile.rows) == (has_header, text.count("\n") - has_header)


def test_blank_and_duplicate_names_become_distinct():
    names = [column.name for column in table(",a, A ,a,a_2\n1,2,3,4,5\n").profile.columns]
    assert names == ["unnamed_0", "a", "A", "a_3", "a_2"]


def column_of(cells):
    profile = table(saved([["x", "y"], *([cell, "a"] for cell in cells)])).profile
    return profile.columns[0], profile.warnings


MANY = [f"{at * 37 % 1009}" for at in range(3000)]


@pytest.mark.parametrize(
    ("cells", "kind", "missing"),
    [
        (["1", "", "?", "NA", "n/a", "null", "NaN", " ", "2.5"], "number", 7),
        (["NA", "EU", "None", "EU", ""], "category", 1),
        (["00529", "10001", "10001"], "category", 0),
        ([*MANY, "007"], "number", 0),
        ([f"{at % 90 + 95:03}" for at in range(900)], "category", 0),
        ([*MANY, "1.7"], "number", 0),
        (["0", "1", "2", "3+"] * 20, "category", 0),
        (["9007199254740993", "9007199254740992"] * 2, "category", 0),
        (["0x1F", "0x2A"] * 2, "category", 0),
        *(
            ([day] * 3, "date", 0)
            for day in (
                "2024-01-31",
                "1/31/2024",
                "31.01.2024",
                "31 Jan 2024",
                "Jan 31, 2024",
                "2024-01-31T10:00:00Z",
            )
        ),
        ([f"remark number {at}" for at in range(50)], "text", 0),
    ],
)
def test_kinds_are_decided_on_the_whole_column(cells, kind, missing):
    column, _ = column_of(cells)
    assert (column.kind, column.missing) == (kind, missing)


@pytest.mark.parametrize("word", ["oops", "inf", "#DIV/0!", "1e999"])
def test_a_stray_word_is_named_with_its_line(word):
    column, (warning,) = column_of([*MANY, word, "5"])
    assert (column.kind, column.missing) == ("number", 1)
    assert word in warning and "line 3,002" in warning


def test_a_late_decimal_comma_is_read_as_one():
    frame = table("x;y\n" + "".join(f"{n};a\n" for n in MANY) + "1,234;a\n1,5;a\n").to_frame()
    assert frame["x"].tolist()[-2:] == [1.234, 1.5]


def test_a_file_of_many_blocks_keeps_every_row_in_order():
    rows = [[at, f'line\n"{at % 50}", more' + "." * 60] for at in range(150_000)]
    frame = table(saved([["n", "note"], *rows], lineterminator="\r\n")).to_frame()
    assert frame.to_numpy().tolist() == rows


def test_the_csv_spectrum():
    files = sorted(public("csv-spectrum").glob("*.csv"))
    assert len(files) == 11
    for path in files:
        expected = json.loads(path.with_suffix(".json").read_text())
        assert linclf.read_table(path, as_text=True).to_dict("records") == expected, path.name


def test_read_table_reports_what_it_decided(tmp_path):
    (path := tmp_path / "t.csv").write_text(SAME_TABLE["decimal comma"])
    report = linclf.read_table(path).attrs
    assert (report["format"]["delimiter"], report["format"]["decimal"]) == (";", ",")


CELLS = st.text('ab1 ,;"\n\té好', max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, pairs, delimiter):
    rows = [[str(at), *pair] for at, pair in enumerate(pairs)]
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(saved([["n", "p", "q"], *rows], delimiter=delimiter).encode())
    frame = linclf.read_table(path, as_text=True, delimiter=delimiter, decimal=".")
    assert frame.to_numpy().tolist() == rows


@given(
    st.lists(st.text("0123456789.,-+e naif", max_size=7), min_size=1, max_size=4),
    st.sampled_from(".,"),
)
def test_arrows_numbers_are_the_ones_that_parse_number_gives(cells, decimal):
    expected = [parse_number(cell, decimal) for cell in cells]
    numbers = read_numbers(pa.array(cells), decimal)
    np.testing.assert_array_equal(numbers, expected)


def test_fuzzed_files_are_read_or_refused():
    random, read = np.random.default_rng(0), 0
    seeds = [
        v.encode() if isinstance(v, str) else v
        for v in [*SAME_TABLE.values(), customers(8), "1\n2\n"]
    ]
    for _ in range(3000):
        content = bytearray(seeds[random.integers(len(seeds))])
        for _ in range(random.integers(1, 5)):
            at, cut = random.integers(len(content) + 1), random.choice([0, 1, 3, 40, 2000])
            content[at : at + cut] = bytes(
                random.choice(list(b'",;\t \r\n\0\xff0.-e'), random.integers(3)).tolist()
            )
        try:
            profile = table(bytes(content)).profile
        except InputError:
            continue
        read += 1
        json.dumps(profile.model_dump(), allow_nan=False)
    assert 300 < read < 2700


@pytest.mark.parametrize("others", [3, 300])
@pytest.mark.parametrize(
    ("marker", "cell", "mark"),
    [("-999,0", "-999,0", ","), ("-99,9", "-99,90", ","), ("-9,999", "-9999", ".")],
)
def test_a_missing_marker_may_hold_a_comma(marker, cell, mark, others):
    rows = [f"{at % others}{mark}5;{at % 2}" for at in range(600)] + [f"{cell};1"] * 9
    read = table("\n".join(["a;y", *rows]), missing=[marker])
    assert (read.profile.columns[0].missing, read.profile.columns[0].min) == (9, 0.5)
    model = linclf.train(read, linclf.Recipe(target="y", features=["a"], terms="plain"))
    scores = model.decision_function([[cell], [marker], [None]])
    assert scores[0] == scores[1] == scores[2]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_quoted_line_break_stays_whole_wherever_it_falls_in_a_large_file(tmp_path, line_end):
    row = f'1,"a\r\nb"{line_end}'
    for shift in range(len(row)):
        text = f"n,note{line_end}2,x{'x' * shift}{line_end}{row * 130_000}"
        (path := tmp_path / "notes.csv").write_bytes(text.encode())
        assert set(linclf.read_table(path, as_text=True)["note"][1:]) == {"a\r\nb"}
