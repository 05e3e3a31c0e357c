"""Writes that survive a power cut."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def sync_file(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """A new file's name is only safe from a power cut once its folder is synced too."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """After a failure or a crash, `path` holds the old file or the new one, whole."""
    target = Path(path).resolve()
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device cannot be replaced, and so gets the bytes once they are whole.
        with tempfile.TemporaryFile() as whole, Path(path).open("wb") as device:
            yield whole
            whole.seek(0)
            shutil.copyfileobj(whole, device)
        return
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        with (draft := Path(scratch, "draft")).open("w+b") as file:
            yield file
            sync_file(file)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    sync_folder(target.parent)
