"""Every other route, on a small input and a large one"""

import statistics
import subprocess
import sys
from functools import partial

import linclf
from benchmarks import data
from benchmarks.learning import public_problems
from benchmarks.measure import duration, print_row, seconds_of
from benchmarks.servers import KEY, linclf_server
from linclf.client import Client
from tests.support.server import eventually

HEADER = "| Call | Iris | Large input | Large | Large ÷ Iris |\n|---|---|---|---|---|"

IRIS, TALL, WIDE = "iris", "1,000,000 × 10", "2,000 × 5,000"
LONG, MANY = "100,000 epochs", "10,000 versions"
_NAMES = {TALL: "tall", WIDE: "wide", LONG: "long", MANY: "many"}
REAL = ["hotel", "banking_intents"]
TABLES = [TALL, WIDE, *REAL]
# A route, and the large inputs to try it on. @ is the name of a dataset and of its model.
_READS = {
    "/datasets/@": [WIDE],
    "/datasets/@/plots/scatter": [TALL, WIDE],
    "/models": [MANY],
    "/models/@": [WIDE],
    "/models/@/versions": [MANY],
    "/models/@/cost-history": [LONG],
    "/models/@/weights": [WIDE, *REAL],
    "/models/@/importance": REAL,
    "/models/@/drift": [WIDE, *REAL],
    "/models/@/schema": [WIDE],
    "/models/@/export": [WIDE, LONG],
    "/models/@/export?format=onnx": [WIDE],
    "/models/@/plots/cost": [LONG],
    "/models/@/plots/decision-regions": [TALL, WIDE],
    "/models/@/plots/confusion": [TALL],
    "/models/@/plots/effects": REAL,
    "/models/@/plots/weights": [WIDE],
    "/v2/models/@": [WIDE, MANY],
}


def _median(work):
    first = seconds_of(work)
    return first if first > 2 else statistics.median(seconds_of(work) for _ in range(3))


def _compare(call, work, larges):
    small = _median(partial(work, IRIS))
    for large in larges:
        seconds = _median(partial(work, _NAMES.get(large, large)))
        print_row(f"`{call}`", duration(small), large, duration(seconds), f"{seconds / small:.0f}x")


def every_route(folder):
    frames = {"tall": data.numbers(1_000_000, 10), "wide": data.numbers(2_000, 5_000)}
    files = {name: data.saved(frame, folder / f"{name}.csv") for name, frame in frames.items()}
    for problem in [*public_problems(False), *public_problems(True)]:
        if problem.name in REAL:
            frames[problem.name] = problem.X.assign(label=problem.y)
            files[problem.name] = folder / f"{problem.name}.csv"
            frames[problem.name].to_csv(files[problem.name], index=False)
    (folder / "resting").mkdir()
    with linclf_server(folder) as server, Client(server.url, KEY) as client:
        first = seconds_of(lambda: server.train(IRIS))
        print_row("The first training after a start", duration(first), "", "", "")
        with linclf_server(folder / "resting", worker_idle_seconds=1) as resting:
            eventually(lambda: len(resting.family()) == 1)
            cold = seconds_of(lambda: resting.train(IRIS))
        print_row("A training that has to start the worker", duration(cold), "", "", "")
        files[IRIS] = folder / "iris.csv"
        files[IRIS].write_bytes(server.get("/datasets/example-iris/file").content)
        frames[IRIS] = linclf.read_table(files[IRIS])

        def upload(name):
            server.delete(f"/datasets/{name}")
            client.upload(files[name], name)

        def job(route, name, **body):
            body = {"dataset": name, **body}
            server.post(route.replace("@", name) + "?wait=600", json=body).raise_for_status()

        def score(name):
            client.predict_csv(name, files[name], folder / "scored.csv")

        _compare("POST /datasets", upload, TABLES)
        for route in ("/models/@/train", "/cross-validations", "/models/@-tuned/tune"):
            _compare(f"POST {route}", partial(job, route, target=-1), TABLES)
        for route in ("/models/@/evaluate", "/models/@/update"):
            _compare(f"POST {route}", partial(job, route), TABLES)
        _compare("POST /models/@/predict-csv", score, TABLES)
        _compare("Client.predict", lambda name: client.predict(name, frames[name]), TABLES)

        def command(words, name):
            paths = {"FILE": files[name], "MODEL": folder / f"{name}.npz"}
            arguments = [paths.get(word, word) for word in words.split()]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run([sys.executable, "-m", "service", *arguments], check=True, **quiet)

        for words in ("train FILE --target -1 -o MODEL", "predict MODEL FILE"):
            _compare(f"linclf {words.split()[0]}", partial(command, words), [TALL, *REAL])

        server.train("long", IRIS, algorithm="adaline_gd", hyperparameters={"epochs": 100_000})
        exports = {name: client.export(name) for name in (IRIS, "wide")}

        def add_version(name, model=None):
            route = f"/models/{model or name + '-copy'}/import"
            server.post(route, content=exports[name]).raise_for_status()

        _compare("POST /models/@/import", add_version, [WIDE])
        for _ in range(10_000):
            add_version(IRIS, "many")
        for route, larges in _READS.items():
            _compare(
                f"GET {route}",
                lambda name, route=route: server.get(route.replace("@", name)).raise_for_status(),
                larges,
            )
        _compare("PUT /models/@/live", lambda name: client.promote(name, 1), [MANY, WIDE])
        _compare("Client.versions", client.versions, [MANY])


PARTS = [every_route]
