import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.backing import S3, Postgres  # noqa: E402
from tests.support.server import Server  # noqa: E402

pytest_plugins = ["tests.support.browser"]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")
    parser.addoption("--kills", type=int, default=8, help="random kills in each crash test")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\n--no-skips: every test must run here")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server at its defaults. Tests that share it use names of their own."""
    with Server(tmp_path_factory.mktemp("shared") / "data") as running:
        yield running


@pytest.fixture
def name(request):
    return "".join(char if char.isalnum() else "-" for char in request.node.name)[-60:].strip("-")


@pytest.fixture
def servers(tmp_path):
    """Makes servers, and ends them after the test."""
    made = []

    def make(folder="data", start=True, **settings):
        made.append(Server(tmp_path / folder, **settings))
        return made[-1].start() if start else made[-1]

    yield make
    for process in made:
        if hasattr(process, "process"):
            process.stop()


@pytest.fixture(scope="session")
def postgres():
    # Outside pytest's own folder, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        yield (running := Postgres(Path(folder)).start())
        running.stop()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    yield (running := S3(tmp_path_factory.mktemp("s3")).start())
    running.kill()


@pytest.fixture(scope="session")
def new_setup(request):
    """Makes the settings for a fresh, empty set-up of either kind."""

    def make(kind):
        if kind == "sqlite":
            return {}
        database = request.getfixturevalue("postgres").new_database()
        return {"database_url": database} | request.getfixturevalue("s3").new_storage()

    return make


@pytest.fixture(params=["sqlite", "postgres-s3"])
def setup(request, new_setup):
    return new_setup(request.param)


@pytest.fixture(scope="session", params=["sqlite", "postgres-s3"])
def either(request, new_setup, tmp_path_factory):
    """A shared server on each set-up."""
    if request.param == "sqlite":
        yield request.getfixturevalue("server")
        return
    with Server(tmp_path_factory.mktemp("either") / "data", **new_setup(request.param)) as running:
        yield running
