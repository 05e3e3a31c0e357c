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
from tests.support.tables import each_public_table, public
from tests.support.tensors import run_onnx, texts, triton_inputs


@each_public_table(labelled=True)
def test_every_way_in_gives_the_same_labels(server, entry, tmp_path):
    path, name = public(entry["file"]), f"agree-{entry['file']}"
    dataset = server.upload(name, path)
    algorithm = "logistic" if entry["rows"] % 4 else "adaline_sgd"
    version = server.train(name, name, entry["target"], algorithm=algorithm)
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
