import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import Server, eventually, ok
from tests.support.tables import customers

ROW = {"age": 31337, "spend": 1, "plan": "private-plan", "city": "Lyon"}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    settings = {
        "log_format": "json",
        "log_level": "debug",
        "api_key": "main-secret",
        "root_path": "/ml",
        "cors_origins": "https://app.example.org",
    }
    with Server(tmp_path_factory.mktemp("watched") / "data", **settings) as running:
        running.upload("churn", customers())
        running.train("churn", "churn")
        yield running


def samples(server):
    families = text_string_to_metric_families(server.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_count_with_bounded_labels(watched):
    before = samples(watched)
    watched.predict("churn", [ROW] * 3)
    watched.post("/models/churn/predict-csv", content=customers(20))
    for at in range(3):
        watched.get(f"/nowhere/junk{at}")
        watched.post(f"/models/junk{at}/predict", json={"rows": [ROW]})
        watched.get(f"/datasets/junk{at}")
    after = samples(watched)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grown["linclf_predicted_rows_total", "churn"] == 23
    assert grown["linclf_unseen_categories_total", "churn"] == 3
    assert grown["linclf_requests_total", "POST", "/models/{name}/predict", "404"] == 3
    assert grown["linclf_requests_total", "GET", "/datasets/{name}", "404"] == 3
    assert grown["linclf_request_duration_seconds_count", "POST", "/models/{name}/predict"] == 4
    assert after["linclf_jobs", "train", "succeeded"] >= 1
    assert "junk" not in str(after)


def test_logs_are_json_with_a_request_id_and_no_values_or_keys(watched):
    watched.predict("churn", [ROW])
    watched.post("/models/churn/update", json={"rows": [ROW | {"churn": "private-label"}]})
    bad, headers = {"rows": [ROW | {"age": "private-age"}]}, {"X-Request-ID": "trace-7"}
    assert (
        watched.post("/models/churn/predict", json=bad, headers=headers).headers["x-request-id"]
        == "trace-7"
    )
    eventually(lambda: "trace-7" in watched.log)
    (entry,) = (
        e for e in map(json.loads, watched.log.splitlines()) if e["request_id"] == "trace-7"
    )
    assert (entry["path"], entry["status"]) == ("/models/churn/predict", 422)
    assert not [word for word in ("private", "31337", "secret", "Köln") if word in watched.log]


@pytest.mark.parametrize("prefix", ["/ml", ""], ids=["passed on", "stripped"])
def test_everything_works_behind_a_prefix(watched, prefix):
    recipe = {"dataset": "churn", "target": "churn"}
    location = watched.post(f"{prefix}/models/other/train?wait=0", json=recipe).headers["location"]
    assert location.startswith("/ml/jobs/") and watched.get(location).is_success
    assert ok(watched.post(f"{prefix}/models/churn/predict", json={"rows": [ROW]}))["labels"]
    assert ok(watched.get(f"{prefix}/openapi.json"))["servers"] == [{"url": "/ml"}]
    assert "/ml/openapi.json" in watched.get(f"{prefix}/docs").text
    assert watched.get(f"{prefix}/static-offline-docs/swagger-ui.css").is_success
    assert watched.get(f"{prefix}/v2/models/none").json().keys() == {"error"}


def test_cors_is_off_unless_set(server, watched):
    def allowed(target, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        response = target.http.options("/models/churn/predict", headers=headers)
        return response.headers.get("access-control-allow-origin")

    assert allowed(watched, "https://app.example.org") == "https://app.example.org"
    assert allowed(watched, "https://example.org") is None
    assert allowed(server, "https://app.example.org") is None
