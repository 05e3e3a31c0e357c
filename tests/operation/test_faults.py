"""The things around the service fail, and it goes on."""

import random
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import httpx
import psutil
import pytest

from tests.support.proxy import SLOW_DOWN, Proxy
from tests.support.server import STRANGER, answers, eventually, ok, refused
from tests.support.tables import TEN_ROWS, customers

FLOWER = {"rows": [[5.1, 3.5, 1.4, 0.2]]}
IRIS = {"dataset": "example-iris", "target": "species"}


@pytest.fixture
def remote(postgres, s3):
    """Settings for PostgreSQL and S3, each behind a proxy."""
    with Proxy(postgres.port) as database, Proxy(int(s3.endpoint.rpartition(":")[2])) as storage:
        url = postgres.new_database().replace(str(postgres.port), str(database.port), 1)
        settings = s3.new_storage() | {"database_url": url}
        settings["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{storage.port}"
        yield SimpleNamespace(database=database, storage=storage, settings=settings)


@contextmanager
def predicting(server):
    """Yields the answers so far. One that fails, or that waits for the fault to end, fails this."""
    found, is_done = [], threading.Event()
    server.predict("iris", FLOWER["rows"])

    def repeat():
        with httpx.Client(base_url=server.url, trust_env=False, timeout=5) as http:
            while not is_done.wait(0.02):
                found.append(http.post("/models/iris/predict", json=FLOWER))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield found
        finally:
            is_done.set()
        running.result()
    assert {ok(answer)["labels"][0] for answer in found} == {"Iris-setosa"}


@contextmanager
def write_lock(server):
    with closing(
        sqlite3.connect(server.data_dir / "linclf.db", timeout=30, isolation_level=None)
    ) as lock:
        lock.execute("BEGIN IMMEDIATE")
        yield


def column(server, job_id, name):
    with closing(sqlite3.connect(server.data_dir / "linclf.db")) as database:
        return database.execute(f"SELECT {name} FROM jobs WHERE id = ?", [job_id]).fetchone()[0]


def test_a_locked_database_stops_no_prediction_and_restarts_no_job(servers):
    server = servers(worker_timeout_seconds=1)
    servers(command="worker", worker_timeout_seconds=1)
    server.train("iris")
    server.wait_for_costs(job_id := server.start_long_job("long"))
    with ThreadPoolExecutor(45) as pool, predicting(server) as found, write_lock(server):
        writers = [pool.submit(server.upload, f"t{at}", TEN_ROWS) for at in range(45)]
        time.sleep(4)
        csv = "sepal_length,sepal_width,petal_length,petal_width\n5,3,1,0.2\n"
        assert server.post("/models/iris/predict-csv", content=csv, timeout=5).is_success
        assert not any(answer.json()["warnings"] for answer in found[-10:])
    assert [writer.result()["rows"] for writer in writers] == [10] * 45
    time.sleep(2)
    assert (column(server, job_id, "turn"), server.job(job_id)["status"]) == (0, "running")


def test_loaded_models_answer_through_a_frozen_database_for_a_bounded_time(servers, remote):
    server = servers(outage_seconds=6, embedded_worker=True, **remote.settings)
    server.train("iris")
    server.predict("iris", FLOWER["rows"])
    with remote.database.stalled():
        with predicting(server) as found:
            eventually(lambda: found and found[-1].json()["warnings"])
        assert "may no longer be the live one" in found[-1].json()["warnings"][0]
        eventually(lambda: server.post("/models/iris/predict", json=FLOWER).status_code == 503)
    eventually(
        lambda: server.post("/models/iris/predict", json=FLOWER).json().get("warnings") == []
    )


def test_a_session_lost_before_its_commit_lets_go_of_its_locks(servers, remote):
    server, seen = servers(**remote.settings), []
    server.train("iris")

    def hold_the_commit(piece):
        seen.append(piece)
        is_promoting = any(b"UPDATE models" in each for each in seen[-30:])
        if b"COMMIT" in piece and is_promoting:
            remote.database.on_request = lambda _: None
            return "hold"
        return None

    remote.database.on_request = hold_the_commit
    with ThreadPoolExecutor(26) as pool, predicting(server):
        writers = [
            pool.submit(server.put, "/models/iris/live", json={"version": 1}) for _ in range(26)
        ]
        assert {writer.result().status_code for writer in writers} <= {200, 503}
    assert server.train("iris")["live"]


def test_a_stalled_s3_takes_one_thread_however_often_it_is_probed(servers, remote):
    server = servers(**remote.settings)
    server.train("iris")
    with predicting(server), remote.storage.stalled(), ThreadPoolExecutor(60) as pool:
        threads = server.family()[0].num_threads()
        assert {x.status_code for x in pool.map(server.get, ["/readyz"] * 60)} == {503}
        assert server.family()[0].num_threads() < threads + 10 and server.get("/models").is_success
    eventually(lambda: answers(f"{server.url}/readyz"))


def test_a_job_outlasts_a_throttling_s3(servers, remote):
    server, refusals = servers(**remote.settings), [SLOW_DOWN] * 9
    remote.storage.on_request = lambda x: refusals.pop() if refusals and x[:4] == b"GET " else None
    assert server.train("iris")["version"] == 1
    assert not refusals and "will run again" in server.log


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "disk", folder]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "-l", folder], check=True)


