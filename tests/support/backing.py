"""Real PostgreSQL and S3 servers on loopback."""

import os
import shutil
import signal
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.server import ROOT, Process, answers, environment, free_port

S3_KEYS = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}


def program(name, *folders):
    """A program on PATH, in .tools or in one of these folders. Skips the test without it."""
    path = os.pathsep.join(map(str, [*folders, ROOT / ".tools/conda/bin", os.environ["PATH"]]))
    return shutil.which(name, path=path) or pytest.skip(f"needs {name}; .ci/run installs it")


class Postgres(Process):
    def __init__(self, folder):
        tools = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).parent
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(folder, "nobody")
        data, self.port, self.tools = folder / "data", free_port(), tools
        create = [tools / "initdb", "-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(create, check=True, capture_output=True, cwd=folder, **user)
        command = [tools / "postgres", "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([*command, "-N", 300], folder / "log", cwd=folder, **user)

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def start(self):
        def accepts():
            with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return True

        return self.launch().wait_until(accepts)

    def stop(self):
        return super().stop(signal.SIGINT)

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class S3(Process):
    def __init__(self, folder):
        ports = {
            f"-{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self.endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
        command = [
            program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
            "-master.telemetry=false", "-s3.port.iceberg=0", f"-dir={folder}",
            "-master.volumeSizeLimitMB=256", "-volume.max=100",
            "-volume.minFreeSpace=10MiB", *(f"{flag}={port}" for flag, port in ports.items()),
        ]  # fmt: skip
        super().__init__(command, folder / "log", cwd=folder, env=environment(S3_KEYS))

    def store(self, prefix=None):
        return S3Store(
            "linclf", prefix=prefix, endpoint=self.endpoint, client_options={"allow_http": True},
            retry_config={"max_retries": 0}, **{name.lower(): key for name, key in S3_KEYS.items()},
        )  # fmt: skip

    def start(self):
        def stores():
            # SeaweedFS makes a bucket when an administrator first writes to it.
            with suppress(BaseError, FileNotFoundError):
                return self.store().put("probe", b"x" * 2048)

        return self.launch().wait_until(stores)

    def new_storage(self):
        url = f"s3://linclf/{uuid.uuid4().hex}"
        return {"storage_url": url, "AWS_ENDPOINT_URL": self.endpoint, **S3_KEYS}


class Nginx(Process):
    """A bare `proxy_pass`, with whatever `more` adds to it."""

    def __init__(self, folder, target, more="", user=""):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        paths = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{name}_temp_path {folder}/{name};" for name in paths)
        server = f"listen 127.0.0.1:{port}; location / {{ proxy_pass {target}; {more} }}"
        http = f"http {{ access_log off; {folders} server {{ {server} }} }}"
        (folder / "nginx.conf").write_text(f"{user} daemon off; pid pid; events {{}} {http}")
        command = [program("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        super().__init__(command, folder / "nginx.log")

    def __enter__(self):
        return self.launch().wait_until(lambda: answers(f"{self.url}/healthz"))

    def __exit__(self, *_):
        self.kill()
