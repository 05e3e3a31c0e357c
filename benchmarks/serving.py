"""Prediction over HTTP

Each server has one core. wrk has another, and 16 connections.
"""

import json
import os
import statistics
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np

from benchmarks import data
from benchmarks.learning import public_problems
from benchmarks.measure import (
    RATIO_HEADER,
    interleaved,
    memory_of,
    report,
    report_times,
    seconds_of,
)
from benchmarks.servers import KEY, Peer, RealPeer, killed_afterwards, linclf_server
from tests.support.server import STRANGER

HEADER = RATIO_HEADER
_ROUNDS, _SECONDS = 3, 3
_SETTLING_SECONDS = 10


@dataclass
class Call:
    url: str
    body: bytes
    more_headers: dict = field(default_factory=dict)

    @property
    def headers(self):
        common = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
        return common | self.more_headers

    def labels(self):
        """Whether each row is a yes. None if the server is not up yet."""
        with suppress(httpx.TransportError):
            if (
                response := STRANGER.post(self.url, content=self.body, headers=self.headers)
            ).is_success:
                answer = response.json()
                labels = answer["labels"] if "labels" in answer else answer["outputs"][0]["data"]
                return [label in ("yes", 1) for label in labels]
        return None

    def load(self, folder, seconds=_SECONDS):
        """Requests a second, and their p99."""
        (folder / "body").write_bytes(self.body)
        command = [
            "taskset", "-c", str(max(os.sched_getaffinity(0))), "wrk", "-t1", "-c16",
            f"-d{seconds}", "--timeout=20", "-s", Path(__file__).with_name("load.lua"),
            *(f"-H{name}: {value}" for name, value in self.headers.items()),
            self.url, "--", folder / "body",
        ]  # fmt: skip
        rate, p99, failures = map(float, subprocess.check_output(command).split()[-3:])
        assert not failures, self.url
        # The requests that wrk left unanswered must not take the next server's time.
        self.labels()
        return rate, p99


def rows_call(url, rows):
    return Call(url, json.dumps({"rows": rows}).encode())


def _tensor(server, matrix, binary=False):
    url = f"{server.url}/v2/models/numbers/infer"
    tensor = {"name": "input", "shape": matrix.shape, "datatype": "FP64"}
    if not binary:
        return Call(
            url, json.dumps({"inputs": [tensor | {"data": matrix.ravel().tolist()}]}).encode()
        )
    tensor["parameters"] = {"binary_data_size": matrix.nbytes}
    text = json.dumps({"inputs": [tensor], "outputs": [{"name": "label"}]}).encode()
    return Call(url, text + matrix.tobytes(), {"Inference-Header-Content-Length": str(len(text))})


def _compare(calls, folder):
    """Each call's median rate and p99, once all are seen to give the same labels."""
    first, *others = (call.labels() for call in calls.values())
    assert all(np.mean(np.equal(first, labels)) >= 0.99 for labels in others)
    runs = [{name: call.load(folder) for name, call in calls.items()} for _ in range(_ROUNDS)]
    return {
        name: [statistics.median(run[name][at] for run in runs) for at in (0, 1)] for name in calls
    }


def _report_rates(work, results, ours, rows):
    peers = sorted(
        (name for name in results if "linclf" not in name), key=results.get, reverse=True
    )
    rate, best = results[ours][0], results[peers[0]][0]
    theirs = "; ".join(f"{name}: {results[name][0] * rows:,.0f}" for name in peers)
    report(work, f"{rate * rows:,.0f}", theirs, rate / best)


def _prepare(folder):
    """The two tables, and a linclf server that has a model of each."""
    frames = {"numbers": data.numbers(5_000), "mixed": data.mixed(5_000)}
    tables = [data.saved(frame, folder / f"{name}.csv") for name, frame in frames.items()]
    with linclf_server(folder, one_core=True) as server:
        for table in tables:
            server.upload(table.stem, table)
            server.train(table.stem, table.stem, terms="plain")
    return server, tables, *(frame.iloc[:, :-1] for frame in frames.values())


