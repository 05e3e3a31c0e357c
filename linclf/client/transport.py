"""Requests, their errors, and the retries that are safe."""

import time
from contextlib import suppress
from typing import IO, Any

import httpx
import orjson

from linclf.errors import LinclfError

_LONGEST_PAUSE = 30


class ApiError(LinclfError):
    """The server refused. `code` and `detail` are its own, and `facts` holds the rest."""

    @property
    def status(self) -> int:
        return int(self.facts["status"])

    @classmethod
    def of(cls, problem: dict[str, Any]) -> ApiError:
        return cls(**problem)


class ConnectionFailed(LinclfError):
    """The server could not be reached, or the connection broke."""


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        url = url if "://" in url else f"http://{url}"
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        timeouts = httpx.Timeout(timeout, connect=10)
        try:
            is_local = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
            # A proxy cannot reach this machine's own server. Given a transport, httpx seeks none.
            direct = httpx.HTTPTransport() if is_local else None
            self.http = httpx.Client(
                base_url=url, headers=headers, timeout=timeouts, transport=direct
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            detail = f"The URL, the key or a proxy variable cannot be used: {error}"
            raise ConnectionFailed("connection_failed", detail) from error
        self._retries = retries

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        into: IO[bytes] | None = None,
        **options: Any,
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it cannot have arrived.

        With `into`, the body goes there and not into the response.
        """
        given = options.get("params", {})
        options["params"] = {name: value for name, value in given.items() if value is not None}
        attempt = 0
        while True:
            pause, failure = 0.25 * 2**attempt, None
            try:
                with self.http.stream(method, path, **options) as response:
                    if into and response.is_success:
                        into.seek(0)
                        into.truncate()
                        into.writelines(response.iter_bytes())
                    else:
                        response.read()
                if response.is_success:
                    return response
                failure = _error_of(response)
                is_temporary = "retry_after" in failure.facts
                is_gateway = failure.code == "http_error" and failure.status in (502, 503, 504)
                may_retry = (repeatable and (is_temporary or is_gateway)) or failure.status == 429
                pause = failure.facts.get("retry_after", pause)
            except httpx.RequestError as error:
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


def parsed(response: httpx.Response) -> Any:
    try:
        return orjson.loads(response.content)
    except ValueError:
        raise _not_from_linclf(response) from None


def _error_of(response: httpx.Response) -> ApiError:
    # A gateway may answer with a problem document of its own, which has no `code`.
    with suppress(ValueError, TypeError):
        if response.headers.get("content-type") == "application/problem+json":
            return ApiError.of(response.json() | {"status": response.status_code})
    return _not_from_linclf(response)


def _not_from_linclf(response: httpx.Response) -> ApiError:
    detail = f"{response.status_code} {response.reason_phrase}, not from linclf. Check the URL."
    return ApiError("http_error", detail, status=response.status_code)
