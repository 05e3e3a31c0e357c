"""Large files

linclf works over HTTP, with curl, and syncs the dataset and the model to disk. The scripts use
pandas and scikit-learn in a process that has already imported them.
"""

import subprocess
import time

import numpy as np
import pandas as pd
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.measure import (
    RATIO_HEADER,
    duration,
    memory_of,
    race,
    report_bound,
    report_times,
    sampling,
    seconds_of,
)
from benchmarks.servers import KEY, linclf_server

HEADER = RATIO_HEADER
PERCEPTRON = {"algorithm": "perceptron", "hyperparameters": {"epochs": 50}}


def _send(server, method, path, source, out="/dev/null"):
    command = ["curl", "-sS", "--fail", "--noproxy", "*", "-H", f"Authorization: Bearer {KEY}"]
    subprocess.run([*command, "-X", method, "-T", source, "-o", out, server.url + path], check=True)


def _to_live_model(server, path, **recipe):
    """Under a new name each time, because the same bytes under one name are not read again."""
    name = f"table-{time.monotonic_ns()}"
    _send(server, "PUT", f"/datasets/{name}", path)
    return server.train("model", name, "label", **recipe)


def _size(path):
    return f"{path.stat().st_size / 1e6:.0f} MB"


def end_to_end(folder):
    path = data.saved(data.numbers(293_000), folder / "table.csv")
    pipeline = make_pipeline(StandardScaler(), Perceptron(max_iter=50, tol=None, n_jobs=2))

    def train_script():
        frame = pd.read_csv(path)
        pipeline.fit(frame.iloc[:, :-1], frame["label"])

    def score_script():
        frame = pd.read_csv(path)
        frame["prediction"] = pipeline.predict(frame.iloc[:, :-1])
        frame.to_csv(folder / "theirs.csv", index=False)

    def accuracy(name):
        scored = pd.read_csv(folder / name, usecols=["label", "prediction"])
        assert len(scored) == 293_000
        return np.mean(scored["label"] == scored["prediction"])

    with linclf_server(folder) as server:
        times = race(lambda: _to_live_model(server, path, **PERCEPTRON), train_script)
        report_times(f"{_size(path)} to a live 50-epoch perceptron", *times, "script", 2, 3)
        route, out = "/models/model/predict-csv", folder / "ours.csv"
        times = race(lambda: _send(server, "POST", route, path, out), score_script)
        assert accuracy("ours.csv") > accuracy("theirs.csv") - 0.1
        report_times("`predict-csv` on that file", *times, "script", 2, 4)


def _peak_above_idle(server, work):
    family = server.family()
    idle = memory_of(family)
    with sampling(lambda: memory_of(family), 0.01) as sizes:
        work()
    return max(sizes) - idle


def _report_memory(folder, work, path, job, times_the_file):
    with linclf_server(folder) as server:
        peak, size = _peak_above_idle(server, lambda: job(server, path)), path.stat().st_size
    shown = f"Peak memory above idle: {work}, {_size(path)}"
    report_bound(shown, peak, times_the_file * size, lambda size: f"{size / 1e6:.0f} MB")


def growth(folder):
    frame = data.numbers(676_000)
    large, small = data.saved(frame, folder / "l.csv"), data.saved(frame[:67_600], folder / "s.csv")
    _report_memory(folder, "upload and training", large, _to_live_model, 4)

    def score(server, path):
        _send(server, "POST", "/models/model/predict-csv", path)

    _report_memory(folder, "`predict-csv`", large, score, 1)
    codes = np.random.default_rng(0).integers(100_000, size=len(frame))
    coded = frame.iloc[:, -21:].assign(code=[f"c{code}" for code in codes])
    path = data.saved(coded, folder / "codes.csv")
    _report_memory(folder, "a feature with 100,000 values", path, _with_the_code_column, 4)

    with linclf_server(folder) as server:
        times = race(lambda: _to_live_model(server, large), lambda: _to_live_model(server, small))
        report_bound("Time for ten times the rows", times[0] / times[1], 12, "{:.1f}x".format)
        _responsiveness(server, frame, lambda: _to_live_model(server, large, **PERCEPTRON), large)


def _with_the_code_column(server, path):
    assert "code" in _to_live_model(server, path)["features"]


def _responsiveness(server, frame, upload_and_train, path):
    rows = frame.iloc[:32_000, :-1]
    one_row = {"rows": rows[:1].to_numpy().tolist()}
    (body := path.with_name("rows.json")).write_text(f'{{"rows": {rows.to_json(orient="values")}}}')
    (named := path.with_name("named.json")).write_text(
        f'{{"rows": {rows[:18_000].to_json(orient="records")}}}'
    )

    def probe():
        predict = seconds_of(
            lambda: server.post("/models/model/predict", json=one_row).raise_for_status()
        )
        return predict, seconds_of(lambda: server.get("/readyz").raise_for_status())

    def large_requests():
        for source in [body, named] * 3:
            _send(server, "POST", "/models/model/predict", source)

    for during, work in (
        (f"a {_size(path)} upload and its training", upload_and_train),
        (f"{_size(body)} JSON requests", large_requests),
    ):
        probe()
        with sampling(probe, 0.005) as waits:
            work()
        p99 = np.percentile(waits, 99, axis=0).max()
        report_bound(f"p99 of predictions and probes during {during}", p99, 0.1, duration)


PARTS = [end_to_end, growth]
