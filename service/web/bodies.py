"""Request bodies, with each limit enforced while the bytes arrive."""

import asyncio
import zlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from linclf.errors import InputError, LimitError, quoted
from service.problems import Refusal
from service.settings import Settings

_FIELDS, _MEMBERS = 100, 100
_SMALL_BODY, _PARSED_GROWTH, _PACKING = 1 << 19, 8, 1_000


def too_large(code: str, limit: int) -> LimitError:
    return LimitError(
        code, f"The body is larger than the limit of {limit:,} bytes. Send less at once."
    )


def limited_receive(request: Request, limit: int, code: str, slack: int = 0) -> Receive:
    if int(request.scope["state"]["headers"].get(b"content-length", 0)) > limit + slack:
        raise too_large(code, limit)
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if (size := size + len(message["body"])) > limit + slack:
            raise too_large(code, limit)
        return message

    return receive


def memory_for_body(request: Request, limit: int) -> int:
    """What parsing it may take, from its head. 0 for one so small that it need not wait."""
    headers = request.scope["state"]["headers"]
    size = min(int(headers.get(b"content-length", limit)), limit)
    size = min(size * _PACKING, limit) if b"content-encoding" in headers else size
    return _PARSED_GROWTH * size if size > _SMALL_BODY else 0


def is_compressed(request: Request) -> bool:
    if (given := request.scope["state"]["headers"].get(b"content-encoding")) is None:
        return False
    if (coding := given.strip().lower()) not in (b"", b"identity", b"gzip", b"x-gzip", b"deflate"):
        detail = f"The Content-Encoding {quoted(coding.decode('latin-1'))} is unknown. Use gzip."
        raise Refusal(415, "unsupported_encoding", detail)
    return coding not in (b"", b"identity")


async def read_body(request: Request, limit: int) -> bytes:
    receive, chunks = limited_receive(request, limit, "body_too_large"), []
    is_packed = is_compressed(request)
    while (message := await receive()).get("more_body"):
        chunks.append(message["body"])
    body: bytes = b"".join([*chunks, message["body"]])
    return await asyncio.to_thread(_unpacked, body, limit) if is_packed else body


def _unpacked(body: bytes, limit: int) -> bytes:
    """A gzip may have several members. Each must reach its checksum."""
    parts, room = [], limit + 1
    with suppress(zlib.error):
        for _ in range(_MEMBERS):
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
            parts.append(unpacker.decompress(body, room))
            if (room := room - len(parts[-1])) <= 0:
                raise too_large("body_too_large", limit)
            if not unpacker.eof:
                break
            if not (body := unpacker.unused_data):
                return b"".join(parts)
    raise InputError("invalid_body", "The body is not compressed as it claims, or is cut short.")


def parse_json(body: bytes, max_depth: int) -> Any:
    try:
        value = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        reason = error.msg
        if error.doc[error.pos : error.pos + 4].lstrip("-").lower().startswith(("nan", "inf")):
            reason = "NaN and Infinity are not numbers in JSON; send null for a missing value"
        raise InputError(
            "invalid_json",
            f"The body is not valid JSON at line {error.lineno}, column {error.colno}: {reason}.",
        ) from None
    check_depth(value, body, max_depth)
    return value


def check_depth(value: Any, text: bytes, max_depth: int) -> None:
    # Once the brackets left over could not reach the limit, the rest need not be walked.
    level, unseen = [value], text.count(b"[") + text.count(b"{")
    for depth in range(max_depth + 1):
        if not level or depth + unseen <= max_depth:
            return
        inside = (x.values() if type(x) is dict else x for x in level) if depth else [level]
        level = [x for items in inside for x in items if type(x) in (list, dict)]
        unseen -= len(level)
    if level:
        raise LimitError("json_too_deep", f"The JSON is nested over {max_depth} deep. Flatten it.")


class JsonRoute(APIRoute):
    """Reads a declared body as JSON under the limits, whatever Content-Type curl gave it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def read_first(request: Request) -> Response:
            context = request.state.context
            settings: Settings = context.settings
            wanted = memory_for_body(request, settings.max_json_bytes)
            async with context.budget.reserved(wanted):
                body = await read_body(request, settings.max_json_bytes)
                value = await asyncio.to_thread(parse_json, body, settings.max_json_depth)
            if isinstance(value, dict) and len(value) > _FIELDS:
                raise InputError("unknown_field", "The body has too many fields. See /docs.")
            others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            return await handle(_ParsedRequest(request, body, value))

        return read_first if self.body_field else handle


class _ParsedRequest(Request):
    def __init__(self, request: Request, body: bytes, value: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._parsed = body, value

    async def body(self) -> bytes:
        return self._parsed[0]

    async def json(self) -> Any:
        return self._parsed[1]
