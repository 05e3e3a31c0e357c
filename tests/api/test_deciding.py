import io
import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from linclf.client import Client
from tests.core.test_deciding import COSTS, loans
from tests.support.server import ok, refused


def upload(server, name, frame):
    return server.upload(name, frame.to_csv(index=False))


def run(server, name, route, query="", **body):
    return ok(server.post(f"/models/{name}/{route}?wait=100{query}", json=body))["result"]


def test_every_way_out_follows_the_version_s_threshold(either, name):
    upload(either, name, loans(800))
    upload(either, f"{name}-2", new := loans(400, seed=1))
    first = either.train(name, name)
    second = run(either, name, "threshold", threshold=COSTS, dataset=f"{name}-2")
    assert (second["version"], second["source"], second["parent_version"]) == (2, "threshold", 1)
    assert second["weights"] == first["weights"] and second["threshold_goal"] == COSTS
    assert "threshold changed from the default" in second["changes"][0] == second["warnings"][-1]
    rows = new.iloc[:, :4].to_numpy()
    shares = np.array(either.predict(name, rows.tolist(), include="probabilities")["probabilities"])

    def ways_out():
        yield either.predict(name, rows.tolist())["labels"]
        scored = either.post(f"/models/{name}/predict-csv", content=new.to_csv(index=False))
        yield list(pd.read_csv(io.BytesIO(scored.content)).prediction)
        tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.tolist()}
        answer = ok(either.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))
        yield answer["outputs"][0]["data"]
        graph = either.get(f"/models/{name}/export?format=onnx").content
        yield list(onnxruntime.InferenceSession(graph).run(["label"], {"numbers": rows})[0])
        ok(
            either.post(
                f"/models/{name}-copy/import", content=either.get(f"/models/{name}/export").content
            )
        )
        yield either.predict(f"{name}-copy", rows.tolist())["labels"]

    for threshold in (second["threshold"], 0.5):
        expected = list(np.where(shares[:, 1] >= threshold, "yes", "no"))
        assert all(labels == expected for labels in ways_out())
        evaluation = run(either, name, "evaluate", dataset=f"{name}-2")
        assert evaluation["accuracy"] == pytest.approx(np.mean(new.y == expected))
        rolled_back = ok(either.put(f"/models/{name}/live", json={"version": 1}))
        assert bool(rolled_back["changes"]) == (threshold != 0.5)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ({"threshold": {"maximize": "f1"}}, "invalid_request", "dataset"),
        ({"threshold": {"min_recal": 0.9}}, "unknown_field", "min_recall"),
        ({"threshold": {"min_recall": 0}}, "invalid_request", "threshold.min_recall: should"),
        ({"threshold": {}}, "invalid_request", "exactly one"),
        ({"threshold": 0.3}, "inapplicable_threshold", "two classes"),
    ],
)
def test_a_wrong_threshold_is_refused(server, name, body, code, words):
    server.train(name)
    refused(server.post(f"/models/{name}/threshold", json=body), 422, code, words)


def test_a_version_keeps_its_evidence(either, name):
    def held_out():
        return [x["held_out"] for x in ok(either.get(f"/models/{name}/versions"))["items"]]

    trained_on = upload(either, name, loans(500))
    assert either.train(name, name)["dataset_sha256"] == trained_on["sha256"]
    assert run(either, name, "evaluate", dataset=name)["rows_trained_on"] == 500
    assert held_out() == [None]
    digests = []
    for seed in (1, 2, 2):
        digests.append(upload(either, f"{name}-2", loans(300, seed))["sha256"])
        latest = run(either, name, "evaluate", dataset=f"{name}-2")
    kept = ok(either.get(f"/models/{name}"))["evaluations"]
    assert [x["dataset_sha256"] for x in kept] == [digests[1], digests[0], trained_on["sha256"]]
    folded = either.train(name, name, folds=4)["cross_validation"]
    run(either, name, "evaluate", dataset=f"{name}-2")
    assert [(x["source"], x["accuracy"]) for x in held_out()] == [
        ("cross_validation", folded["accuracy"]),
        ("evaluation", latest["accuracy"]),
    ]


