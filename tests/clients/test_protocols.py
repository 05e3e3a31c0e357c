import gzip
import io
import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import linclf
from linclf.client import ApiError, Client, ConnectionFailed
from tests.support.formats import FORMATS
from tests.support.proxy import Proxy, http_answer
from tests.support.server import ROOT, ok, refused
from tests.support.tables import blobs, customers

FLOWER = json.dumps({"rows": [[5.1, 3.5, 1.4, 0.2]]}).encode()


@pytest.mark.parametrize("repeats", [1, 500])
def test_long_codes_stay_apart_in_every_form_of_tensor(server, name, repeats):
    codes = [9007199254740993, 9007199254740995] * repeats
    server.upload(name, "code,y\n" + f"{codes[0]},a\n{codes[1]},b\n" * 30)
    server.train(name, name)
    tensor, route = (
        {"name": "code", "shape": [len(codes)], "datatype": "INT64"},
        f"/v2/models/{name}/infer",
    )
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": 8 * len(codes)}}]})
    binary = {"content": head.encode() + np.array(codes, "<i8").tobytes()}
    binary["headers"] = {"Inference-Header-Content-Length": str(len(head))}
    for form in (binary, {"json": {"inputs": [tensor | {"data": codes}]}}):
        assert ok(server.post(route, **form))["outputs"][0]["data"] == ["a", "b"] * repeats


def test_an_answer_sent_in_parts_is_the_one_that_small_requests_give(server, name):
    X, y = blobs(3_000, 2, 100)
    server.upload(name, pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv(index=False))
    server.train(name, name, terms="plain")
    rows, include = X.tolist(), "scores,probabilities,reasons,contributions"
    whole, last = (server.predict(name, own, include=include) for own in (rows, rows[-5:]))
    assert whole.keys() == last.keys() and whole["labels"][-5:] == last["labels"]
    np.testing.assert_allclose(whole["probabilities"][-5:], last["probabilities"])
    tensor = {"name": "x", "shape": X.shape, "datatype": "FP64", "data": rows}
    outputs = [{"name": "label"}, {"name": "scores", "parameters": {"binary_data": True}}]
    label, scores, _ = ok(server.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))[
        "outputs"
    ]
    assert (label["data"], scores["shape"]) == (whole["labels"], [3_000, 100])
    mixed = server.post(f"/v2/models/{name}/infer", json={"inputs": [tensor], "outputs": outputs})
    length = int(mixed.headers["inference-header-content-length"])
    assert json.loads(mixed.content[:length])["outputs"][0] == label
    assert (
        np.frombuffer(mixed.content[length:]).tolist()
        == scores["data"]
        == np.ravel(whole["scores"]).tolist()
    )


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "arrow", "json lines", "zipped csv"])
def test_each_format_is_uploaded_trained_on_scored_and_downloaded(either, name, kind):
    content = FORMATS[kind](frame := pd.read_csv(io.StringIO(customers())))
    assert (
        ok(either.post("/datasets", files={"file": (f"{name}.x", content)}, data={"name": name}))[
            "rows"
        ]
        == 300
    )
    either.train(name, name)
    expected = either.predict(name, json.loads(frame.to_json(orient="records")))["labels"]
    scored = either.post(f"/models/{name}/predict-csv", content=content)
    read = {"parquet": pd.read_parquet, "arrow": pd.read_feather}.get(kind, pd.read_csv)
    assert list(read(io.BytesIO(scored.content)).prediction) == expected
    assert (
        ok(either.post(f"/models/{name}/evaluate", json={"dataset": name}))["result"]["rows"] == 300
    )
    stored = either.get(f"/datasets/{name}/file")
    suffix = {"json lines": "json", "zipped csv": "zip"}.get(kind, kind)
    assert stored.content == content and f'.{suffix}"' in stored.headers["content-disposition"]


