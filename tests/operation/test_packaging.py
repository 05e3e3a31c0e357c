"""The wheel, the image and the compose file. The first two install from the package index."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.backing import program
from tests.support.server import ROOT, answers, ok
from tests.support.tables import customers

pytestmark = pytest.mark.timeout(1500)


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


def do_the_main_job(server):
    server.start()
    server.upload("churn", customers().replace("yes", "好瓜"))
    server.train("churn", "churn", algorithm="perceptron")
    assert ok(server.get("/models/churn/cost-history"))["costs"]
    answer = server.predict("churn", [[19, 2000, "basic", "Lyon"]], include="scores")
    assert answer["labels"] == ["好瓜"]
    assert "NotoSans" in server.get("/models/churn/plots/confusion?format=svg").text
    for path in ("/", "/static/main.js", "/docs", "/models/churn/export?format=onnx"):
        assert server.get(path).is_success, path
    server.stop()
    server.start()
    assert server.predict("churn", [[19, 2000, "basic", "Lyon"]], include="scores") == answer


def test_installed_from_a_wheel_it_does_the_main_job(servers, tmp_path):
    uv, home = Path(sys.executable).with_name("uv"), tmp_path / "venv"
    run(uv, "build", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
    run(uv, "venv", "--python", sys.executable, home)
    run(uv, "pip", "install", "-p", home, "-c", ROOT / "constraints.txt", *tmp_path.glob("*.whl"))
    # A user's own folder of this name must not be taken for the package.
    (tmp_path / "service").mkdir()
    (tmp_path / "service" / "__init__.py").write_text("raise SystemExit(9)")
    do_the_main_job(servers(start=False, program=[home / "bin" / "linclf"]))


@pytest.fixture
def buildah(tmp_path):
    """It needs no engine and pulls nothing: the base is a Debian made on the spot."""
    if os.geteuid() != 0:
        pytest.skip("building the image without an engine needs root")
    if not (python := ROOT / ".tools/python").exists():
        pytest.skip("needs a Python for the base in .tools/python; .ci/run installs it")
    storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "run", "--storage-driver=vfs"]
    command, base = [program("buildah"), *storage], tmp_path / "base"
    packages = "--include=ca-certificates"
    run(program("debootstrap", "/usr/sbin"), "--variant=minbase", packages, "bookworm", base)
    container = run(*command, "from", "scratch")
    run(*command, "add", container, base, "/")
    run(*command, "add", container, python, "/usr/local")
    run(*command, "config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", container)
    run(*command, "commit", "--rm", container, "localhost/base")
    yield command
    run("rm", "-rf", tmp_path / "images", base)


def test_the_image_does_the_main_job_as_any_user_with_no_writable_root(servers, buildah, tmp_path):
    certificates = ["-v", "/etc/ssl/certs:/etc/ssl/certs:ro"]
    base = ["--pull-never", "--build-arg", "BASE=localhost/base", "--isolation=chroot"]
    run(*buildah, "build", *base, *certificates, "--format=docker", "-t", "linclf", ROOT)
    config = json.loads(run(*buildah, "inspect", "--type=image", "linclf"))["Docker"]["config"]
    assert config["User"] == "10001:10001" and list(config["Volumes"]) == ["/data"]
    assert {"LINCLF_HOST=0.0.0.0", "LINCLF_DATA_DIR=/data/linclf"} <= set(config["Env"])

    container = run(*buildah, "from", "--pull-never", "linclf")
    root = Path(run(*buildah, "mount", container))
    (volume := tmp_path / "volume").mkdir()
    volume.chmod((root / "data").stat().st_mode)
    # With these closed, a user other than root can write nowhere but in the volume.
    for folder in ("tmp", "var/tmp", "run/lock"):
        (root / folder).chmod(0o555)
    server = servers(start=False, api_key="for-another-user")
    inside = [*buildah, "run", "--isolation=chroot", "--user=4242:4242", "-v", f"{volume}:/mnt"]
    # buildah covers a declared volume with a folder of its own, so this one goes elsewhere.
    inside += ["-e", "LINCLF_DATA_DIR=/mnt/linclf", "-e", "LINCLF_API_KEY=for-another-user"]
    inside += ["-e", "LINCLF_HOST=127.0.0.1", "-e", f"LINCLF_PORT={server.port}", container]
    server.command = [*map(str, inside), *config["Entrypoint"], *config["Cmd"]]
    do_the_main_job(server)
    assert answers(f"{server.url}/readyz")
    run(*inside, *config["Healthcheck"]["Test"][1:])
    assert (volume / "linclf" / "linclf.db").stat().st_uid == 4242

    # The docs' image with a model in it, which any user must be able to read.
    (context := tmp_path / "baked").mkdir()
    page = (ROOT / "docs" / "command-line.md").read_text()
    (context / "Dockerfile").write_text(re.search(r"```dockerfile\n(.*?)```", page, re.S)[1])
    (context / "churn.npz").write_bytes(server.get("/models/churn/export").content)
    (context / "churn.npz").chmod(0o600)
    server.stop()
    run("rm", "-rf", volume / "linclf")
    run(*buildah, "build", "--pull-never", "--isolation=chroot", "-t", "baked", context)
    inside[-1] = run(*buildah, "from", "--pull-never", "baked")
    server.command = [*map(str, inside), *config["Entrypoint"], *config["Cmd"]]
    assert server.start().predict("churn", [[19, 2000, "basic", "Lyon"]])["labels"] == ["好瓜"]


@pytest.mark.parametrize(
    ("profile", "names"),
    [([], {"linclf"}), (["--profile=replicas"], {"linclf", "replica", "worker", "postgres", "s3"})],
)
def test_the_compose_file_publishes_on_loopback_only(profile, names):
    config = run(program("docker-compose"), *profile, "config", "--format=json", cwd=ROOT)
    services = json.loads(config)["services"]
    assert services.keys() == names
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert services["linclf"]["ports"][0]["published"] == "8000"


def test_every_dependency_is_pinned():
    wanted = re.findall(
        r'^    "([\w-]+)[^"]*",$',
        (ROOT / "pyproject.toml").read_text().split("[project.scripts]")[0],
        re.M,
    )
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.M)
    assert len(wanted) > 30 and set(wanted) <= set(pinned)


def test_the_image_and_the_package_name_the_projects_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert f"ARG BASE=python:{version}-slim" in (ROOT / "Dockerfile").read_text()
    assert f'requires-python = ">={version}"' in (ROOT / "pyproject.toml").read_text()
