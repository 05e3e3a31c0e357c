"""Locks between the processes of one machine. The system drops them when a process dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

_MODES = {
    "shared": fcntl.LOCK_SH,
    "alone": fcntl.LOCK_EX,
    "try": fcntl.LOCK_EX | fcntl.LOCK_NB,
    "peek": fcntl.LOCK_SH | fcntl.LOCK_NB,
}


@contextmanager
def file_lock(path: Path, mode: Literal["shared", "alone", "try", "peek"]) -> Iterator[bool]:
    """Yields whether the lock was taken, which only "try" and "peek" can answer with no."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, _MODES[mode])
        except BlockingIOError:
            is_held = False
        else:
            is_held = True
        yield is_held
