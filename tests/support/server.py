"""Real `linclf` processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parents[2]
# A caller with no key, who keeps no connection open.
STRANGER = httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=60, pause=0.02):
    """The first truthy result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return STRANGER.get(url).status_code == 200
    return False


def environment(settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LINCLF_", "AWS_"))}
    named = {k if k.isupper() else f"LINCLF_{k.upper()}": str(v) for k, v in settings.items()}
    return inherited | named


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log_path, **options):
        self.command, self.log_path, self.options = [*map(str, command)], Path(log_path), options

    def launch(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        return self

    def wait_until(self, condition, seconds=180):
        def is_up():
            assert self.process.poll() is None, self.log
            return condition()

        eventually(is_up, seconds)
        return self

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(40)
        finally:
            self.kill()


class Server(Process):
    def __init__(self, data_dir, command="serve", program=None, **settings):
        self.data_dir, self.port = Path(data_dir), settings.pop("port", None) or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(
            [*(program or [sys.executable, "-m", "service"]), command],
            self.data_dir.with_name(f"{self.data_dir.name}-{self.port}.log"),
            env=environment({"data_dir": data_dir, "port": self.port} | settings),
            cwd=self.data_dir.parent if program else ROOT,
        )
        key = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=key, timeout=120, trust_env=False)
        self.get, self.post = self.http.get, self.http.post
        self.put, self.delete = self.http.put, self.http.delete

    def start(self):
        self.launch()
        if self.command[-1] == "worker":
            return self.wait_until(lambda: "The worker is ready" in self.log)
        return self.wait_until(lambda: answers(f"{self.url}/readyz"))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def worker(self):
        def find():
            with suppress(psutil.Error):
                return next((p for p in self.family() if p.cmdline()[-1:] == ["worker"]), None)

        return eventually(find)

    def upload(self, name, content, **options):
        content = content.read_bytes() if isinstance(content, Path) else content
        return ok(self.put(f"/datasets/{name}", content=content, params=options))

    def train(self, name, dataset="example-iris", target=-1, **recipe):
        body = {"dataset": dataset, "target": target, **recipe}
        return ok(self.post(f"/models/{name}/train?wait=100", json=body))["result"]

    def predict(self, name, rows, **options):
        return ok(self.post(f"/models/{name}/predict", json={"rows": rows}, params=options))

    def job(self, job_id, wait=0):
        return ok(self.get(f"/jobs/{job_id}", params={"wait": wait}))

    def start_long_job(self, name, dataset="long", epochs=1_000_000):
        """A training that runs for minutes, or for about `epochs` / 3,000 seconds."""
        rows = (f"{at % 97},{at * 7 % 89}.5,{at * at % 7 % 2}" for at in range(20_000))
        self.upload(dataset, "\n".join(["a,b,y", *rows]))
        recipe = {"algorithm": "perceptron", "hyperparameters": {"epochs": epochs}}
        body = {"dataset": dataset, "target": "y", **recipe}
        return ok(self.post(f"/models/{name}/train?wait=0", json=body))["id"]

    def wait_for_costs(self, job_id):
        return eventually(lambda: self.job(job_id)["costs"])


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text[:1000]}"
    return response.json()


def refused(response, status, code, *words):
    """Checks that the answer is this problem, and that its detail holds these words."""
    assert response.headers["content-type"] == "application/problem+json", response.text[:500]
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code), (
        problem
    )
    assert all(word in problem["detail"] for word in words), problem["detail"]
    return problem


def cut_to(shown, actual):
    """`actual` with only the fields that `shown` has."""
    if isinstance(shown, dict):
        return {name: cut_to(value, actual[name]) for name, value in shown.items()}
    return actual
