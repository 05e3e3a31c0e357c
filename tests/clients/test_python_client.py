import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import linclf
from linclf.client import ApiError, Client, ConnectionFailed
from tests.support.server import ROOT, STRANGER, ok
from tests.support.tables import customers, table

FLOWER = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
VALUES = list(FLOWER.values())


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as connected:
        connected.train("client-iris", "example-iris", "species")
        yield connected


def test_importing_it_loads_nothing_heavy():
    code = "import sys, linclf.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"fastapi", "numba", "numpy", "pandas", "pydantic"} & set(loaded)


def test_the_whole_journey(client, name, tmp_path):
    (path := tmp_path / f"{name}.csv").write_text(customers())
    assert client.upload(path)["name"] == name
    first = client.train(name, name, "churn")
    assert client.cross_validate(name, "churn", folds=3)["mean_accuracy"] > 0.75
    assert len(client.tune(name, name, "churn", grid={"l2": [1, 9]})["leaderboard"]) == 2
    assert client.update(name, linclf.read_table(path).head(20))["version"] == 3
    assert (
        client.evaluate(name, name, version=1)["accuracy"] == first["training_metrics"]["accuracy"]
    )
    assert client.promote(name, 1)["live"] and len(client.versions(name)) == 3
    assert len(client.cost_history(name)) == first["epochs_run"]
    assert client.plot(name, "cost", tmp_path / "c.svg").startswith(b"<?xml")
    assert client.plot(name, "scatter").startswith(b"\x89PNG")
    assert client.predict_csv(name, path, tmp_path / "out.csv") == []
    client.export(name, tmp_path / "m.npz")
    offline = linclf.load(tmp_path / "m.npz").predict(pd.read_csv(path))
    assert offline.tolist() == pd.read_csv(tmp_path / "out.csv")["prediction"].tolist()
    assert client.import_model(name, tmp_path / "m.npz")["version"] == 4
    client.delete_model(name)
    client.delete_dataset(name)
    assert name not in [item["name"] for item in client.models() + client.datasets()]


def test_a_dataframe_uploads_as_its_file_does(client, name):
    frame = table(customers()).to_frame()
    assert client.upload(frame, name)["preview"] == table(customers()).profile.preview
    assert client.upload(frame.head(9), name, replace=True)["rows"] == 9


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        [VALUES],
        [tuple(VALUES)],
        FLOWER,
        [FLOWER],
        {key: [value] for key, value in FLOWER.items()},
        np.array(VALUES),
        np.asfortranarray([VALUES, VALUES]),
        pd.Series(FLOWER),
        pd.DataFrame([FLOWER]).iloc[:, ::-1],
        pd.DataFrame([FLOWER | {"when": pd.Timestamp(0)}] * 200).iloc[:, ::-1],
        pd.DataFrame([FLOWER] * 200).convert_dtypes(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_any_shape_of_rows_predicts(client, server, data):
    (expected,) = server.predict("client-iris", [VALUES], include="scores")["scores"]
    for scores in client.predict("client-iris", data, include=["scores"]).scores:
        assert scores == pytest.approx(expected)


def test_errors_carry_the_servers_code_and_detail(client, name):
    with pytest.raises(ApiError, match="Use learning_rate") as caught:
        settings = {"learning_rate": 1, "epochs": 9}
        client.train(name, "example-iris", -1, algorithm="adaline_gd", hyperparameters=settings)
    assert (caught.value.code, caught.value.status) == ("diverged", 422)
    assert caught.value.facts["job"]["costs"]
    with pytest.raises(ApiError, match=r"rows\[2500\]"):
        client.predict("client-iris", [VALUES] * 2500 + [[1, 2]])
    with pytest.raises(linclf.InputError, match="infinity"):
        client.predict("client-iris", np.array([[1, 2, np.inf, np.nan]]))
    with pytest.raises(ConnectionFailed):
        Client("http://127.0.0.1:1", retries=1).models()


def test_many_rows_are_split_under_the_limit_and_pinned_to_one_version(servers):
    server = servers(max_json_bytes=20_000, api_key="k")
    server.train("iris")
    server.train("iris", algorithm="perceptron", promote=False)
    rows = np.random.default_rng(0).uniform(0, 8, (3_000, 4))
    client = Client(server.url, api_key="k")

    def promote_the_other(response):
        if response.is_success:
            ok(server.put("/models/iris/live", json={"version": 2}))

    client._transport.http.event_hooks["response"].append(promote_the_other)
    answer = client.predict("iris", rows, include=["probabilities"])
    assert (answer.version, len(answer.labels), len(answer.probabilities)) == (1, 3_000, 3_000)
    assert answer.labels[-50:] == server.predict("iris", rows[-50:].tolist(), version=1)["labels"]


@pytest.fixture
def lossy(server):
    """A proxy that passes each POST on, but loses the first answer to each path."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            kept = {k: v for k, v in self.headers.items() if k.lower() != "connection"}
            answer = STRANGER.request(
                self.command, server.url + self.path, content=body, headers=kept
            )
            seen.append(self.path)
            if self.command == "GET" or seen.count(self.path) > 1:
                self.send_response_only(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield Client(f"http://127.0.0.1:{proxy.server_port}")
        proxy.shutdown()


def test_it_retries_only_what_is_safe(client, lossy, name, tmp_path):
    assert lossy.train(name, "example-iris", "species")["version"] == 1
    (path := tmp_path / f"{name}.csv").write_text(customers())
    assert lossy.upload(path)["rows"] == 300
    client.export(name, tmp_path / "m.npz")
    with pytest.raises(ConnectionFailed):
        lossy.import_model(name, tmp_path / "m.npz")
    assert len(client.versions(name)) == 2


def on_a_terminal(server, call):
    code = f"from linclf.client import Client; Client({server.url!r}).{call}"
    screen, terminal = pty.openpty()
    env = os.environ | {"TQDM_NCOLS": "60", "TQDM_NROWS": "20"}
    process = subprocess.Popen([sys.executable, "-c", code], stderr=terminal, cwd=ROOT, env=env)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while piece := os.read(screen, 4096):
            shown += piece
    assert process.wait() == 0
    return shown


def test_a_terminal_shows_a_progress_bar(server, name):
    ok(server.post(f"/jobs/{server.start_long_job(name)}/cancel"))
    recipe = "algorithm='perceptron', hyperparameters={'epochs': 15000}"
    assert on_a_terminal(server, f"train({name!r}, 'long', 'y', {recipe})").count(b"%|") > 1


def test_a_terminal_shows_an_upload_while_the_server_reads_it(server, name, tmp_path):
    # A separator too many in every other row takes the slow way.
    path = tmp_path / f"{name}.csv"
    path.write_text("x,y\n" + "1,a\n2,b,\n" * 300_000)
    shown = on_a_terminal(server, f"upload({str(path)!r})")
    assert b"sending" in shown and b"reading" in shown
    assert ok(server.get(f"/datasets/{name}"))["rows"] == 600_000
