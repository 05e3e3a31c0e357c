"""What users stored must open in every later release. The files in `stored/` are never edited."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import linclf
from service.storage.tables import metadata
from tests.support.server import ROOT, cut_to, environment, ok
from tests.support.tables import TEN_ROWS, customers

each_format = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)


@each_format
def test_a_stored_data_folder_opens_whole(servers, tmp_path, stored):
    shutil.copytree(stored / "data", tmp_path / "data")
    server, expected = servers(), json.loads((stored / "expected.json").read_text())
    for path, document in expected["documents"].items():
        found = ok(server.get(path))
        assert cut_to(document, found) == document
    answer = server.predict("churn", expected["rows"], include="scores")
    assert answer["labels"] == expected["labels"]
    assert answer["scores"] == pytest.approx(expected["scores"], rel=1e-12)
    assert server.get("/models/churn/plots/decision-regions").is_success
    assert (
        ok(server.post("/models/churn/update", json={"dataset": "churn"}))["result"]["version"] == 3
    )
    ok(server.post("/models/copy/import", content=(stored / "churn.npz").read_bytes()))
    assert server.predict("copy", expected["rows"])["labels"] == expected["labels"]


@each_format
def test_a_stored_export_opens(stored):
    expected = json.loads((stored / "expected.json").read_text())
    scores = linclf.load(stored / "churn.npz").decision_function(pd.DataFrame(expected["rows"]))
    assert scores == pytest.approx(expected["scores"], rel=1e-12)


def test_the_migrations_give_the_tables_that_the_code_uses(server):
    engine = sa.create_engine(f"sqlite:///{server.data_dir}/linclf.db")
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_a_backup_taken_under_load_restores(servers, tmp_path):
    server, is_done = servers(), threading.Event()
    server.upload("churn", customers())
    version = server.train("churn", "churn")

    def keep_busy():
        while not is_done.is_set():
            server.upload("busy", TEN_ROWS)
            server.train("busy", "busy")
            server.delete("/datasets/busy")

    def back_up():
        command = [sys.executable, "-m", "service", "backup", tmp_path / "backup"]
        env = environment({"data_dir": server.data_dir})
        return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)

    (load := threading.Thread(target=keep_busy)).start()
    try:
        assert back_up().returncode == 0
    finally:
        is_done.set()
        load.join()
    assert "not empty" in back_up().stderr
    key = (server.data_dir / "api-key").read_text()
    server.stop()
    shutil.rmtree(server.data_dir)

    restored = servers("backup")
    assert ok(restored.get("/models/churn")) == version
    assert restored.train("churn", "churn")["weights"] == version["weights"]
    for item in ok(restored.get("/models/busy/versions"))["items"]:
        assert restored.predict("busy", [[8, 2]], version=item["version"])["labels"] == [1]
    assert (restored.data_dir / "api-key").read_text() == key


def test_a_postgresql_dump_and_a_copy_of_the_files_restore(servers, postgres, tmp_path):
    source, target = postgres.new_database(), postgres.new_database()
    server = servers(database_url=source)
    version = server.train("iris")
    dump = tmp_path / "linclf.dump"
    tools = postgres.tools
    subprocess.run(
        [tools / "pg_dump", "-Fc", "--exclude-schema=dbos", "-f", dump, source], check=True
    )
    shutil.copytree(server.data_dir / "files", tmp_path / "restored" / "files")
    server.stop()

    subprocess.run([tools / "pg_restore", "--no-owner", "-d", target, dump], check=True)
    restored = servers("restored", database_url=target)
    assert ok(restored.get("/models/iris")) == version
    assert restored.predict("iris", [[5.1, 3.5, 1.4, 0.2]])["labels"] == ["Iris-setosa"]
    assert restored.train("iris")["version"] == 2
