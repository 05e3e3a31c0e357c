import asyncio
import gzip
import io
import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.budget import HELPER_BYTES, Budget
from service.settings import Settings
from tests.support.server import Server, eventually, ok, refused
from tests.support.tables import customers

IRIS = {"dataset": "example-iris", "target": "species"}
LIMITS = {
    "max_upload_bytes": 400_000,
    "max_json_bytes": 10_000,
    "max_columns": 20,
    "max_classes": 4,
    "max_matrix_bytes": 700_000,
    "max_model_bytes": 50_000,
    "max_grid_size": 3,
    "max_job_seconds": 1,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small") / "data", **LIMITS) as running:
        running.train("iris")
        yield running


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("PUT", "/datasets/x", "upload_too_large"),
        ("POST", "/models/iris/predict-csv", "upload_too_large"),
        ("POST", "/models/iris/import", "model_too_large"),
        ("POST", "/models/iris/predict", "body_too_large"),
        ("POST", "/models/iris/train", "body_too_large"),
    ],
)
def test_a_large_body_is_refused_while_it_arrives(small, method, path, code):
    refused(small.http.request(method, path, content=b"1,2\n" * 120_000), 413, code, "limit")
    chunk = b"10000\r\n" + b"1,2\n" * 0x4000 + b"\r\n"
    # Neither request is ever finished, so the answer cannot have waited for its end.
    for rest in (
        b"Content-Length: 9999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + 7 * chunk,
    ):
        with socket.create_connection(("127.0.0.1", small.port), timeout=20) as connection:
            connection.sendall(f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n".encode() + rest)
            assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_packed_input_is_measured_unpacked(small):
    bomb = gzip.compress(b"1,2\n" * 5_000_000)
    refused(small.post("/datasets", files={"file": ("x", bomb)}), 413, "upload_too_large", "unpack")
    packed = {"content": gzip.compress(b" " * 99_999), "headers": {"Content-Encoding": "gzip"}}
    refused(small.post("/models/iris/predict", **packed), 413, "body_too_large")
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as model:
        model.writestr("weights.npy", bytes(5_000_000))
    refused(small.post("/models/x/import", content=archive.getvalue()), 413, "model_too_large")


@pytest.mark.parametrize("depth", [40, 4_000])
@pytest.mark.parametrize("route", ["predict", "update"])
def test_deep_json_is_refused(small, route, depth):
    response = small.post(
        f"/models/iris/{route}", content=f'{{"rows": {"[" * depth}{"]" * depth}}}'
    )
    refused(response, 422, "json_too_deep" if depth == 40 else "invalid_json")


def test_the_shape_of_a_job_is_limited(small):
    refused(small.put("/datasets/x", content="1," * 20 + "1\n"), 422, "too_many_columns", "20")
    small.upload("five", "x,y\n" + "".join(f"{at % 7},{'abcde'[at % 5]}\n" for at in range(50)))
    train = "/models/x/train"
    refused(small.post(train, json={"dataset": "five", "target": "y"}), 422, "too_many_classes")
    small.upload("tall", "1,2,3,a\n2,1,4,b\n" * 20_000)
    refused(small.post(train, json={"dataset": "tall", "target": 3}), 422, "matrix_too_large")
    grid = {"grid": {"l2": [1, 2], "seed": [1, 2]}}
    refused(small.post("/models/x/tune", json=IRIS | grid), 422, "grid_too_large", "3")


def test_a_job_past_its_time_fails_and_keeps_its_costs(small):
    job = small.job(small.start_long_job("slow"), wait=60)
    assert job["error"]["code"] == "job_timeout" and job["costs"]


def test_a_full_queue_is_a_429_until_a_worker_comes(servers):
    server = servers(embedded_worker=False, max_queue_depth=2)
    answers = [server.post("/models/iris/train?wait=0", json=IRIS) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [202, 202, 429]
    assert refused(answers[2], 429, "queue_full") and int(answers[2].headers["retry-after"]) > 0
    assert "linclf_queue_depth 2.0" in server.get("/metrics").text
    servers(command="worker")
    eventually(lambda: ok(server.get("/jobs?status=succeeded"))["total"] == 2)
    assert server.train("iris")["version"] == 3


MANY_KEYS = dict.fromkeys(map("k{}".format, range(200_000)))


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/models/many/train", IRIS | {"exclude": [None] * 2_000_000}),
        ("/models/many/train", IRIS | {"hyperparameters": {"class_weight": MANY_KEYS}}),
        ("/models/many/tune", IRIS | {"grid": {"l2": [[]] * 2_000_000}}),
        ("/v2/models/many/infer", {"inputs": [[5.1]] * 1_000_000}),
        ("/v2/models/many/infer", {"inputs": [MANY_KEYS], **MANY_KEYS}),
    ],
)
def test_of_a_million_wrong_items_only_the_first_is_looked_at(server, path, body):
    server.train("many")
    response = server.post(path, json=body)
    assert response.status_code == 422
    assert "[1]" not in response.text and "k1" not in response.text


def test_a_table_larger_than_the_budget_is_read_with_progress_and_learned_whole(servers, setup):
    server, head = servers(memory_bytes=420 << 20, **setup), customers(3_000)
    content, shown = head + head.partition("\n")[2] * 799, set()
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(server.upload, "large", content)
        while not upload.done():
            shown.add(ok(server.get("/datasets/large/progress"))["progress"])
            time.sleep(0.05)
    dataset = upload.result()
    assert dataset["sampled_rows"] < dataset["rows"] == 2_400_000
    assert all(0 < share <= 1 for share in shown - {None})
    job = ok(
        server.post("/models/large/train?wait=0", json={"dataset": "large", "target": "churn"})
    )
    server.delete("/datasets/large")
    assert server.job(job["id"], wait=110)["result"]["rows_learned"] == 2_400_000


def test_the_process_that_draws_gives_its_memory_up_for_an_upload(servers):
    server, head = servers(memory_bytes=500 << 20), customers(3_000)
    server.train("iris")

    def draws():
        return server.get("/models/iris/plots/cost").content.startswith(b"\x89PNG")

    def helpers():
        return {each.pid for each in server.family() if "popen_loky" in " ".join(each.cmdline())}

    assert draws() and (first := helpers())
    server.upload("small", customers(50))
    assert draws() and helpers() == first
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(server.upload, "large", head + head.partition("\n")[2] * 99)
        while not upload.done():
            assert draws()
    assert upload.result()["rows"] == 300_000
    assert draws() and helpers().isdisjoint(first)


def test_with_two_gigabytes_the_largest_task_leaves_room_to_draw():
    budget = Budget(Settings(memory_bytes=2 << 30), "api")

    async def reserve_both():
        async with asyncio.timeout(5), budget.reserved(1e12), budget.reserved(HELPER_BYTES):
            return budget.was_short_since(0)

    assert not asyncio.run(reserve_both())