def test_a_full_disk_stops_only_what_would_add_to_it(servers, small_disk):
    server = servers(start=False, folder="disk/data")
    server.log_path = small_disk.parent / "log"
    server.start().upload("churn", customers(20_000))
    server.train("iris")
    with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
    eventually(
        lambda: server.put(f"/datasets/t{random.random()}", content=TEN_ROWS).status_code == 507
    )
    for _ in range(3):
        server.post("/models/iris/train?wait=0", json=IRIS)
    assert server.get("/readyz").is_success
    csv = "sepal_length,sepal_width,petal_length,petal_width\n5,3,1,0.2\n6,3,5,2\n"
    for form in ({"content": csv}, {"files": {"file": csv}}):
        assert "Iris-virginica" in server.post("/models/iris/predict-csv", **form).text
    assert server.delete("/datasets/churn").status_code == 204
    assert server.train("afterwards")["live"]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"POST /models/iris/predict HTTP/1.1\r\nHost: local",
        b"POST /models/iris/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n[",
        b"GET /datasets/large/file HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ],
    ids=["silent", "in the head", "in the body", "not reading"],
)
def test_a_client_that_stalls_is_cut_off_and_one_that_waits_is_not(servers, sent):
    server = servers(client_timeout_seconds=1)
    server.train("iris")
    server.upload("large", "a,b\n" + f"1,{'x' * 1_000}\n" * 20_000)
    with socket.create_connection(("127.0.0.1", server.port)) as stalling:
        stalling.sendall(sent)
        own = stalling.getsockname()

        def is_held():
            return any(tuple(x.raddr) == own for x in server.family()[0].net_connections())

        eventually(is_held)
        eventually(lambda: not is_held(), 15)
    if not sent:
        assert server.job(server.start_long_job("long"), wait=3.5)["status"] == "running"


def test_after_a_death_a_short_job_does_not_wait_for_a_long_one(servers):
    server = servers(worker_timeout_seconds=1)
    long, short = server.start_long_job("long"), server.start_long_job("short", epochs=5_000)
    for job_id in (long, short):
        server.wait_for_costs(job_id)
    server.worker().kill()
    assert server.job(short, wait=100)["status"] == "succeeded"
    assert server.train("iris")["live"] and server.job(long)["status"] == "running"


def test_a_job_that_kills_its_worker_takes_no_bystander_along(servers):
    server = servers(worker_timeout_seconds=1)
    killer, bystander = (
        server.start_long_job("killer"),
        server.start_long_job("other", epochs=9_000),
    )
    for attempt in (1, 2, 3):
        victims = (killer, bystander) if attempt < 3 else (killer,)
        eventually(
            lambda n=attempt, own=victims: all(column(server, x, "attempts") == n for x in own)
        )
        server.worker().kill()
    assert server.job(killer, wait=100)["error"]["code"] == "worker_crashed"
    assert server.job(bystander, wait=100)["status"] == "succeeded"


def test_a_worker_taken_for_dead_costs_its_job_no_attempt(servers):
    server, first = servers(embedded_worker=False), servers(command="worker")
    server.wait_for_costs(job_id := server.start_long_job("long"))
    with write_lock(server):
        first.process.send_signal(signal.SIGSTOP)
    servers(command="worker", worker_timeout_seconds=1)
    eventually(lambda: column(server, job_id, "attempts") == 2)
    first.process.send_signal(signal.SIGCONT)
    eventually(lambda: column(server, job_id, "attempts") == 1)


