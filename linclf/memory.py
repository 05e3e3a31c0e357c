"""How much memory there is, and arrays that need none of it."""

import mmap
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_bytes() -> int:
    """The container's limit, or else the machine's memory."""
    found = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")] if os.name == "posix" else []
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            found.append(int(Path(path).read_text()))
    return min(found, default=8 << 30)


class Spool:
    """Rows that are written to a temporary file as they come, and then mapped as one array."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`mapped` closes it)
        self._rows = 0
        self._empty: NDArray[Any] | None = None

    def append(self, rows: "NDArray[Any]") -> None:
        self._file.write(rows.ravel().data)
        self._rows, self._empty = self._rows + len(rows), rows[:0].copy()

    def mapped(self) -> "NDArray[Any]":
        import numpy as np

        assert self._empty is not None
        shape, dtype = (self._rows, *self._empty.shape[1:]), self._empty.dtype
        with self._file as file:
            file.flush()
            if not file.tell():
                return np.empty(shape, dtype)
            return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype).reshape(shape)
