"""A bar that follows a file while it is sent, and then while the server reads it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import httpx

from linclf.errors import InputError
from linclf.progress_bars import share_bar

_EVERY_SECONDS = 0.5


@contextmanager
def showing_upload(
    file: IO[bytes], http: httpx.Client, progress_path: Callable[[], str]
) -> Iterator[None]:
    size, is_over = os.fstat(file.fileno()).st_size, threading.Event()

    def share_read() -> float:
        with suppress(httpx.HTTPError, InputError, ValueError, KeyError):
            return float(http.get(progress_path(), timeout=2).json()["progress"] or 0)
        return 0

    def follow() -> None:
        while not is_over.wait(_EVERY_SECONDS):
            sent = file.tell() / size
            bar.desc, share = ("sending", sent) if sent < 1 else ("reading", share_read())
            bar.n = share
            bar.refresh()

    with share_bar("sending") as bar:
        if bar.disable or not size:
            yield
            return
        (follower := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            follower.join()
