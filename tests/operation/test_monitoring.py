import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from linclf.client import Client
from tests.core.test_drift import applications
from tests.support.server import eventually, ok, refused


def trained(server, name):
    server.upload(name, applications(3_000).to_csv(index=False))
    server.train(name, name)
    return applications(600, seed=1).drop(columns="y")


def drift(server, name, **options):
    return ok(server.get(f"/models/{name}/drift", params=options))


def test_every_route_adds_to_the_counts_and_a_wrong_unit_is_seen(either, name):
    rows = trained(either, name)
    assert (drift(either, name)["status"], drift(either, name)["rows"]) == ("too_few_rows", 0)
    assert either.get(f"/models/{name}/plots/drift").content.startswith(b"\x89PNG")
    for row in rows[:20].to_dict("records"):
        either.predict(name, [row])
    tensors = [
        {"name": x, "shape": [100], "datatype": "BYTES" if x == "plan" else "FP64"}
        | {"data": rows[x][:100].tolist()}
        for x in rows
    ]
    ok(either.post(f"/v2/models/{name}/infer", json={"inputs": tensors}))
    sound = either.post(f"/models/{name}/predict-csv", content=rows.to_csv(index=False))
    assert json.loads(sound.headers["x-warnings"]) == []
    report = drift(either, name)
    assert (report["status"], report["rows"], report["version"]) == ("ok", 720, 1)

    cents = rows.assign(amount=rows.amount * 100).to_csv(index=False)
    warnings = either.post(f"/models/{name}/predict-csv", content=cents).headers["x-warnings"]
    assert "drifted" in (first := json.loads(warnings)[0]) and "100 times larger" in first
    line = f'linclf_drift_status{{model="{name}",status="drifted"}} 1.0'
    eventually(lambda: line in either.get("/metrics").text, pause=0.3)
    assert ok(either.get(f"/models/{name}/versions"))["items"][0]["drift"] == "drifted"
    either.upload(f"{name}-2", cents)
    with Client(either.url) as client:
        assert client.drift(name)["features"][0]["name"] == "amount"
        assert client.drift(name, dataset=f"{name}-2")["features"][0]["change"] == "unit"
        assert client.drift(name)["rows"] == 1_320
        for options in ({}, {"dataset": f"{name}-2"}, {"feature": "plan"}):
            assert client.plot(name, "drift", **options).startswith(b"\x89PNG")
    either.train(name, name)
    assert (drift(either, name)["rows"], drift(either, name, version=1)["rows"]) == (0, 1_320)
    assert line not in either.get("/metrics").text


def test_counts_are_summed_over_processes_and_survive_a_stop_and_a_crash(servers, setup):
    first, second = servers(workers=2, **setup), servers(embedded_worker=False, **setup)
    rows = trained(first, "loans").to_dict("records")
    for at in range(0, 600, 30):
        for server in (first, second):
            server.http.post(
                "/models/loans/predict",
                json={"rows": rows[at : at + 30]},
                headers={"Connection": "close"},
            )
    second.stop()
    eventually(lambda: drift(first, "loans")["rows"] == 1_200, pause=0.2)
    first.kill()
    assert drift(second.start(), "loans")["rows"] == 1_200


def test_counts_hold_no_rows_expire_and_go_with_the_model(servers):
    server = servers()
    row = trained(server, "loans").iloc[0].to_dict() | {"amount": 31_337.25, "plan": "a-secret"}
    server.predict("loans", [row])
    assert {x["name"]: x["unseen"] for x in drift(server, "loans")["features"]}["plan"] == 1
    with closing(sqlite3.connect(server.data_dir / "linclf.db", isolation_level=None)) as database:

        def hours():
            return database.execute("SELECT count(*) FROM traffic").fetchone()[0]

        assert not any(cell in "".join(database.iterdump()) for cell in ("31337", "a-secret"))
        copy = "INSERT INTO traffic SELECT name, version, max(hour) - ?, rows, counts FROM traffic"
        for age in (48, 24 * 40):
            database.execute(copy, [age])
        assert [drift(server, "loans", hours=x)["rows"] for x in (24, 72, 2_000)] == [1, 2, 3]
        server.stop()
        server.start()
        eventually(lambda: hours() == 2)
        server.predict("loans", [row])
        server.delete("/models/loans")
        server.stop()
        assert hours() == 0


def test_counts_wait_for_a_locked_database_and_answers_do_not(servers):
    server = servers()
    rows, sent = trained(server, "loans")[:10].to_dict("records"), 0
    with closing(sqlite3.connect(server.data_dir / "linclf.db", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        # Long enough for the counts to meet the lock. An answer that waited for it would hang.
        for _ in range(50):
            sent += len(server.predict("loans", rows)["labels"])
            time.sleep(0.1)
    assert drift(server, "loans")["rows"] == sent


@pytest.mark.parametrize("route", ["drift", "plots/drift"])
def test_a_version_of_the_first_release_says_what_to_do(servers, tmp_path, route):
    shutil.copytree(Path(__file__).with_name("stored") / "format-1" / "data", tmp_path / "data")
    server = servers()
    refused(server.get(f"/models/churn/{route}"), 422, "no_reference", "0.1.0", "Train it again")
    server.train("churn", "churn", "churn")
    assert server.get(f"/models/churn/{route}").is_success
