"""The same rows get the same labels by every way in."""

import csv
import io
import json

import numpy as np
import onnx
import pandas as pd
import pytest
import tritonclient.http as triton

import linclf
from linclf.client import Client
from linclf.model.onnx_export import to_onnx
from tests.support.server import ROOT, refused
from tests.support.tables import IRIS, each_public_table, messages, public
from tests.support.tensors import run_onnx, texts, triton_inputs


@each_public_table(labelled=True)
def test_every_way_in_gives_the_same_labels_on_public_tables(server, entry, tmp_path):
    check_every_way_in(server, public(entry["file"]), entry, tmp_path)


@pytest.mark.parametrize(("path", "rows"), [(IRIS, 150), (ROOT / "docs" / "customers.csv", 300)])
def test_every_way_in_gives_the_same_labels(server, path, rows, tmp_path):
    check_every_way_in(server, path, {"rows": rows, "target": -1, "header": True}, tmp_path)


def check_every_way_in(server, path, entry, tmp_path):
    name = f"agree-{path.name}"
    dataset = server.upload(name, path)
    algorithm = "logistic" if entry["rows"] % 4 else "adaline_sgd"
    # ONNX takes no text.
    texts_in_it = [column["name"] for column in dataset["columns"] if column["kind"] == "text"]
    version = server.train(name, name, entry["target"], algorithm=algorithm, exclude=texts_in_it)
    frame, features = linclf.read_table(path), version["features"]
    labels = server.predict(name, json.loads(frame.to_json(orient="records")))["labels"]
    assert len(labels) == entry["rows"] and len(set(labels)) > 1

    with Client(server.url) as client:
        found = {"client": client.predict(name, frame).labels}
        client.export(name, tmp_path / "model.npz")
        found["onnx"] = run_onnx(client.export(name, format="onnx"), frame)["label"]
    found["npz"] = linclf.load(tmp_path / "model.npz").predict(frame)

    scored = server.post(f"/models/{name}/predict-csv", content=path.read_bytes()).content
    rows = csv.reader(
        io.StringIO(scored.decode("utf-8-sig")), delimiter=dataset["format"]["delimiter"]
    )
    found["csv"] = [row[-1] for row in rows][entry["header"] :]

    arrays = {
        feature: texts(frame[feature])
        if feature in version["categorical"] or frame[feature].dtype.kind not in "fi"
        else frame[feature].to_numpy()
        for feature in features
    }
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        for binary in (True, False):
            outputs = [triton.InferRequestedOutput("label", binary_data=binary)]
            result = client.infer(name, triton_inputs(arrays, binary), outputs=outputs)
            found[f"v2, binary {binary}"] = result.as_numpy("label")

    expected = [str(label) for label in labels]
    for way, answers in found.items():
        assert [x.decode() if isinstance(x, bytes) else str(x) for x in answers] == expected, way


@pytest.mark.parametrize("classes", [2, 3])
def test_onnx_keeps_the_digits_that_float32_loses(classes):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"t": 1.7e9 + random.normal(0, 100, 500), "c": random.choice([*"abc"], 500)}
    )
    frame["y"] = pd.qcut(frame["t"] + random.normal(0, 50, 500), classes, labels=False)
    model = linclf.train(frame, linclf.Recipe(target="y"))
    frame.loc[0, "t"], frame.loc[1, "c"], frame.loc[2, "c"] = np.nan, "unseen", None
    onnx.checker.check_model(onnx.load_from_string(exported := to_onnx(model)), full_check=True)
    outputs = run_onnx(exported, frame)
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(frame), atol=1e-12)
    assert outputs["label"].tolist() == model.predict(frame).tolist()


def test_text_dates_curves_and_pairs_agree_by_every_way_in(server, name, tmp_path):
    random, frame = np.random.default_rng(0), messages(3_000, noise=0.2)
    days = pd.Series(
        pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 200, 3_000), "D")
    )
    frame = frame.assign(
        a=random.normal(size=3_000), b=random.normal(size=3_000), day=days.dt.strftime("%d.%m.%Y")
    )
    frame.loc[(frame.a * frame.b > 0.7) | (days.dt.day_of_week == 6), "y"] = "other"
    frame.loc[::50, ["note", "a", "day"]] = None
    with Client(server.url) as client:
        client.upload(frame, name, replace=True)
        version = client.train(name, name, "y")
        assert version["features"] == ["note", "a", "b", "day"] and ["a", "b"] in version["pairs"]
        answer = client.predict(name, frame, include=["scores", "reasons"])
        client.export(name, tmp_path / "model.npz")
        assert client.importance(name)["features"][0]["importance"] > 0
        for kind in ("importance", "effects", "weights", "decision-regions"):
            assert client.plot(name, kind).startswith(b"\x89PNG")
        for feature in ("note", "day", ["a", "b"], ["day", "a"]):
            assert client.plot(name, "effects", feature=feature).startswith(b"\x89PNG")
    np.testing.assert_allclose(
        linclf.load(tmp_path / "model.npz").decision_function(frame), answer.scores
    )

    query = {"include": "reasons"}
    scored = server.post(
        f"/models/{name}/predict-csv", content=frame.to_csv(index=False), params=query
    )
    scored = pd.read_csv(io.BytesIO(scored.content), keep_default_na=False)
    assert scored["prediction"].tolist() == answer.labels
    assert scored.filter(like="reason_").to_numpy().tolist() == answer.reasons
    assert scored["words"][1] == " | ".join(entry["word"] for entry in answer.words[1])

    arrays = {x: frame[x].to_numpy() if x in "ab" else texts(frame[x]) for x in version["features"]}
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        np.testing.assert_allclose(
            client.infer(name, triton_inputs(arrays)).as_numpy("scores"), answer.scores
        )
    refused(server.get(f"/models/{name}/export?format=onnx"), 422, "not_exportable", "'note'")