def test_content_encodings_and_allowed_methods_follow_http(server, name):
    server.train(name)

    def send(content, coding):
        return server.post(
            f"/models/{name}/predict", content=content, headers={"Content-Encoding": coding}
        )

    members = gzip.compress(FLOWER[:9]) + gzip.compress(FLOWER[9:])
    for content, coding in (
        (gzip.compress(FLOWER), "GZip"),
        (members, "gzip"),
        (FLOWER, "identity"),
    ):
        assert ok(send(content, coding))["labels"] == ["Iris-setosa"]
    refused(send(FLOWER, "br"), 415, "unsupported_encoding", "'br'")
    refused(send(gzip.compress(FLOWER)[:-8], "gzip"), 422, "invalid_body", "cut short")
    assert server.http.patch("/datasets/x").headers["allow"] == "DELETE, GET, PUT"


def test_a_cut_download_leaves_the_destination_as_it_was(server, name, tmp_path):
    (source := tmp_path / "rows.csv").write_text(customers(5_000))
    (destination := tmp_path / "scored.csv").write_text("earlier")
    server.upload(name, source)
    server.train(name, name)
    with Proxy(server.port) as proxy, Client(f"127.0.0.1:{proxy.port}", retries=1) as client:
        proxy.on_answer = lambda piece: piece[:-1] if len(piece) > 5_000 else piece
        with pytest.raises(ConnectionFailed):
            client.predict_csv(name, source, destination)
        assert destination.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "answer",
    [
        http_answer("403 Forbidden", '{"title": "Blocked"}', "application/problem+json"),
        http_answer("403 Forbidden", "[", "application/problem+json"),
        http_answer("200 OK", "<html>Sign in</html>", "text/html"),
    ],
    ids=["its own problem", "broken JSON", "a page"],
)
def test_a_gateway_s_own_answer_is_an_api_error(server, answer):
    with Proxy(server.port) as proxy, Client(f"127.0.0.1:{proxy.port}") as client:
        proxy.on_request = lambda piece: answer
        with pytest.raises(ApiError, match="not from linclf"):
            client.models()


def test_a_socks_variable_does_not_touch_a_local_server(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    with Client(server.url) as client:
        assert client.datasets()
    with pytest.raises(ConnectionFailed, match="proxy variable"):
        Client("http://127.0.0.2:1")


GENERATED = """
import sys
from made import Client
from made.api.models import get_model, list_versions

client = Client(sys.argv[1], raise_on_unexpected_status=True, httpx_args={"trust_env": False})
version = get_model.sync(sys.argv[2], client=client)
print(version.threshold_goal.maximize, version.hyperparameters.class_weight)
print(list_versions.sync(sys.argv[2], client=client).items[0].held_out.rows)
"""


def test_a_generated_client_reads_a_version(server, name, tmp_path):
    if not (tools := ROOT / ".tools/openapi/bin").exists():
        pytest.skip("needs openapi-python-client in .tools/openapi; .ci/run installs it")
    server.upload(name, customers())
    server.train(
        name, name, threshold={"maximize": "f1"}, hyperparameters={"class_weight": "balanced"}
    )
    (tmp_path / "openapi.json").write_bytes(server.get("/openapi.json").content)
    command = ["generate", "--path=openapi.json", "--meta=none", "--output-path=made"]
    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([tools / "openapi-python-client", *command], cwd=tmp_path, env=env, check=True)
    printed = subprocess.check_output(
        [tools / "python", "-c", GENERATED, server.url, name], cwd=tmp_path
    )
    assert printed.split() == [b"f1", b"balanced", b"300"]


@pytest.mark.parametrize("kind", [linclf.LogisticRegression, linclf.AdditiveClassifier])
def test_the_estimators_take_numbers_for_boolean_classes_and_routed_metadata(kind):
    X, y = blobs(200, 3, 2)
    as_numbers, as_booleans = (kind(class_weight={0: 1, 1: 5}).fit(X, own) for own in (y, y == 1))
    np.testing.assert_array_equal(as_numbers.predict_proba(X), as_booleans.predict_proba(X))
    weights = 1.0 + 9 * y
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(kind()).fit(X, y).score(X, y) > 0.6
        asking = kind().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        folds = [(np.arange(200), np.arange(200))]
        routed = cross_validate(
            asking, X, y, cv=folds, params={"sample_weight": weights}, return_estimator=True
        )
    direct = kind().fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(routed["estimator"][0].predict_proba(X), direct.predict_proba(X))