def test_a_frozen_embedded_worker_is_replaced(servers):
    server = servers(worker_timeout_seconds=1)
    (frozen := server.worker()).suspend()
    assert server.train("iris")["live"] and server.worker().pid != frozen.pid


def test_a_worker_that_cannot_start_fails_the_readiness_probe(servers, postgres):
    url = postgres.new_database()
    role = f"weak_{url[-8:]}"
    grants = f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role}"
    subprocess.run([postgres.tools / "psql", "-qc", grants, url], check=True)
    server = servers(start=False, database_url=url.replace("test@", f"{role}@")).launch()
    server.wait_until(lambda: answers(f"{server.url}/healthz"))
    eventually(lambda: server.get("/readyz").json().get("code") == "worker_failed")
    refused(server.get("/readyz"), 503, "worker_failed", "permission denied")


def test_a_slow_run_neither_revives_a_deleted_model_nor_displaces_a_later_one(either, name):
    either.wait_for_costs(deleted := either.start_long_job(name))
    assert either.delete(f"/models/{name}").status_code == 204
    assert either.job(deleted)["status"] == "cancelled"
    older = either.start_long_job(name, epochs=9_000)
    newer = either.train(name)
    result = either.job(older, wait=100)["result"]
    assert not result["live"] and "later request" in result["promotion"]["reason"]
    assert ok(either.get(f"/models/{name}"))["version"] == newer["version"] < result["version"]


def test_a_seeded_mix_of_faults_loses_nothing_and_fails_nothing(servers, remote, request):
    server, chance = servers(worker_timeout_seconds=2, **remote.settings), random.Random(0)
    server.train("iris")
    acknowledged, is_done = {"datasets": [], "jobs": []}, threading.Event()

    def write():
        while not is_done.wait(0.3):
            name = f"t{time.monotonic_ns()}"
            if server.put(f"/datasets/{name}", content=TEN_ROWS).is_success:
                acknowledged["datasets"].append(name)
                job = server.post(
                    f"/models/{name}/train?wait=0", json={"dataset": name, "target": "y"}
                )
                acknowledged["jobs"] += [job.json()["id"]] if job.is_success else []

    def stall(proxy):
        with proxy.stalled():
            time.sleep(chance.uniform(2, 4))

    def throttle():
        remote.storage.on_request = lambda piece: SLOW_DOWN if b"HTTP/1.1" in piece[:300] else None
        time.sleep(2)
        remote.storage.on_request = lambda piece: None

    def kill_the_worker():
        started = server.log.count("The worker is ready")
        server.worker().kill()
        eventually(lambda: server.log.count("The worker is ready") > started)

    def freeze_the_worker():
        (worker := server.worker()).suspend()
        time.sleep(3)
        with suppress(psutil.Error):
            worker.resume()

    def leave_clients_hanging():
        hanging.extend(socket.create_connection(("127.0.0.1", server.port)) for _ in range(50))

    hanging = []
    faults = [remote.database.cut, remote.storage.cut, throttle, kill_the_worker, freeze_the_worker]
    faults += [lambda: stall(remote.database), lambda: stall(remote.storage), leave_clients_hanging]
    with ThreadPoolExecutor(3) as pool, predicting(server) as found:
        writers = [pool.submit(write) for _ in range(3)]
        try:
            for _ in range(max(request.config.getoption("--kills") // len(faults), 1)):
                for fault in chance.sample(faults, len(faults)):
                    fault()
                    time.sleep(1)
        finally:
            is_done.set()
        assert [writer.result() for writer in writers] == [None] * 3
    for each in hanging:
        each.close()
    assert len(acknowledged["jobs"]) > 10
    for job_id in acknowledged["jobs"]:
        assert (job := server.job(job_id, wait=100))["status"] == "succeeded", job["error"]
        assert ok(server.get(f"/models/{job['model']}/versions"))["total"] == 1
        assert server.predict(job["model"], [[8, 2]])["labels"] == [1]
    assert {
        STRANGER.get(f"{server.url}/datasets/{x}/file").text for x in acknowledged["datasets"]
    } == {TEN_ROWS}
    slowest = max(answer.elapsed.total_seconds() for answer in found)
    print(f"{len(acknowledged['jobs'])} jobs; the slowest of {len(found)} answers: {slowest:.2f} s")
