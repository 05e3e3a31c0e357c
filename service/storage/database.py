"""The connection to SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from service.settings import Settings, StartError

SQLITE_FILE = "linclf.db"
Row = sa.RowMapping
# The first half of linclf's advisory locks.
LOCKS = 0x6C696E63

_OLDEST_SQLITE = (3, 35)  # for RETURNING
_LOCK_SECONDS, _STATEMENT_SECONDS, _LOOKUP_SECONDS = 15, 20, 3
_WRITERS = 8


class Database:
    def __init__(self, settings: Settings) -> None:
        self.is_sqlite, self._settings = settings.database_url is None, settings
        if self.is_sqlite and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StartError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and linclf needs 3.35. Use a "
                "newer Python, or set LINCLF_DATABASE_URL."
            )
        self.engine = self.new_engine(5, max_overflow=15)
        # For finding a model, so that whatever else waits on the database, predictions do not.
        self._lookups = self.new_engine(2, _LOOKUP_SECONDS, max_overflow=4)
        # Writers that wait for a lock must leave connections for the readers.
        self._writers = threading.BoundedSemaphore(_WRITERS)

    def new_engine(
        self, size: int, seconds: float = _STATEMENT_SECONDS, **options: Any
    ) -> sa.Engine:
        # Parameters are users' rows and names, and must stay out of error messages.
        options |= {"hide_parameters": True, "pool_size": size, "pool_timeout": 5}
        if url := self._settings.database_url:
            from service.storage.postgres import engine_for

            return engine_for(url.get_secret_value(), seconds, **options)
        path = sa.URL.create("sqlite", database=str(self._settings.data_dir / SQLITE_FILE))
        engine = sa.create_engine(path, connect_args={"timeout": _LOCK_SECONDS}, **options)
        sa.event.listen(engine, "connect", _configure_sqlite)
        return engine

    def close(self) -> None:
        self.engine.dispose()
        self._lookups.dispose()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction. It is on disk when the block ends."""
        with self._turn(), self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first means that waiting for it can never deadlock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every query sees the same moment."""
        with self.engine.connect() as connection:
            start = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(start)
            yield connection

    @contextmanager
    def without_timeouts(self, connection: sa.Connection) -> Iterator[None]:
        """For the one transaction, which may rightly take long."""
        if self.is_sqlite:
            yield
            return
        for name in ("lock_timeout", "idle_in_transaction_session_timeout"):
            connection.exec_driver_sql(f"SET LOCAL {name} = 0")
        own: Any = connection.connection.dbapi_connection
        seconds, own.seconds = own.seconds, None
        try:
            yield
        finally:
            own.seconds = seconds

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writers.acquire(timeout=_LOCK_SECONDS):
            raise sa.exc.TimeoutError("too many writers are waiting")
        try:
            yield
        finally:
            self._writers.release()

    def change(self, statement: sa.Executable) -> int:
        """Returns the number of rows that it touched.

        It commits by itself, so a process that is cut off cannot be left holding their locks.
        """
        with self._turn(), self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            return connection.execute(statement).rowcount

    def look_up(self, query: sa.Executable) -> Row | None:
        with self._lookups.connect() as connection:
            return connection.execute(query).mappings().first()

    def all(self, query: sa.Executable) -> list[Row]:
        with self.engine.connect() as connection:
            return list(connection.execute(query).mappings())

    def first(self, query: sa.Executable) -> Row | None:
        return next(iter(self.all(query)), None)

    def page(self, query: sa.Select[*tuple[Any, ...]], limit: int, offset: int) -> dict[str, Any]:
        count = sa.select(sa.func.count().label("total")).select_from(
            query.order_by(None).subquery()
        )
        items = [dict(row) for row in self.all(query.limit(limit).offset(offset))]
        return {"items": items, "limit": limit, "offset": offset, **self.all(count)[0]}

    def insert_new(self, connection: sa.Connection, table: sa.Table, **values: Any) -> bool:
        """Inserts the row unless one of its unique values is taken. Says whether it did."""
        insert: Any
        if self.is_sqlite:
            from sqlalchemy.dialects.sqlite import insert
        else:
            from sqlalchemy.dialects.postgresql import insert
        statement = insert(table).values(values).on_conflict_do_nothing()
        return connection.execute(statement.returning(*table.primary_key)).first() is not None

    def take_turns(self, connection: sa.Connection, lock: int) -> None:
        """Holds `lock` to the end of the transaction. On SQLite, every write already does."""
        if not self.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(LOCKS, lock)))


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA synchronous=FULL")
    # A deleted dataset's preview should not linger in free pages.
    connection.execute("PRAGMA secure_delete=FAST")
