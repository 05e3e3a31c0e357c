"""HTTP connections that send a short answer in one packet, and are cut when their client stalls."""

import asyncio
import os
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

TIMEOUT_VARIABLE = "_LINCLF_CLIENT_TIMEOUT"

# A client that moves fewer bytes than this in one period is only holding its place.
_LEAST_BYTES = 1_000


class _Joining:
    """A transport that holds an answer's head back for its body, to spare a call to the kernel."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head, self.is_closing = transport, b"", transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data[:12] == b"HTTP/1.1 200":
            self._head = data
        else:
            self._transport.write(self._head + data if self._head else data)
            self._head = b""

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class WatchedProtocol(HttpToolsProtocol):
    """uvicorn times only the pause between two requests."""

    _moved, _unsent, _was_waiting = 0, 0, True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = self._joining = _Joining(transport)  # type: ignore[assignment]
        self._period = float(os.environ[TIMEOUT_VARIABLE])
        self._watch = self.loop.call_later(self._period, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._moved += len(data)
        super().data_received(data)

    def resume_writing(self) -> None:
        self._moved += _LEAST_BYTES
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._was_waiting = False
        self._joining.flush()
        super().on_response_complete()

    def _check(self) -> None:
        unsent, is_waiting = self.transport.get_write_buffer_size(), self._waits_for_client()
        moved = self._moved + abs(unsent - self._unsent)
        if is_waiting and self._was_waiting and moved < _LEAST_BYTES:
            self.transport.abort()
            return
        self._moved, self._unsent, self._was_waiting = 0, unsent, is_waiting
        self._watch = self.loop.call_later(self._period, self._check)

    def _waits_for_client(self) -> bool:
        if self.transport.get_write_buffer_size():
            return True
        if not self.cycle or self.cycle.response_complete:
            return self.timeout_keep_alive_task is None
        is_held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not is_held_back
