"""The hash by which a dataset, and a model that trained on it, know a file."""

import hashlib
import mmap
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

from linclf.arrays import spans

_PIECE = 4 << 20


def file_digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def digest_meanwhile(file: IO[bytes]) -> Iterator[Callable[[], str]]:
    """Hashes a large file on a thread, and leaves its position to the block."""
    if (size := file.seek(0, 2)) <= _PIECE:
        yield cache(lambda: file_digest(file))
        return
    is_unwanted = threading.Event()

    def compute() -> str:
        digest = hashlib.sha256()
        for at in spans(size, _PIECE):
            if is_unwanted.is_set():
                break
            length, access = at.stop - at.start, mmap.ACCESS_READ
            with mmap.mmap(file.fileno(), length, offset=at.start, access=access) as piece:
                digest.update(piece)
        return digest.hexdigest()

    file.flush()
    with ThreadPoolExecutor(1) as helper:
        try:
            yield helper.submit(compute).result
        finally:
            is_unwanted.set()
