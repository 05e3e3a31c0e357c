"""How far the reading of a large file has come, where any process can see it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from service.storage.database import Database
from service.storage.tables import readings

_EVERY_SECONDS = 1
# After this, its reader is taken to have died.
_STALE_SECONDS = 60


@contextmanager
def showing_progress(database: Database, name: str) -> Iterator[Callable[[float], None]]:
    """A file that is read within a second costs no write."""
    started = shown = time.monotonic()
    removal, furthest = sa.delete(readings).where(readings.c.name == name), 0.0

    def show(share: float) -> None:
        nonlocal shown, furthest
        if time.monotonic() - shown > _EVERY_SECONDS:
            shown, furthest = time.monotonic(), max(furthest, share)
            with suppress(sa.exc.SQLAlchemyError), database.write() as connection:
                connection.execute(removal)
                database.insert_new(
                    connection, readings, name=name, progress=furthest, shown_at=time.time()
                )

    try:
        yield show
    finally:
        if shown > started:
            with suppress(sa.exc.SQLAlchemyError):
                database.change(removal)


def progress_of(database: Database, name: str) -> float | None:
    is_fresh = readings.c.shown_at > time.time() - _STALE_SECONDS
    row = database.first(sa.select(readings).where(readings.c.name == name, is_fresh))
    return row["progress"] if row else None
