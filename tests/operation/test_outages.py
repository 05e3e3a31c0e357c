import resource
import signal
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.backing import Postgres
from tests.support.server import answers, eventually, ok, refused
from tests.support.tables import TEN_ROWS, customers

FLOWER = {"rows": [[5.1, 3.5, 1.4, 0.2]]}
IRIS = {"dataset": "example-iris", "target": "species"}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_is_a_507_and_the_service_recovers(servers):
    """The kernel's file size limit refuses writes as a full disk does, and needs no mount."""
    server, large = servers(), customers(1_000) + customers(1_000).split("\n", 1)[1] * 200
    server.train("iris")
    server.upload("wide", "y," + ",".join(f"c{at}" for at in range(2_000)) + "\n" + WIDE_ROWS)
    files = sorted((server.data_dir / "files").iterdir())

    def limit_files_to(size):
        for process in server.family():
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files_to(1_500_000)
    for form in ({"content": large}, {"files": {"file": large}}):
        refused(server.put("/datasets/large", **form), 507, "storage_full", "disk is full")
    recipe = {"dataset": "wide", "target": "y"}
    refused(server.post("/models/iris/train", json=recipe), 507, "storage_full")
    assert ok(server.post("/models/iris/predict", json=FLOWER))["version"] == 1
    assert sorted((server.data_dir / "files").iterdir()) == files

    limit_files_to(resource.RLIM_INFINITY)
    server.upload("large", large)
    assert server.train("iris", **recipe)["version"] == 2


WIDE_ROWS = "".join(
    f"{row % 2}," + ",".join(str(row * at % 7) for at in range(1, 2_001)) + "\n"
    for row in range(120)
)


def test_an_unreachable_database_is_a_503_and_the_service_recovers(servers):
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder)).start()
        try:
            server = servers(database_url=postgres.new_database(), worker_timeout_seconds=1)
            server.train("iris")
            job_id = server.start_long_job("long", epochs=6_000)
            server.wait_for_costs(job_id)
            postgres.stop()
            for response in (
                server.get("/readyz"),
                server.put("/datasets/ten", content=TEN_ROWS),
                server.post("/models/iris/train", json=IRIS),
            ):
                refused(response, 503, "database_unavailable")
                assert response.headers["retry-after"]
            assert server.get("/healthz").is_success and server.get("/metrics").is_success
            postgres.start()
            eventually(lambda: answers(f"{server.url}/readyz"))
            assert server.train("iris")["version"] == 2
            assert server.job(job_id, wait=100)["status"] == "succeeded"
            server.stop()
        finally:
            postgres.stop()


def test_unreachable_storage_is_a_503_and_the_service_recovers(servers, s3):
    server = servers(**s3.new_storage())
    server.train("iris")
    s3.process.send_signal(signal.SIGSTOP)
    try:
        refused(server.get("/readyz"), 503, "not_ready")
    finally:
        s3.process.send_signal(signal.SIGCONT)
    assert server.train("iris")["version"] == 2

    settings = s3.new_storage() | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    server.stop()
    cut_off = servers(start=False, embedded_worker=False, **settings).launch()
    cut_off.wait_until(lambda: answers(f"{cut_off.url}/healthz"))
    refused(cut_off.put("/datasets/ten", content=TEN_ROWS), 503, "storage_unavailable")
    refused(cut_off.post("/models/iris/predict", json=FLOWER), 503, "storage_unavailable")


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"PK")])
def test_a_damaged_file_breaks_only_its_version(server, name, damage):
    server.train(name)
    server.train(name)
    with closing(sqlite3.connect(server.data_dir / "linclf.db")) as database:
        query = "SELECT file FROM versions WHERE name = ? ORDER BY version DESC"
        damage(server.data_dir / "files" / database.execute(query, [name]).fetchone()[0])
    refused(server.post(f"/models/{name}/predict", json=FLOWER), 503, "model_damaged", "version 2")
    first, second = sorted(
        v["version"] for v in ok(server.get(f"/models/{name}/versions"))["items"]
    )
    ok(server.put(f"/models/{name}/live", json={"version": first}))
    assert ok(server.post(f"/models/{name}/predict", json=FLOWER))["version"] == first
    refused(server.put(f"/models/{name}/live", json={"version": second}), 503, "model_damaged")
    assert server.delete(f"/models/{name}").status_code == 204