def throughput(folder):
    server, tables, numbers, mixed = _prepare(folder)
    fastapi, bento = Peer("fastapi", folder, tables), Peer("bentoml", folder, tables)
    mlserver, batching = (Peer("mlserver", folder, tables, batching) for batching in (False, True))

    def calls(count):
        matrix = np.ascontiguousarray(numbers[:count])
        return {
            "linclf": rows_call(f"{server.url}/models/numbers/predict", matrix.tolist()),
            "FastAPI": rows_call(f"{fastapi.url}/numbers", matrix.tolist()),
            "BentoML": rows_call(f"{bento.url}/numbers", matrix.tolist()),
            "MLServer": _tensor(mlserver, matrix),
            "MLServer, batching": _tensor(batching, matrix),
            "linclf /v2": _tensor(server, matrix),
            "linclf binary": _tensor(server, matrix, binary=True),
        }

    with killed_afterwards(everyone := [server, fastapi, bento, mlserver, batching]):
        server.start()
        for peer, call in zip(everyone[1:], list(calls(1).values())[1:], strict=False):
            peer.launch().wait_until(call.labels)

        results = _compare(
            {name: c for name, c in calls(1).items() if "binary" not in name}, folder
        )
        _report_rates("One row, requests a second", results, "linclf", 1)
        p99, peer = min((p99, name) for name, (_, p99) in results.items() if "linclf" not in name)
        report_times("Its p99", results["linclf"][1], p99, peer)
        _report_rates("One row as a JSON tensor", results, "linclf /v2", 1)

        for count in (1, 1_000):
            rows = mixed[:count].to_dict("records")
            named = {
                "linclf": rows_call(f"{server.url}/models/mixed/predict", rows),
                "FastAPI": rows_call(f"{fastapi.url}/mixed", rows),
            }
            work = f"{count:,} by name with categories, rows a second"
            _report_rates(work, _compare(named, folder), "linclf", count)

        results = _compare(calls(1_000), folder)
        _report_rates("1,000 rows as JSON, rows a second", results, "linclf", 1_000)
        _report_rates("The same as a JSON tensor", results, "linclf /v2", 1_000)
        work = "The same as a binary tensor, while the peers get JSON"
        _report_rates(work, results, "linclf binary", 1_000)


def real_tables(folder):
    """The default model, whatever its curves, pairs or n-grams, against a plain linear one."""
    problems = [p for p in public_problems(False) if p.name == "adult"] + [*public_problems(True)]
    with linclf_server(folder, one_core=True) as server:
        for problem in problems:
            problem.X.assign(label=problem.y).to_csv(
                table := folder / f"{problem.name}.csv", index=False
            )
            server.upload(problem.name, table)
            server.train(problem.name, problem.name, categorical=["label"])
            rows, peer = problem.X[:1].fillna("").to_dict("records"), RealPeer(table)
            calls = {
                "linclf": rows_call(f"{server.url}/models/{problem.name}/predict", rows),
                "FastAPI": rows_call(f"{peer.url}/predict", rows),
            }
            with killed_afterwards([peer]):
                peer.launch().wait_until(calls["FastAPI"].labels)
                work = f"One row of {problem.name}, default model"
                _report_rates(work, _compare(calls, folder), "linclf", 1)


def start(folder):
    server, tables, numbers, _ = _prepare(folder)
    mlserver, row = Peer("mlserver", folder, tables), np.ascontiguousarray(numbers[:1])
    server = linclf_server(folder)
    # Both may use every core here.
    del mlserver.command[:3]

    def first_prediction(process):
        seconds = seconds_of(lambda: process.launch().wait_until(_tensor(process, row).labels))
        process.kill()
        return seconds

    def idle_memory(process, work=lambda: None):
        process.launch().wait_until(_tensor(process, row).labels)
        work()
        time.sleep(_SETTLING_SECONDS)
        size = memory_of(process.family())
        process.kill()
        return size

    def train():
        resting.upload("again", tables[0])
        resting.train("again", "again")

    working, resting = (linclf_server(folder, worker_idle_seconds=x) for x in (0, 1))
    with killed_afterwards([server, mlserver, working, resting]):
        times = interleaved({p: lambda p=p: first_prediction(p) for p in (server, mlserver)}, 5)
        report_times("Start to first prediction", *times.values(), "MLServer")
        theirs = idle_memory(mlserver)
        for work, ours in {
            "Idle memory, all processes": idle_memory(server),
            "The same after an upload, once the worker has stopped": idle_memory(resting, train),
            "The same while the worker runs": idle_memory(working),
        }.items():
            report(work, f"{ours / 1e6:.0f} MB", f"MLServer: {theirs / 1e6:.0f} MB", theirs / ours)


PARTS = [throughput, real_tables, start]