def test_held_out_predictions_are_downloaded_as_text(either, name, tmp_path):
    frame = loans(300).replace({"y": {"yes": "=1+1"}})
    upload(either, name, frame)
    with Client(either.url) as client:
        report = client.cross_validate(name, "y", predictions=tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert list(rows.label) == list(frame.y.replace("=1+1", "'=1+1"))
    assert np.mean(rows.label == rows.prediction) == pytest.approx(report["accuracy"])
    job = ok(either.post(f"/models/{name}/train", json={"dataset": name, "target": "y"}))
    refused(either.get(f"/jobs/{job['id']}/predictions"), 409, "no_predictions", "folds")


def test_only_a_better_version_goes_live(either, name):
    def retrain(frame, **more):
        upload(either, name, frame)
        return either.train(name, name, promote="if_better", **more)

    assert (
        retrain(loans(600), features=["a"])["promotion"]["reason"] == "No version was live to beat."
    )
    better = retrain(loans(1_500, seed=1))
    assert better["live"] and better["promotion"]["interval"][0] > 0
    assert "rows now need 'b', 'c', 'd'" in better["changes"][0]
    swapped = loans(1_500, seed=2).replace({"y": {"yes": "no", "no": "yes"}})
    broken = retrain(swapped)
    assert not broken["live"] and "look swapped" in broken["warnings"][-1]
    assert not run(either, name, "update", dataset=name, promote="if_better")["live"]
    upload(either, f"{name}-2", loans(800, seed=3))
    assert "better than chance" in retrain(swapped, compare_on=f"{name}-2")["promotion"]["reason"]
    assert ok(either.get(f"/models/{name}"))["version"] == 2
    assert ok(either.get(f"/models/{name}?version=3"))["promotion"] == broken["promotion"]
    with Client(either.url) as client:
        found = client.compare(name, f"{name}-2", [2, 1], metric="roc_auc")
    assert (found["better"], [x["version"] for x in found["versions"]]) == (2, [2, 1])
    assert found["difference"] == found["versions"][1]["roc_auc"] - found["versions"][0]["roc_auc"]


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ({}, None),
        ({"target": "z", "exclude": ["y"]}, "target changed from 'y' to 'z'"),
        ({"classes": ["yes", "no"]}, "order of the classes"),
        ({"features": list("badc")}, "changed their order"),
        ({"features": list("abc")}, "leave out 'd'"),
        ({"algorithm": "perceptron"}, "now a score"),
        ({"hyperparameters": {"class_weight": "balanced"}}, "class_weight"),
    ],
)
def test_a_new_live_version_says_what_callers_will_notice(server, name, recipe, words):
    upload(server, name, loans(200).assign(z=lambda frame: frame.y))
    server.train(name, name, "y", exclude=["z"])
    recipe = {"target": "y", "exclude": ["z"]} | recipe
    assert not server.train(name, name, promote=False, **recipe)["changes"]
    changes = server.train(name, name, **recipe)["changes"]
    assert [words in change for change in changes] == ([True] if words else [])


def test_weights_are_stored_once(servers):
    server, random = servers(), np.random.default_rng(0)
    upload(server, "wide", pd.DataFrame(random.normal(size=(60, 400))).assign(y=np.arange(60) % 3))
    job = ok(
        server.post("/models/wide/train", json={"dataset": "wide", "target": "y", "terms": "plain"})
    )
    assert server.job(job["id"])["result"] == job["result"] == ok(server.get("/models/wide"))
    with closing(sqlite3.connect(server.data_dir / "linclf.db")) as database:
        assert str(job["result"]["weights"][0][0]) not in "".join(database.iterdump())
    server.delete("/models/wide")
    assert server.job(job["id"])["result"]["weights"] == []
