"""The one middleware: request id, access, errors, metrics and the log line.

It wraps the whole app, and calls the prediction routes itself. For one row, the framework's
routing and dependency resolution would cost more than the prediction.
"""

import logging
import os
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from urllib.parse import quote

from fastapi import Request, Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.logs import log, request_id
from service.web.access import Access
from service.web.errors import error_response
from service.web.metrics import Metrics

Endpoint = Callable[[Request], Awaitable[Response]]

_REQUEST_ID = re.compile(rb"[\w.:=-]{1,100}")
_NO_SNIFFING = b"x-content-type-options", b"nosniff"
_POLLED_ROUTES = frozenset({"/healthz", "/readyz", "/metrics"})


class Gateway:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        metrics: Metrics,
        prefix: str,
        direct_routes: Sequence[tuple[str, Endpoint]],
    ) -> None:
        """`direct_routes` are POST routes whose endpoint takes the request and nothing else."""
        self._app, self._access, self._metrics, self._prefix = app, access, metrics, prefix
        self._direct = [(compile_path(path)[0], path, call) for path, call in direct_routes]
        self._predicting = {path for path, _ in direct_routes}
        self._id_format, self._serial = os.urandom(6).hex().encode() + b"-%x", count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, headers, path = time.perf_counter(), dict(scope["headers"]), scope["path"]
        if self._prefix:
            path = self._without_prefix(scope)
        state = scope["state"]
        state["path"], state["headers"] = path, headers
        identifier = headers.get(b"x-request-id")
        if not (identifier and _REQUEST_ID.fullmatch(identifier)):
            identifier = self._id_format % next(self._serial)
        request_id.set(identifier.decode())
        status, route = 0, None

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                added = (b"x-request-id", identifier), _NO_SNIFFING
                message["headers"] = [*message["headers"], *added]
            return send(message)

        try:
            self._access.check(scope, path, headers)
            for pattern, template, endpoint in self._direct if scope["method"] == "POST" else ():
                if match := pattern.fullmatch(path):
                    route, scope["path_params"] = template, match.groupdict()
                    response = await endpoint(Request(scope, receive))
                    await response(scope, receive, send_with_id)
                    break
            else:
                await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await error_response(error, path)(scope, receive, send_with_id)
        finally:
            route = route or getattr(scope.get("route"), "path", "(other)")
            self._record(scope["method"], path, route, status, time.perf_counter() - started)

    def _without_prefix(self, scope: Scope) -> str:
        """Some proxies strip the prefix and some pass it on. Both work."""
        path: str = scope["path"]
        if path == self._prefix or path.startswith(self._prefix + "/"):
            path = path.removeprefix(self._prefix) or "/"
        scope["root_path"], scope["path"] = self._prefix, self._prefix + path
        return path

    def _record(self, method: str, path: str, route: str, status: int, seconds: float) -> None:
        self._metrics.count_request(method, route, status, seconds)
        is_routine = route in _POLLED_ROUTES or (status < 400 and route in self._predicting)
        level = logging.DEBUG if is_routine else logging.INFO
        if log.isEnabledFor(level):
            shown, milliseconds = quote(path[:300]), round(1000 * seconds, 1)
            fields = {"method": method, "path": shown, "status": status, "ms": milliseconds}
            log.log(level, "%s %s %d %s ms", *fields.values(), extra={"fields": fields})
