"""Immutable files by key, in a folder or in S3.

A file counts only once the database names it, so one cut short by a crash is never seen.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any, Protocol

from linclf.durable import sync_file, sync_folder
from service.logs import log
from service.problems import Refusal, is_disk_full, storage_unavailable
from service.settings import Settings, StartError


class Files(Protocol):
    def create(self, key: str) -> AbstractContextManager[IO[bytes]]:
        """A file to write. It is durable when the block ends."""

    def keep(self, key: str, file: IO[bytes]) -> None:
        """Stores all of a file that will not be written again."""

    def open(self, key: str) -> IO[bytes]:
        """A real, seekable file. Raises FileNotFoundError."""

    def delete(self, key: str) -> None: ...

    def check(self) -> None:
        """Raises if the files cannot be reached now."""


def open_files(settings: Settings) -> Files:
    if settings.storage_url:
        return S3Files(settings.storage_url, settings.storage_ambient_credentials)
    return FolderFiles(settings.data_dir / "files")


def nameless_file() -> IO[bytes]:
    """A temporary file that `FolderFiles.keep` can name. `tempfile`'s own forbid that."""
    with suppress(AttributeError, OSError):  # Only Linux has these, and not on every file system.
        return os.fdopen(os.open(tempfile.gettempdir(), os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return tempfile.TemporaryFile()


class FolderFiles:
    """Written directly, because obstore's local store does not sync."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def create(self, key: str) -> Iterator[IO[bytes]]:
        with (self._folder / key).open("xb") as file:
            yield file
            sync_file(file)
        sync_folder(self._folder)

    def keep(self, key: str, file: IO[bytes]) -> None:
        """Under a name of its own where the system allows, which spares a copy."""
        file.seek(0)
        try:
            handle = file.fileno()
            # Any `src_dir_fd` makes Python follow the link. An absolute path leaves it unused.
            os.link(f"/proc/self/fd/{handle}", self._folder / key, src_dir_fd=handle)
        except OSError:
            with self.create(key) as stored:
                shutil.copyfileobj(file, stored, 1 << 20)
        else:
            sync_file(file)
            sync_folder(self._folder)
            # It is seldom read again, and what is written next can have its pages.
            os.posix_fadvise(handle, 0, 0, os.POSIX_FADV_DONTNEED)

    def open(self, key: str) -> IO[bytes]:
        return (self._folder / key).open("rb")

    def delete(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def check(self) -> None:
        try:
            with tempfile.TemporaryFile(dir=self._folder, buffering=0) as probe:
                probe.write(b"ready")
        except OSError as error:
            # A full disk stops no prediction, and only a request can free it.
            if not is_disk_full(error):
                raise


class S3Files:
    def __init__(self, url: str, may_use_ambient_credentials: bool) -> None:
        from obstore.store import S3Store

        has_keys = os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY")
        if not (has_keys or may_use_ambient_credentials):
            # Without keys, obstore would ask the cloud's metadata address unbidden.
            raise StartError(
                "LINCLF_STORAGE_URL needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. To use the "
                "machine's own role instead, set LINCLF_STORAGE_AMBIENT_CREDENTIALS=true."
            )
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        # `timeout` covers a whole body, however well it flows. `read_timeout` is for stalls.
        options: Any = {
            "allow_http": endpoint.startswith("http://"),
            "timeout": "6h",
            "read_timeout": "30s",
        }
        retries: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=15)}
        config: Any = {"endpoint": endpoint} if endpoint else {}
        self._store = S3Store.from_url(
            url, config=config, client_options=options, retry_config=retries
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

        try:
            yield
        except BaseError as error:
            is_denied = isinstance(error, PermissionDeniedError | UnauthenticatedError)
            if is_denied or "403 Forbidden" in str(error):
                detail = "S3 refused the keys. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
                raise Refusal(503, "storage_unavailable", detail) from error
            log.error("S3 cannot be reached (%s)", type(error).__name__)
            raise storage_unavailable() from error

    @contextmanager
    def create(self, key: str) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as file:
            yield file
            self.keep(key, file)

    def keep(self, key: str, file: IO[bytes]) -> None:
        file.seek(0)
        with self._reaching():
            self._store.put(key, file)

    def open(self, key: str) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        with self._reaching():
            for chunk in self._store.get(key):
                file.write(chunk)
        file.seek(0)
        return file

    def delete(self, key: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._store.delete(key)

    def check(self) -> None:
        with self._reaching():
            self._store.list_with_delimiter("readiness")
