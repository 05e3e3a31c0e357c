"""The files that no dataset or version owns: those being written, and those to delete.

Only files listed here are ever deleted. A server that is started on the wrong database, or an
empty one, therefore cannot sweep away a folder of models.
"""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from service.logs import log
from service.problems import storage_unavailable
from service.storage.database import LOCKS, Database
from service.storage.files import Files
from service.storage.locks import file_lock
from service.storage.tables import IS_ACTIVE, jobs, loose_files

# Across machines, a write that has taken this long is taken for dead.
_ABANDONED_SECONDS = 900
_BACKUP_FILE, _BACKUP_LOCK = "backup.lock", 4


@contextmanager
def keeping_files(database: Database, locks: Path) -> Iterator[None]:
    """No process deletes a file that is owned at any moment of the block."""
    if database.is_sqlite:
        with file_lock(locks / _BACKUP_FILE, "alone"):
            yield
        return
    with database.engine.begin() as connection, database.without_timeouts(connection):
        database.take_turns(connection, _BACKUP_LOCK)
        yield


@dataclass
class Draft:
    keys: list[str]
    may_be_owned: bool = False

    def keep(self, connection: sa.Connection) -> None:
        """Call in the transaction that records the files' owner."""
        self.may_be_owned = True
        mine = loose_files.c.key.in_(self.keys) & ~loose_files.c.is_garbage
        if connection.execute(sa.delete(loose_files).where(mine)).rowcount != len(self.keys):
            raise storage_unavailable()


class Ledger:
    def __init__(self, database: Database, files: Files, locks: Path) -> None:
        self._database, self._files, self._locks = database, files, locks
        self._lock = locks / "writing.lock"

    @contextmanager
    def draft(self, *suffixes: str) -> Iterator[Draft]:
        """Keys for new files. Unless `keep` is committed, the files are deleted again."""
        draft = Draft([f"{uuid.uuid4().hex}.{suffix}" for suffix in suffixes])
        with file_lock(self._lock, "shared") if self._database.is_sqlite else nullcontext():
            with self._database.write() as connection:
                self._add(connection, draft.keys, is_garbage=False)
            try:
                yield draft
            except BaseException:
                self._abandon(draft)
                raise
            if not draft.may_be_owned:
                self._abandon(draft)

    def discard(self, connection: sa.Connection, keys: Iterable[str]) -> None:
        """Call in the transaction that removes the files' owner, and `collect` after it."""
        self._add(connection, keys, is_garbage=True)

    def collect(self) -> None:
        """Deletes the garbage that no job is reading. What fails is left for the next call."""
        reads_it = loose_files.c.key.in_([jobs.c.table_file, jobs.c.original_file])
        garbage = loose_files.c.is_garbage & ~sa.exists().where(IS_ACTIVE, reads_it)
        try:
            while rows := self._database.all(sa.select(loose_files).where(garbage).limit(500)):
                if self._is_being_backed_up():
                    return
                keys = [row["key"] for row in rows]
                for key in keys:
                    self._files.delete(key)
                self._database.change(sa.delete(loose_files).where(loose_files.c.key.in_(keys)))
        except Exception as error:
            log.warning("Could not delete unused files yet (%s)", type(error).__name__)

    def sweep(self) -> None:
        """Clears up after writers that died."""
        unfinished = ~loose_files.c.is_garbage
        if not self._database.is_sqlite:
            self._condemn(
                unfinished & (loose_files.c.created_at < time.time() - _ABANDONED_SECONDS)
            )
        elif self._database.first(sa.select(loose_files).where(unfinished).limit(1)):
            with file_lock(self._lock, "try") as nobody_is_writing:
                if nobody_is_writing:
                    self._condemn(unfinished)
        self.collect()

    def _is_being_backed_up(self) -> bool:
        if self._database.is_sqlite:
            with file_lock(self._locks / _BACKUP_FILE, "peek") as is_free:
                return not is_free
        probe = sa.func.pg_try_advisory_xact_lock_shared(LOCKS, _BACKUP_LOCK).label("is_free")
        return not self._database.all(sa.select(probe))[0]["is_free"]

    def _abandon(self, draft: Draft) -> None:
        with suppress(Exception):
            # A commit that raised may still have happened; then only the ledger can tell.
            for key in [] if draft.may_be_owned else draft.keys:
                self._files.delete(key)
        with suppress(Exception):
            self._condemn(loose_files.c.key.in_(draft.keys))
            self.collect()

    def _condemn(self, which: sa.ColumnElement[bool]) -> None:
        self._database.change(sa.update(loose_files).where(which).values(is_garbage=True))

    def _add(self, connection: sa.Connection, keys: Iterable[str], is_garbage: bool) -> None:
        if rows := [{"key": k, "is_garbage": is_garbage, "created_at": time.time()} for k in keys]:
            connection.execute(sa.insert(loose_files), rows)
