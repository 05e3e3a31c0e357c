"""kill -9 at any moment. `--kills 100` is the long run."""

import hashlib
import io
import itertools
import random
import threading
import time
from contextlib import suppress

import httpx
import psutil
import pytest

from linclf.model import npz
from tests.support.server import eventually, ok
from tests.support.tables import customers


class Caller(threading.Thread):
    """Uploads, trains, promotes and deletes, and notes what the server acknowledged.

    A request with no answer may or may not have happened, so each state is a set of those allowed.
    """

    def __init__(self, server, number):
        super().__init__()
        self.server, self.model, self.random = server, f"model{number}", random.Random(number)
        self.datasets, self.versions, self.live = {}, {}, {None}
        self.acknowledged, self.failure, self.is_done = 0, None, False

    def run(self):
        steps = [self.upload, self.upload, self.train, self.train, self.promote, self.delete]
        try:
            while not self.is_done:
                try:
                    self.random.choice(steps)()
                except httpx.TransportError:
                    time.sleep(0.05)
        except Exception as error:
            self.failure = error

    def call(self, method, path, **options):
        response = self.server.http.request(method, path, **options)
        assert response.status_code < 500 or "worker_crashed" in response.text, response.text
        self.acknowledged += response.is_success
        return response

    def upload(self):
        name = f"{self.model}-{self.random.randrange(3)}"
        content = customers(60, self.random.randrange(99)).encode()
        content += content.split(b"\n", 1)[1] * self.random.choice([0, 50, 500])
        wanted = hashlib.sha256(content).hexdigest() if self.random.random() < 0.8 else None
        self.datasets.setdefault(name, {None}).add(wanted)
        response = self.call("PUT" if wanted else "DELETE", f"/datasets/{name}", content=content)
        if response.is_success:
            self.datasets[name] = {wanted}

    def train(self):
        dataset = self.random.choice([*self.datasets, "example-iris"])
        settings = {"seed": self.random.randrange(99), "epochs": self.random.choice([3, 200])}
        recipe = {"algorithm": "perceptron", "hyperparameters": settings, "promote": False}
        body = {"dataset": dataset, "target": -1, **recipe}
        response = self.call("POST", f"/models/{self.model}/train", json=body)
        if response.status_code == 200:
            result = response.json()["result"]
            assert result["version"] not in self.versions
            self.versions[result["version"]] = [result["weights"]]

    def promote(self):
        if version := self.random.choice([0, *self.versions]):
            self.live.add(version)
            path = f"/models/{self.model}/live"
            if self.call("PUT", path, json={"version": version}).is_success:
                self.live = {version}

    def delete(self):
        if version := self.random.choice([0, *self.versions]):
            before = self.versions[version]
            self.versions[version] = [*before, None]
            response = self.call("DELETE", f"/models/{self.model}/versions/{version}")
            self.versions[version] = [None] if response.is_success else before

    def check(self):
        """Returns how many files its datasets and versions own."""
        server, files, path = self.server, 0, f"/models/{self.model}"
        for name, allowed in self.datasets.items():
            file = server.get(f"/datasets/{name}/file")
            assert (
                hashlib.sha256(file.content).hexdigest() if file.is_success else None
            ) in allowed
            if file.is_success:
                ok(server.post("/cross-validations", json={"dataset": name, "target": -1}))
                files += 2
        found, live = {}, None
        for offset in itertools.count(0, 1000):
            page = server.get(f"{path}/versions?limit=1000&offset={offset}").json()
            if not page.get("items"):
                break
            for item in page["items"]:
                query = {"version": item["version"]}
                npz.read(io.BytesIO(server.get(f"{path}/export", params=query).content))
                found[item["version"]] = ok(server.get(path, params=query))["weights"]
                live = item["version"] if item["live"] else live
        assert all(found.get(version) in allowed for version, allowed in self.versions.items())
        assert live in self.live
        jobs = ok(server.get("/jobs", params={"model": self.model, "status": "succeeded"}))["total"]
        assert max(found | self.versions, default=0) <= jobs, "a job published twice"
        return files + len(found)


@pytest.mark.timeout(7200)
def test_nothing_acknowledged_is_lost(servers, setup, request):
    # Each start waits for the worker, so that the next kill finds jobs running.
    server = servers(worker_timeout_seconds=1, worker_idle_seconds=0, **setup)
    chance = random.Random(0)
    callers = [Caller(server, number) for number in range(3)]
    for caller in callers:
        caller.start()
    kills = request.config.getoption("--kills")
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0.1, 1.2))
            victim = chance.choice(["everything", "api", "worker"])
            if victim == "worker":
                started = server.log.count("The worker is ready")
                server.worker().kill()
                eventually(lambda n=started: server.log.count("The worker is ready") > n)
                continue
            family = server.family()
            server.kill() if victim == "everything" else server.process.kill()
            server.process.wait()
            server.start()
            eventually(lambda old=family: all(map(has_ended, old)))
    finally:
        for caller in callers:
            caller.is_done = True
        for caller in callers:
            caller.join()
    assert [caller.failure for caller in callers] == [None] * 3
    assert sum(caller.acknowledged for caller in callers) > 3 * kills
    for state in ("queued", "running"):
        eventually(lambda state=state: not ok(server.get(f"/jobs?status={state}"))["total"])
    owned = 2 + sum(caller.check() for caller in callers)
    print(f"{kills} kills, {sum(caller.acknowledged for caller in callers)} acknowledged")
    if not setup:
        jobs = ok(server.get("/jobs?limit=1000"))["items"]
        owned += sum(server.get(f"/jobs/{job['id']}/predictions").is_success for job in jobs)
        eventually(lambda: len(list((server.data_dir / "files").iterdir())) == owned, 20)
        assert {path.suffix for path in (server.data_dir / "tmp").iterdir()} == {".lock"}


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_an_interrupted_job_runs_again_and_publishes_once(servers, setup):
    server = servers(worker_timeout_seconds=1, **setup)
    job_id = server.start_long_job("once", epochs=12_000)
    server.wait_for_costs(job_id)
    server.worker().kill()
    job = server.job(job_id, wait=100)
    assert (job["status"], len(job["costs"])) == ("succeeded", 12_000)
    assert "lost its worker" in server.log
    assert [item["version"] for item in ok(server.get("/models/once/versions"))["items"]] == [1]


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(servers):
    server = servers(worker_timeout_seconds=1)
    job_id, started_at = server.start_long_job("fatal"), None
    for _ in range(3):
        eventually(lambda before=started_at: server.job(job_id)["started_at"] != before)
        started_at = server.job(job_id)["started_at"]
        server.worker().kill()
    error = server.job(job_id, wait=100)["error"]
    assert error["code"] == "worker_crashed" and "memory" in error["detail"]
    assert server.train("afterwards")["version"] == 1
