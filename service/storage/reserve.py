"""Some disk kept back, because even a deletion must write to the database first."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from service.problems import is_disk_full

_BYTES = 2 << 20


class Reserve:
    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self) -> None:
        """Only where plenty is left, or it would take the room that it has just given."""
        with suppress(OSError):
            disk = os.statvfs(self._path.parent)
            if disk.f_bavail * disk.f_frsize > 2 * _BYTES and not self._path.exists():
                # Random, since a compressing file system would keep no room for zeros.
                self._path.write_bytes(os.urandom(_BYTES))

    def spend_on(self, deletion: Callable[[], None]) -> None:
        try:
            deletion()
        except Exception as error:
            if not is_disk_full(error):
                raise
            self._path.unlink(missing_ok=True)
            deletion()
        self.fill()
