import os
import re
import socket
import stat
import subprocess

import pytest

from service.web import peers
from tests.support.backing import Nginx, program
from tests.support.server import STRANGER, Server, ok, refused

OPEN = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
FOR_PREDICTION = re.compile(r"/models/\{name\}/(predict|predict-csv|schema)|/v2.*")


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_key": "main-secret", "predict_key": "predict-secret"}
    with Server(tmp_path_factory.mktemp("locked") / "data", **keys) as running:
        yield running


def status(server, method, path, key=None, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return STRANGER.request(method, server.url + path, headers=headers).status_code


def test_every_route_is_closed_to_no_key_and_most_to_the_predict_key(locked):
    paths = ok(locked.get("/openapi.json"))["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 40
    for method, template in routes:
        # Names that look like the ending of a prediction route must not open another.
        for word in ("x", "predict", "schema"):
            path = re.sub(r"\{\w+\}", word, template)
            found = [status(locked, method, path, key) for key in (None, "wrong", "predict-secret")]
            if template in OPEN:
                assert found == [200, 200, 200], path
            elif FOR_PREDICTION.fullmatch(template):
                assert found[:2] == [401, 401] and found[2] not in (401, 403), path
            else:
                assert found == [401, 401, 403], path


def test_the_pages_are_open_and_a_configured_key_is_never_shown(locked):
    for path in ("/", "/docs", "/openapi.json", "/static/main.js"):
        assert status(locked, "GET", path) == 200
    locked.train("iris")
    assert "secret" not in locked.log
    assert not (locked.data_dir / "api-key").exists()


def test_access_is_checked_before_the_body_is_read(locked):
    with socket.create_connection(("127.0.0.1", locked.port), timeout=10) as connection:
        connection.sendall(b"PUT /datasets/x HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
    ],
)
def test_a_request_from_elsewhere_needs_the_generated_key(server, headers):
    refused(server.get("/models", headers=headers), 401, "unauthorized", "api-key")
    key = (server.data_dir / "api-key").read_text().strip()
    assert status(server, "GET", "/models", key, **headers) == 200


def test_this_machine_needs_no_key_and_the_generated_one_is_private(server):
    assert status(server, "GET", "/models", Origin=server.url) == 200
    assert status(server, "GET", "/models", Host=f"localhost:{server.port}") == 200
    file = server.data_dir / "api-key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert file.read_text().strip() in server.log


AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")


@pytest.mark.parametrize("more", ["", "proxy_http_version 1.1;"])
@pytest.mark.parametrize("user", ["", pytest.param("user root;", marks=AS_ROOT)])
def test_a_bare_proxy_on_this_machine_needs_the_key(server, tmp_path, user, more):
    key = (server.data_dir / "api-key").read_text().strip()
    with Nginx(tmp_path, server.url, more, user) as proxy:
        assert [status(proxy, "GET", "/models", each) for each in (None, key)] == [401, 200]


@AS_ROOT
def test_another_user_of_this_machine_needs_the_key(server):
    command = [program("curl"), "-s", "--noproxy", "*", f"{server.url}/models"]
    assert b"unauthorized" in subprocess.check_output(command, user="nobody", cwd="/")
    assert b"items" in subprocess.check_output(command)


@pytest.mark.parametrize("is_own", [peers.is_own, peers.is_own_by_process])
def test_only_an_open_connection_has_an_owner(is_own):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            assert is_own(*(ends := (client.getsockname(), client.getpeername())))
        assert not is_own(*ends)
