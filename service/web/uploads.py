"""Files that arrive as a request's body, or as a part of its form."""

import asyncio
import io
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from email.message import Message as EmailMessage
from typing import IO, BinaryIO, cast

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.types import Receive

from linclf.errors import InputError, quoted
from service.problems import Refusal
from service.storage.files import nameless_file
from service.web.bodies import is_compressed, limited_receive, too_large

_WRITE_BYTES = 2 << 20
_FORM_OVERHEAD = 4096


@dataclass(frozen=True)
class Upload:
    file: IO[bytes]
    file_name: str
    fields: dict[str, str]
    content_type: str

    @property
    def charset(self) -> str | None:
        """The encoding that the sender declared."""
        header = EmailMessage()
        header.set_raw("content-type", self.content_type)
        return header.get_content_charset()


def scratch_file() -> IO[bytes]:
    """A small one stays in memory, and so works on a full disk."""
    return tempfile.SpooledTemporaryFile(1 << 20)


@asynccontextmanager
async def receive_file(
    request: Request, limit: int, code: str, fields: tuple[str, ...] = ()
) -> AsyncIterator[Upload]:
    """The multipart part `file`, or else the raw body, in a temporary file that has no name."""
    if (
        is_compressed(request)
        and b"deflate" in request.scope["state"]["headers"][b"content-encoding"].lower()
    ):
        raise Refusal(415, "unsupported_encoding", "Send a file as it is, or gzipped.")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = Request(request.scope, limited_receive(request, limit, code)).stream()
        async with _spooled(body) as file:
            yield Upload(file, "", {}, request.headers.get("content-type", ""))
        return
    async with _form(request, limited_receive(request, limit, code, _FORM_OVERHEAD)) as form:
        part = form.get("file")
        if not isinstance(part, UploadFile):
            detail = "The form has no file named `file`. With curl, use -F file=@table.csv."
            raise InputError("missing_file", detail)
        if unknown := form.keys() - {"file", *fields}:
            detail = f"The form takes no {quoted(min(unknown))}. Options go in the query string."
            raise InputError("unknown_field", detail)
        if (part.size or 0) > limit:
            raise too_large(code, limit)
        given = {name: str(form[name]) for name in fields if form.get(name)}
        yield Upload(part.file, part.filename or "", given, part.content_type or "")


@asynccontextmanager
async def _spooled(chunks: AsyncIterator[bytes]) -> AsyncIterator[IO[bytes]]:
    """A small body stays in memory. A large one goes to a file that the store can keep."""
    with ExitStack() as opened:
        file, pending, size = None, [], 0
        async for chunk in chunks:
            pending.append(chunk)
            if (size := size + len(chunk)) >= _WRITE_BYTES:
                file = file or opened.enter_context(nameless_file())
                await asyncio.to_thread(file.writelines, pending)
                pending, size = [], 0
        file = file or io.BytesIO()
        file.writelines(pending)
        yield file


class _LargeFormParser(MultiPartParser):
    """Its file is one that the store can keep."""

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if part := self._current_part.file:
            part.file = cast(BinaryIO, nameless_file())
            self._files_to_close_on_error.append(part.file)  # type: ignore[arg-type]


@asynccontextmanager
async def _form(request: Request, receive: Receive) -> AsyncIterator[FormData]:
    is_large = int(request.headers.get("content-length", 0)) >= _WRITE_BYTES
    parser = _LargeFormParser if is_large else MultiPartParser
    body = Request(request.scope, receive).stream()
    try:
        form = await parser(request.headers, body, max_files=1, max_fields=10).parse()
    except MultiPartException as error:
        raise Refusal(400, "bad_request", error.message) from None
    try:
        yield form
    finally:
        await form.close()
