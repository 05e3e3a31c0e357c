"""Requests, their errors, and the retries that are safe."""

import time
from typing import Any

import httpx

from linclf.errors import LinclfError

_LONGEST_PAUSE = 30


class ApiError(LinclfError):
    """The server refused. `code` and `detail` are its own, and `facts` holds the rest."""

    @property
    def status(self) -> int:
        return int(self.facts["status"])

    @classmethod
    def of(cls, problem: dict[str, Any]) -> "ApiError":
        return cls(**problem)


class ConnectionFailed(LinclfError):
    """The server could not be reached, or the connection broke."""


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        url = url if "://" in url else f"http://{url}"
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        # A proxy from the environment cannot reach this machine's own server.
        direct = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}
        timeouts = httpx.Timeout(timeout, connect=10)
        self.http = httpx.Client(base_url=url, headers=headers, timeout=timeouts, mounts=direct)
        self._retries = retries

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        stream: bool = False,
        **options: Any,
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it cannot have arrived."""
        given = options.get("params", {})
        options["params"] = {name: value for name, value in given.items() if value is not None}
        attempt = 0
        while True:
            pause, failure = 0.25 * 2**attempt, None
            try:
                response = self.http.send(
                    self.http.build_request(method, path, **options), stream=stream
                )
                if response.is_success:
                    return response
                failure = _error_of(response)
                # A job that failed stays failed, however often it is asked for.
                is_passing = "retry_after" in failure.facts and "job" not in failure.facts
                is_gateway = failure.code == "http_error" and failure.status in (502, 503, 504)
                may_retry = (repeatable and (is_passing or is_gateway)) or failure.status == 429
                pause = failure.facts.get("retry_after", pause)
            except httpx.TransportError as error:
                may_retry = repeatable or isinstance(
                    error, httpx.ConnectError | httpx.ConnectTimeout
                )
                if not may_retry or attempt >= self._retries:
                    detail = f"No answer from {self.http.base_url.netloc.decode()}: {error!r}"
                    raise ConnectionFailed("connection_failed", detail) from error
            if failure and (not may_retry or attempt >= self._retries):
                raise failure
            attempt += 1
            time.sleep(min(pause, _LONGEST_PAUSE))


def _error_of(response: httpx.Response) -> ApiError:
    response.read()
    if response.headers.get("content-type") == "application/problem+json":
        return ApiError.of(response.json())
    detail = f"{response.status_code} {response.reason_phrase}, not from linclf. Check the URL."
    return ApiError("http_error", detail, status=response.status_code)
