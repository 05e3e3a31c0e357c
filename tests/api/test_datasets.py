import gzip

import pytest

from tests.support.server import ok, refused
from tests.support.tables import TEN_ROWS, customers, each_public_table, public


@each_public_table()
def test_every_public_table_uploads_with_no_overrides(server, entry):
    with public(entry["file"]).open("rb") as file:
        dataset = ok(server.post("/datasets", files={"file": file}))
    assert (dataset["rows"], len(dataset["columns"])) == (entry["rows"], entry["columns"])
    assert dataset["format"]["header"] == entry["header"]
    assert dataset["format"]["decimal"] == entry["decimal"]
    if entry["target"] is not None:
        values = dataset["columns"][entry["target"]]["values"]
        assert {v["value"]: v["count"] for v in values} == entry["class_counts"]


def test_post_creates_repeats_and_never_replaces(either, name):
    def post(content):
        return either.post("/datasets", files={"file": ("x.csv", content)}, data={"name": name})

    assert [post(TEN_ROWS).status_code, post(TEN_ROWS).status_code] == [201, 200]
    refused(post(customers()), 409, "dataset_exists", name[:30], "PUT")
    assert either.get(f"/datasets/{name}/file").text == TEN_ROWS


def test_put_replaces_and_models_outlive_their_dataset(either, name):
    assert either.put(f"/datasets/{name}", content=TEN_ROWS).status_code == 201
    either.train(name, name)
    assert either.put(f"/datasets/{name}", content=customers()).status_code == 200
    assert ok(either.get(f"/datasets/{name}"))["rows"] == 300
    assert either.delete(f"/datasets/{name}").status_code == 204
    refused(either.get(f"/datasets/{name}"), 404, "dataset_not_found")
    assert either.predict(name, [[1, 2], [8, 2]])["labels"] == [0, 1]


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("sonar.all-data.csv", "sonar.all-data"),
        ("Q3 sales (final).CSV.gz", "Q3-sales-final"),
        ("../../etc/西瓜.csv", "西瓜"),
        ("C:\\Users\\x\\_ग्राहक.csv", "ग्राहक"),
    ],
)
def test_the_name_comes_from_the_file(server, file_name, expected):
    server.delete(f"/datasets/{expected}")
    assert ok(server.post("/datasets", files={"file": (file_name, TEN_ROWS)}))["name"] == expected
    download = server.get(f"/datasets/{expected}/file")
    assert download.text == TEN_ROWS
    assert server.delete(f"/datasets/{expected}").status_code == 204


@pytest.mark.parametrize("bad", ["-x", "a b", "a" * 65, "%2E%2E", "a%00b", "a%0Ab"])
def test_a_bad_name_is_refused(server, bad):
    refused(server.put(f"/datasets/{bad}", content=TEN_ROWS), 422, "invalid_name")


def test_overrides_apply_at_upload_and_afterwards(either, name):
    content = gzip.compress("a;b\n1,5;-999\n2,5;é\n".encode("cp850"))
    dataset = either.upload(name, content, encoding="cp850", missing="-999")
    assert dataset["preview"] == [[1.5, None], [2.5, "é"]]
    options = {"header": False, "encoding": "cp850", "delimiter": "semicolon"}
    again = ok(either.put(f"/datasets/{name}/options", json=options))
    assert (again["rows"], again["sha256"]) == (3, dataset["sha256"])


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("", "empty_file", "empty"),
        ("a,b\n1,2\n3\n4,5\n", "ragged_row", "Line 3"),
        ('a,b\n1,"x\n2,y\n', "unclosed_quote", "line 2"),
        (b"PK\x03\x04rest", "not_a_table", "zip file is damaged"),
    ],
)
def test_a_refused_file_changes_nothing(either, name, content, code, words):
    before = either.upload(name, TEN_ROWS)
    refused(either.put(f"/datasets/{name}", content=content), 422, code, words)
    refused(either.put(f"/datasets/new-{name[:50]}", content=content), 422, code, words)
    assert ok(either.get(f"/datasets/{name}")) == before
    assert either.get(f"/datasets/new-{name[:50]}").status_code == 404


