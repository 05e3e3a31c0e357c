import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.server import ROOT, environment, eventually, ok
from tests.support.tables import TEN_ROWS


def refusal_to_start(server):
    assert server.launch().process.wait(60) == 1
    assert "Traceback" not in server.log
    return server.log


def test_a_restart_keeps_the_datasets_the_models_and_the_key(servers):
    server = servers()
    dataset, version = server.upload("ten", TEN_ROWS), server.train("ten", "ten")
    answer, key = server.predict("ten", [[8, 2]], include="scores"), server.data_dir / "api-key"
    first_key, family = key.read_text(), server.family()
    assert server.stop(signal.SIGINT) == 0
    assert not psutil.wait_procs(family, 5)[1] and "Traceback" not in server.log
    server.start()
    assert (ok(server.get("/datasets/ten")), ok(server.get("/models/ten"))) == (dataset, version)
    assert server.predict("ten", [[8, 2]], include="scores") == answer
    assert key.read_text() == first_key


def test_the_worker_runs_only_while_there_is_work_or_a_sign_of_it(servers, setup):
    server = servers(worker_idle_seconds=1, **setup)
    job_id, first = server.start_long_job("long"), server.worker()
    server.wait_for_costs(job_id)
    # A job outlasts the idle time in the worker that began it.
    time.sleep(2.5)
    assert server.worker() == first and server.job(job_id)["status"] == "running"
    ok(server.post(f"/jobs/{job_id}/cancel"))
    eventually(lambda: len(server.family()) == 1)
    assert server.train("iris")["live"] and ok(server.get("/readyz"))
    assert "Starting another" not in server.log

    server.stop()
    server.start()
    assert server.predict("iris", [[5.1, 3.5, 1.4, 0.2]])["labels"]
    assert eventually(lambda: "linclf_drift_status{" in server.get("/metrics").text)
    assert len(server.family()) == 1
    server.upload("ten", TEN_ROWS)
    assert server.worker() != first


def test_a_worker_with_no_idle_time_is_there_from_the_start(servers):
    server = servers(worker_idle_seconds=0)
    server.train("iris")
    server.stop()
    assert len(server.start().family()) == 2 and server.log.count("The worker is ready") == 2


def test_sigterm_finishes_requests_and_hands_back_long_jobs(servers, setup):
    server = servers(**setup)
    job_id = server.start_long_job("long")
    server.wait_for_costs(job_id)

    def slow_body():
        yield TEN_ROWS[:20].encode()
        time.sleep(0.3)
        server.process.terminate()
        time.sleep(1)
        yield TEN_ROWS[20:].encode()

    assert ok(server.put("/datasets/slow", content=slow_body()))["rows"] == 10
    assert server.process.wait(30) == 0
    server.start()
    server.wait_for_costs(job_id)
    assert server.job(job_id)["status"] == "running"
    assert "lost its worker" not in server.log
    ok(server.post(f"/jobs/{job_id}/cancel"))


def test_a_caller_who_waits_for_a_long_job_gets_a_202_at_shutdown(servers):
    server = servers()
    job_id = server.start_long_job("long")
    recipe = {"algorithm": "perceptron", "hyperparameters": {"epochs": 1_000_000}}
    ok(server.post(f"/jobs/{job_id}/cancel"))
    with ThreadPoolExecutor(1) as pool:
        body = {"dataset": "long", "target": "y", **recipe}
        waiting = pool.submit(server.post, "/models/long/train?wait=100", json=body)
        eventually(lambda: ok(server.get("/jobs?status=running"))["total"])
        server.process.terminate()
        assert waiting.result(15).status_code == 202


def test_children_end_with_a_killed_parent(servers):
    server = servers(workers=2)
    server.get("/datasets/example-iris/plots/scatter")
    family = server.family()
    server.process.kill()
    server.process.wait()
    eventually(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 20)


def test_the_api_process_loads_no_training_or_drawing_library(server):
    server.train("light")
    server.predict("light", [[1, 2, 3, 4]])
    server.get("/models/light/plots/cost")
    mapped = " ".join(entry.path for entry in server.family()[0].memory_maps())
    assert "numpy" in mapped
    assert not [name for name in ("llvmlite", "matplotlib", "onnx") if name in mapped]


def test_data_from_a_newer_release_is_refused_untouched(servers):
    server = servers(embedded_worker=False)
    server.stop()
    with closing(sqlite3.connect(server.data_dir / "linclf.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'v9999'")
    before = (server.data_dir / "linclf.db").read_bytes()
    assert "newer release" in refusal_to_start(server)
    assert (server.data_dir / "linclf.db").read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_columns": "many"}, "LINCLF_MAX_COLUMNS"),
        ({"database_url": "mysql://u:hunter2@127.0.0.1/x"}, "postgresql://"),
        ({"database_url": "postgresql://u:hunter2@127.0.0.1:1/x"}, "cannot be opened"),
    ],
)
def test_a_wrong_setting_is_named_at_start(servers, settings, words):
    log = refusal_to_start(servers(start=False, **settings))
    assert words in log and "hunter2" not in log


def test_s3_without_keys_is_refused_at_start(servers, s3):
    settings = {"storage_url": "s3://linclf/x", "AWS_ENDPOINT_URL": s3.endpoint}
    assert "AWS_ACCESS_KEY_ID" in refusal_to_start(servers(start=False, **settings))


def test_a_port_in_use_is_named(servers):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal_to_start(servers(start=False, port=taken.getsockname()[1]))


def test_the_health_check_follows_the_server(servers):
    server = servers(embedded_worker=False)

    def check():
        command, env = [sys.executable, "-m", "service.health"], environment({"port": server.port})
        return subprocess.run(command, env=env, cwd=ROOT, capture_output=True).returncode

    assert check() == 0
    server.stop()
    assert check() == 1
