"""`linclf train`, `evaluate`, `predict` and `serve --model`, as real processes."""

import io
import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import linclf
from tests.core.test_deciding import loans
from tests.support.server import environment, ok
from tests.support.tables import IRIS, customers

LINCLF = [sys.executable, "-m", "service"]


def run(words, *arguments, status=0, **more):
    command = [*LINCLF, *words.split(), *arguments]
    done = subprocess.run(command, capture_output=True, env=environment({}), **more)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.csv").write_text(customers())
    linclf.save(linclf.train("c.csv", linclf.Recipe(target="churn")), "churn.npz")


def test_the_commands_give_what_the_server_gives(server, name, tmp_path):
    report = json.loads(run("train c.csv --target -1 --folds 3 -o m.npz --json").stdout)
    server.upload(name, customers())
    version = server.train(name, name, folds=3)
    assert report["features"] == version["features"]
    assert report["cross_validation"]["accuracy"] == version["cross_validation"]["accuracy"]

    ok(server.post(f"/models/{name}/import", content=(tmp_path / "m.npz").read_bytes()))
    theirs = server.post(f"/models/{name}/predict-csv?include=reasons,scores", content=customers())
    ours = run("predict m.npz c.csv --include reasons scores")
    assert (ours.stdout, ours.stderr) == (theirs.content, b"Scored 300 rows\n")

    server.upload(name, later := customers(seed=1))
    theirs = ok(server.post(f"/models/{name}/evaluate?wait=60", json={"dataset": name}))["result"]
    ours = json.loads(run("evaluate", "m.npz", "-", "--json", input=later.encode()).stdout)
    assert ours == {field: theirs[field] for field in ours} and not ours["warnings"]
    assert b"flatter" in run("evaluate", "m.npz", "c.csv").stderr


def test_any_recipe_by_flags_or_as_json(tmp_path):
    (tmp_path / "t.csv").write_text("a;2024;y\n" + "1,5;-999;0\n2,5;4;1\n1;3;0\n3;5;1\n9;9;2\n" * 9)
    recipe = {"algorithm": "adaline_sgd", "hyperparameters": {"epochs": 9, "seed": 3}}
    (tmp_path / "r.json").write_text(json.dumps(recipe))
    flags = "--target y --features 2024 0 --classes 1 0 --epochs 4 --no-shuffle --missing -999"
    weights = ["--class-weight", '{"1": 2}', "--learning-rate", ".01"]
    run("train", "t.csv", "-o", "m.npz", "--recipe", "r.json", *flags.split(), *weights)
    model = linclf.load("m.npz")
    settings = model.training.hyperparameters
    assert (model.features, model.classes) == (["2024", "a"], [1, 0])
    assert (settings.epochs, settings.seed, settings.shuffle) == (4, 3, False)
    assert (settings.learning_rate, settings.class_weight) == (0.01, {"1": 2})
    assert model.description.origin.format.missing == ["-999"]

    tuning = ["--recipe", '{"target": "churn", "grid": {"l2": [1, 100000]}}', "--json"]
    board = json.loads(run("train", "c.csv", "-o", "m.npz", *tuning).stdout)["leaderboard"]
    assert [each["hyperparameters"]["l2"] for each in board] == [1, 100_000]


def test_pipes_carry_only_data_and_may_close_early(tmp_path):
    trained = run("train - --target churn -o -", input=customers().encode())
    assert b"Trained logistic on 300 rows" in trained.stderr
    pd.read_csv("c.csv").to_parquet("c.parquet")
    piped = run("predict", "-", "c.parquet", input=trained.stdout)
    scored = pd.read_parquet(io.BytesIO(piped.stdout))
    assert scored["prediction"].tolist() == linclf.load("churn.npz").predict(scored).tolist()

    (tmp_path / "long.csv").write_text(customers(20_000))
    script = 'set -o pipefail; "$@" predict churn.npz <(cat long.csv) | head -1'
    done = subprocess.run(["bash", "-c", script, "-", *LINCLF], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (141, "") and done.stdout.endswith(",prediction\n")


def test_a_terminal_sees_progress():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command, shown = [*LINCLF, "train", "c.csv", "--target", "churn", "-o", "m.npz"], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4_096):
                shown += more
    os.close(screen)
    assert process.returncode == 0 and b"Training   0%|" in shown


def test_a_scored_file_that_has_drifted_says_so():
    linclf.save(linclf.train(frame := loans(2_000), linclf.Recipe(target=-1)), "m.npz")
    cents = frame.assign(a=100 * frame["a"]).to_csv(index=False).encode()
    report = json.loads(run("predict m.npz - -o out.csv --json", input=cents).stdout)
    assert report["rows"] == 2_000 and "'a'" in report["warnings"][0]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train nowhere.csv --target y -o kept", "nowhere.csv: No such file"),
        ("train c.csv --target chrun -o kept", "Did you mean 'churn'?"),
        ("train c.csv -o kept", "--target"),
        ("train nowhere.csv --target y --epochs many -o kept", "epochs: should be a valid integer"),
        ("train c.csv --target churn --delimiter ab -o kept", "delimiter: use one ASCII mark"),
        ("train c.csv --recipe c.csv -o kept", "The recipe is not JSON"),
        ("train c.csv --target churn -o c.csv", "is an input too"),
        ("train c.csv --target churn -o no/m.npz", "a folder that exists"),
        ("evaluate c.csv churn.npz", "not a usable linclf .npz model"),
        (f"predict churn.npz {IRIS} -o kept", "'age'"),
        ("predict churn.npz c.csv -o out.parquet", "End the output with .csv"),
        ("predict churn.npz c.csv -o churn.npz", "is an input too"),
        ("predict churn.npz", "required: file"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(command, words, tmp_path):
    (tmp_path / "kept").write_text("as it was")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(command, status=2 if "required" in words else 1)
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("linclf: ") and words in line and not done.stdout
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_model_file_is_served_from_the_first_request_and_follows_the_file(servers, tmp_path):
    frame, server = pd.read_csv("c.csv").dropna(), servers(model=tmp_path)

    def check(version):
        answer = server.predict("churn", frame.to_dict("records"))
        assert answer["version"] == version
        assert np.array_equal(answer["labels"], linclf.load("churn.npz").predict(frame))

    check(1)
    server.stop()
    server.start()
    check(1)
    server.stop()
    linclf.save(linclf.train("c.csv", linclf.Recipe(target="plan")), "churn.npz")
    server.start()
    check(2)