def test_a_wrong_form_is_explained(server):
    refused(server.post("/datasets", files={"table": ("x", "1")}), 422, "missing_file", "-F file=@")
    refused(server.post("/datasets", content=TEN_ROWS), 422, "invalid_name", "`name`")
    refused(server.put("/datasets/x?delimeter=;", content="1"), 422, "unknown_field", "delimeter")
    refused(server.put("/datasets/x?encoding=hex", content="1"), 422, "invalid_request", "encoding")
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    refused(server.post("/datasets", content="junk", headers=broken), 400, "bad_request")


def test_the_example_is_scikit_learns_iris_and_read_only(server):
    from sklearn.datasets import load_iris

    lines = server.get("/datasets/example-iris/file").text.splitlines()[1:]
    assert [[*map(float, line.split(",")[:4])] for line in lines] == load_iris().data.tolist()
    assert "Fisher" in ok(server.get("/datasets/example-iris"))["credit"]
    refused(server.delete("/datasets/example-iris"), 409, "read_only")
    refused(server.put("/datasets/example-iris", content=TEN_ROWS), 409, "read_only")


def test_lists_are_paged(either, name):
    for at in range(3):
        either.upload(f"{name}{at}", TEN_ROWS)
    whole = ok(either.get("/datasets?limit=1000"))
    page = ok(either.get("/datasets?limit=2&offset=1"))
    assert (page["items"], page["total"]) == (whole["items"][1:3], len(whole["items"]))


def test_saved_overrides_outlast_the_same_bytes_and_a_new_file(server, name):
    content = b"x,y\n1,a\n-999,b\n3,a\n"
    first = server.upload(name, content, missing="-999")
    assert ok(server.post("/datasets", files={"file": content}, data={"name": name})) == first
    assert server.upload(name, content) == first
    assert ok(server.put(f"/datasets/{name}/options", json=first["options"])) == first
    replaced = server.upload(name, content + b"-999,a\n", header=True)
    assert replaced["columns"][0]["missing"] == 2 and "saved 'missing'" in replaced["warnings"][0]
    assert server.upload(name, content, missing="3")["columns"][0]["min"] == -999
    assert ok(server.put(f"/datasets/{name}/options", json={}))["columns"][0]["missing"] == 0


def test_a_declared_charset_wins(server, name):
    content, kind = "x,y\n1,Ø\n2,Å\n".encode("cp850"), "text/csv; charset=IBM850"
    raw = server.put(f"/datasets/{name}", content=content, headers={"Content-Type": kind})
    again = server.put(f"/datasets/{name}/options", json={"header": True})
    form = server.post("/datasets", files={"file": (f"{name[-50:]}2", content, kind)})
    assert [ok(answer)["preview"] for answer in (raw, again, form)] == [[[1, "Ø"], [2, "Å"]]] * 3
    assert server.upload(name, "x,y\n1,é\n".encode())["preview"] == [[1, "é"]]
    unknown = {"Content-Type": "text/csv; charset=klingon"}
    refused(server.put(f"/datasets/{name}", content=content, headers=unknown), 422, "bad_encoding")


def test_an_answer_with_no_body_or_one_that_looks_like_a_head_arrives(server):
    server.upload("heads", content := b"HTTP/1.1 200,b\n1,x\n2,y\n")
    for headers in ({}, {"Connection": "close"}):
        assert server.get("/datasets/heads/file", headers=headers).content == content
        style = server.http.head("/static-offline-docs/swagger-ui.css", headers=headers, timeout=5)
        assert style.status_code == 200


@pytest.mark.parametrize("as_form", [False, True])
@pytest.mark.parametrize("rows", [10, 300_000])
def test_a_file_is_kept_whole_through_a_second_reading(either, rows, as_form):
    content, name = b"a,b\n" + b"1,x\n-9,y\n" * rows, f"kept-{rows}-{as_form}"
    body = {"files": {"file": content}} if as_form else {"content": content}
    assert ok(either.put(f"/datasets/{name}", **body))["bytes"] == len(content)
    reread = ok(either.put(f"/datasets/{name}/options", json={"missing": ["-9"]}))
    assert (reread["bytes"], reread["columns"][0]["missing"]) == (len(content), rows)
    assert either.get(f"/datasets/{name}/file").content == content
