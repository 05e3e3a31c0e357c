"""Answers that skip FastAPI's validation, for bodies that are large or must be quick."""

from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import quote

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

_CHUNK = 1 << 20
_JSON_TYPE = b"content-type", b"application/json"


class JsonBytes(Response):
    """A plain 200, without the general constructor's work on its headers."""

    status_code, background = 200, None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [(b"content-length", b"%d" % len(body)), _JSON_TYPE]


def json_response(
    content: Any,
    status: int = 200,
    headers: dict[str, str] | None = None,
    media_type: str = "application/json",
) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, media_type)


def download(file: IO[bytes], name: str, media_type: str, **headers: str) -> Response:
    """Sends the file as an attachment, and closes it."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(_CHUNK):
                yield chunk

    plain, escaped = name.encode("ascii", "replace").decode().replace("?", "_"), quote(name)
    headers = {header.replace("_", "-"): value for header, value in headers.items()} | {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{escaped}",
        "Content-Length": str(file.seek(0, 2)),
    }
    if int(headers["Content-Length"]) <= _CHUNK:
        return Response(b"".join(chunks()), headers=headers, media_type=media_type)
    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
