import os
import shutil
import sqlite3
import subprocess
import sys
import threading

import psycopg
import pytest
import yaml

from service.settings import Settings, StartError
from service.storage.database import Database
from tests.operation.test_lifecycle import refusal_to_start
from tests.support.server import ROOT, environment, free_port, ok
from tests.support.tables import TEN_ROWS


def test_kubernetes_link_to_a_service_named_linclf_is_no_port(monkeypatch):
    monkeypatch.setenv("LINCLF_PORT", "tcp://10.0.0.1:80")
    assert Settings().port == 8000


def test_the_manifest_sets_only_settings_that_exist():
    workload, service = yaml.safe_load_all((ROOT / "docs/kubernetes.yaml").read_text())
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    assert {x["name"].removeprefix("LINCLF_").lower() for x in container["env"]} <= {
        *Settings.model_fields
    }
    assert service["spec"]["selector"] == workload["spec"]["template"]["metadata"]["labels"]
    assert service["spec"]["ports"][0]["targetPort"] == Settings.model_fields["port"].default


def test_any_url_that_libpq_reads_works_on_any_encoding(servers, postgres, s3):
    name = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0").rpartition(
        "/"
    )[2]
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{postgres.port}"
    url = f"postgresql://test:p@ss/w#rd@{hosts}/{name}?connect_timeout=17"
    storage = s3.new_storage()
    storage["AWS_ENDPOINT_URL_S3"] = storage.pop("AWS_ENDPOINT_URL")
    server = servers(database_url=url, **storage)
    server.upload("größe", TEN_ROWS)
    assert server.train("模型", "größe")["dataset"] == "größe"
    with Database(Settings(database_url=url)).engine.connect() as connection:
        info = connection.connection.dbapi_connection.info
        assert (info.get_parameters()["connect_timeout"], info.password) == ("17", "p@ss/w#rd")


def test_beside_another_alembic_app_it_names_the_way_out_and_that_works(servers, postgres):
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT '27c6a30d7c24' AS version_num")
        connection.execute("CREATE SCHEMA linclf")
    assert "search_path" in refusal_to_start(servers(start=False, database_url=url))
    assert servers(database_url=f"{url}?options=-csearch_path%3Dlinclf").train("iris")["live"]


def test_a_wrong_s3_secret_and_a_clashing_root_path_get_one_line(servers, s3):
    wrong = s3.new_storage() | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    assert "AWS_SECRET_ACCESS_KEY" in refusal_to_start(servers(start=False, **wrong))
    assert "own routes" in refusal_to_start(servers("other", start=False, root_path="/models"))


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StartError, match=r"needs 3\.35"):
        Database(Settings())


@pytest.mark.parametrize("damage", ["*.nbi", "*.nbc", "unwritable"])
def test_the_kernels_cache_can_only_make_things_quicker(tmp_path, damage):
    def load(**more):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | more
        subprocess.run(
            [sys.executable, "-c", "import linclf.learning.two_loop"], env=env, check=True
        )

    if damage == "unwritable":
        # Root may write anywhere, so numba is given one place to try, and that under a file.
        load(NUMBA_CACHE_DIR="/dev/null/x", NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator")
        assert not list(tmp_path.iterdir())
        return
    load()
    for path in (emptied := list(tmp_path.rglob(damage))):
        path.write_bytes(b"")
    load()
    assert emptied and all(path.stat().st_size for path in emptied)


def run_linclf(settings, *arguments):
    command = [sys.executable, "-m", "service", *arguments]
    return subprocess.run(
        command, env=environment(settings), cwd=ROOT, capture_output=True, text=True
    )


def test_a_backup_is_whole_while_files_are_deleted_and_restores(
    servers, setup, new_setup, tmp_path
):
    server, is_done = servers(**setup), threading.Event()
    version = server.train("iris", folds=3)

    def keep_deleting():
        while not is_done.is_set():
            server.upload("busy", TEN_ROWS + f"{os.urandom(1)[0]},1,1\n")
            server.train("busy", "busy")
            server.delete("/models/busy")

    (load := threading.Thread(target=keep_deleting)).start()
    try:
        done = run_linclf(setup | {"data_dir": server.data_dir}, "backup", tmp_path / "backup")
    finally:
        is_done.set()
        load.join()
    assert done.returncode == 0, done.stderr
    server.stop()
    shutil.rmtree(server.data_dir)
    target = new_setup("postgres-s3")
    for expected in ("", "not empty"):
        done = run_linclf(target | {"data_dir": tmp_path / "new"}, "restore", tmp_path / "backup")
        assert done.returncode == bool(expected) and expected in done.stderr, done.stderr
    for restored in (servers("backup"), servers("new", **target)):
        assert ok(restored.get("/models/iris")) == version
        (job,) = ok(restored.get("/jobs?model=iris"))["items"]
        assert restored.get(f"/jobs/{job['id']}/predictions").is_success
        assert restored.get("/datasets/busy/file").text.startswith(TEN_ROWS)
        assert restored.train("iris")["version"] == 2
