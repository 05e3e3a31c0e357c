from concurrent.futures import ThreadPoolExecutor

from tests.support.server import eventually, ok, refused

IRIS = {"dataset": "example-iris", "target": "species"}


def test_a_long_job_shows_its_costs_and_stops_when_cancelled(either, name):
    job_id = either.start_long_job(name)
    first = either.wait_for_costs(job_id)
    job = eventually(lambda: len((job := either.job(job_id))["costs"]) > len(first) and job)
    assert job["status"] == "running" and 0 < job["progress"] < 1
    assert job["costs"][: len(first)] == first
    later = ok(either.get(f"/jobs/{job_id}", params={"costs_from": len(first)}))["costs"]
    assert later[0] == job["costs"][len(first)]
    # A small job does not wait behind it.
    either.train(f"{name}2")

    assert ok(either.post(f"/jobs/{job_id}/cancel"))["status"] == "cancelled"
    eventually(lambda: f"{job_id} The train job was stopped" in either.log)
    refused(either.get(f"/models/{name}"), 404, "model_not_found")


def test_a_job_that_is_still_going_is_a_202(either, name):
    response = either.post(f"/models/{name}/train?wait=0", json=IRIS)
    assert response.status_code == 202
    job = ok(either.get(response.headers["location"], params={"wait": 60}))
    assert (job["status"], job["progress"], job["result"]["version"]) == ("succeeded", 1, 1)
    assert ok(either.post(f"/jobs/{job['id']}/cancel"))["status"] == "succeeded"
    listed = ok(either.get("/jobs", params={"model": name, "status": "succeeded"}))
    assert [item["id"] for item in listed["items"]] == [job["id"]]
    refused(either.get("/jobs/none"), 404, "job_not_found")


def test_a_job_keeps_the_dataset_that_it_was_given(either, name):
    job_id = either.start_long_job(name, dataset=name, epochs=3_000)
    assert either.delete(f"/datasets/{name}").status_code == 204
    assert either.job(job_id, wait=100)["status"] == "succeeded"


def test_retries_with_one_key_make_one_job(either, name):
    def send(body=IRIS):
        headers = {"Idempotency-Key": name}
        return either.post(f"/models/{name}/train", json=body, headers=headers)

    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: ok(send()), range(6)))
    assert {(job["id"], job["result"]["version"]) for job in jobs} == {(jobs[0]["id"], 1)}
    refused(send(IRIS | {"algorithm": "perceptron"}), 422, "idempotency_key_reused")


def test_simultaneous_trainings_get_distinct_versions(either, name):
    with ThreadPoolExecutor(8) as pool:
        versions = pool.map(lambda _: either.train(name)["version"], range(8))
    assert sorted(versions) == list(range(1, 9))


def test_simultaneous_updates_lose_no_rows(either, name):
    either.train(name)
    body = {"rows": [[5.1, 3.5, 1.4, 0.2, "Iris-setosa"]] * 3}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: ok(either.post(f"/models/{name}/update", json=body)), range(8)))
    live = ok(either.get(f"/models/{name}"))
    assert (live["version"], live["rows_learned"]) == (9, 150 + 8 * 3)
