import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import STRANGER, Server, eventually, ok
from tests.support.tables import TEN_ROWS

FLOWER = {"rows": [[5.1, 3.5, 1.4, 0.2]]}


@pytest.fixture(scope="module", params=["s3", "shared-folder"])
def cluster(request, postgres, tmp_path_factory):
    """Three replicas and two workers, started together on an empty database."""
    settings = {"database_url": postgres.new_database(), "worker_timeout_seconds": 2}
    root, is_s3 = tmp_path_factory.mktemp("cluster"), request.param == "s3"
    if is_s3:
        settings |= request.getfixturevalue("s3").new_storage()
    members = [
        Server(root / f"data{at * is_s3}", command, embedded_worker=False, **settings)
        for at, command in enumerate(["serve"] * 3 + ["worker"] * 2)
    ]
    try:
        with ThreadPoolExecutor(5) as pool:
            yield list(pool.map(Server.start, members))
    finally:
        for member in members:
            member.kill()


def test_replicas_that_start_together_agree_on_the_key(cluster):
    (key,) = {(replica.data_dir / "api-key").read_text().strip() for replica in cluster[:3]}
    headers = {"Authorization": f"Bearer {key}", "Host": "example.org"}
    assert all(replica.get("/models", headers=headers).is_success for replica in cluster[:3])
    assert not [member.log for member in cluster if " error " in member.log]


def test_train_on_a_poll_on_b_predict_on_c(cluster):
    a, b, c, *_ = cluster
    c.upload("ten", TEN_ROWS)
    job = ok(a.post("/models/abc/train?wait=0", json={"dataset": "ten", "target": "y"}))
    assert b.job(job["id"], wait=60)["status"] == "succeeded"
    assert c.predict("abc", [[1, 2], [8, 2]])["labels"] == [0, 1]


def test_a_change_shows_at_once_where_it_was_made_and_elsewhere_within_a_second(cluster):
    a, b, c, *_ = cluster
    with ThreadPoolExecutor(6) as pool:
        versions = pool.map(lambda replica: replica.train("seen")["version"], [a, b, c] * 2)
    assert sorted(versions) == [1, 2, 3, 4, 5, 6]

    def served(replica):
        return replica.post("/models/seen/predict", json=FLOWER).json().get("version")

    def shows_everywhere(change, version):
        assert served(b) and served(c)
        change()
        assert served(a) == version
        time.sleep(1)
        assert (served(b), served(c)) == (version, version)

    shows_everywhere(lambda: a.put("/models/seen/live", json={"version": 2}), 2)
    shows_everywhere(lambda: (a.delete("/models/seen"), a.train("seen")), 7)
    shows_everywhere(lambda: a.delete("/models/seen"), None)


def test_a_dead_workers_job_moves_to_a_live_one(cluster):
    replica, workers = cluster[0], cluster[3:]
    job_id = replica.start_long_job("moved", epochs=12_000)
    replica.wait_for_costs(job_id)
    idle, busy = sorted(workers, key=lambda worker: job_id in worker.log)
    busy.kill()
    assert replica.job(job_id, wait=100)["result"]["version"] == 1
    assert "lost its worker" in idle.log


def test_several_api_processes_on_sqlite_share_models_and_sum_their_metrics(servers):
    server = servers(workers=2)
    server.train("iris")

    def predict(_):
        response = STRANGER.post(f"{server.url}/models/iris/predict", json=FLOWER)
        assert ok(response)["labels"] == ["Iris-setosa"]
        return response.headers["x-request-id"].partition("-")[0]

    processes = []
    with ThreadPoolExecutor(8) as pool:
        eventually(lambda: processes.extend(pool.map(predict, range(40))) or len({*processes}) == 2)
    counted = f'linclf_predicted_rows_total{{model="iris"}} {len(processes)}.0'
    assert all(counted in STRANGER.get(f"{server.url}/metrics").text for _ in range(5))
