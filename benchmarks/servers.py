"""linclf and the peer servers, each on loopback with its telemetry off."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.environments import PROGRAMS, programs_of
from tests.support.server import Process, Server, free_port, ok

KEY = "benchmark"
_QUIET = {"BENTOML_DO_NOT_TRACK": "true", "DO_NOT_TRACK": "1", "OMP_NUM_THREADS": "1"}


def on_first_core():
    return ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def linclf_server(folder, one_core=False, **settings):
    """At its defaults, with a key set. Metrics are always on."""
    program = [*(on_first_core() if one_core else []), Path(sys.executable).with_name("linclf")]
    return Server(folder / "data", program=program, api_key=KEY, **settings)


class Peer(Process):
    def __init__(self, name, folder, tables, batching=False):
        programs, self.port = programs_of(name), free_port()
        self.url, home = f"http://127.0.0.1:{self.port}", folder / f"{name}-{self.port}"
        home.mkdir()
        train = [programs / "python", PROGRAMS / "train.py", *tables]
        subprocess.run(train, cwd=home, check=True)
        listen = ["--host", "127.0.0.1", "--port", self.port]
        command = {
            "fastapi": [programs / "uvicorn", "fastapi_app:app", "--no-access-log", *listen],
            "bentoml": [programs / "bentoml", "serve", "bento_app:Classifier", *listen],
            "mlserver": [programs / "mlserver", "start", "."],
        }[name]
        if name == "mlserver":
            self._configure_mlserver(home, batching)
        env = os.environ | _QUIET | {"PYTHONPATH": str(PROGRAMS), "BENTOML_HOME": str(home)}
        super().__init__([*on_first_core(), *command], home / "log", cwd=home, env=env)

    def kill(self):
        """BentoML's workers leave its process group."""
        with suppress(psutil.Error):
            for process in self.family():
                process.kill()
        super().kill()

    def _configure_mlserver(self, home, batching):
        """Inference in the server's own process and no access log: its fastest on one core."""
        ports = {"http_port": self.port, "grpc_port": free_port(), "metrics_port": free_port()}
        server = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0, **ports}
        model = {
            "name": "numbers",
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "numbers.joblib"},
        } | ({"max_batch_size": 16, "max_batch_time": 0.002} if batching else {})
        (home / "settings.json").write_text(json.dumps(server))
        (home / "model-settings.json").write_text(json.dumps(model))


class RealPeer(Process):
    """FastAPI with a linear model of a table whose target is `label`."""

    def __init__(self, table):
        self.port = free_port()
        self.url, listen = (
            f"http://127.0.0.1:{self.port}",
            ["--host", "127.0.0.1", "--port", self.port],
        )
        command = [programs_of("fastapi") / "uvicorn", "real_app:app", "--no-access-log", *listen]
        env = os.environ | _QUIET | {"PYTHONPATH": str(PROGRAMS), "TABLE": str(table)}
        super().__init__([*on_first_core(), *command], table.with_suffix(".log"), env=env)


@contextmanager
def killed_afterwards(processes):
    try:
        yield
    finally:
        for process in processes:
            if hasattr(process, "process"):
                process.kill()


def send(server, method, path, source, out="/dev/null", as_form=False):
    command = ["curl", "-sS", "--fail", "--noproxy", "*", "-H", f"Authorization: Bearer {KEY}"]
    body = ["-F", f"file=@{source}"] if as_form else ["-T", source]
    subprocess.run([*command, "-X", method, *body, "-o", out, server.url + path], check=True)


def to_live_model(server, path, as_form=False, **recipe):
    """Under a new name each time, because the same bytes under one name are not read again."""
    name = f"table-{time.monotonic_ns()}"
    send(server, "PUT", f"/datasets/{name}", path, as_form=as_form)
    body = {"dataset": name, "target": "label", **recipe}
    return ok(server.post("/models/model/train?wait=3000", json=body, timeout=None))["result"]


def size_of(path):
    size = path.stat().st_size
    unit, scale = next(x for x in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)) if size >= x[1])
    return f"{size / scale:.3g} {unit}"
