"""The connection to SQLite or PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from service.settings import Settings

SQLITE_FILE = "linclf.db"
Row = sa.RowMapping


class Database:
    def __init__(self, settings: Settings) -> None:
        self.is_sqlite = settings.database_url is None
        # Parameters are users' rows and names, and must stay out of error messages.
        options: dict[str, Any] = {"hide_parameters": True, "pool_size": 5, "max_overflow": 15}
        if settings.database_url is None:
            path = settings.data_dir / SQLITE_FILE
            url = sa.URL.create("sqlite", database=str(path))
            self.engine = sa.create_engine(url, connect_args={"timeout": 30}, **options)
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = sa.create_engine(
                settings.database_url.get_secret_value(),
                connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
                pool_pre_ping=True,
                pool_timeout=5,
                **options,
            )

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction. It is on disk when the block ends."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first means that waiting for it can never deadlock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def change(self, statement: sa.Executable) -> int:
        """One statement as its own transaction. Returns the number of rows that it touched."""
        with self.write() as connection:
            return connection.execute(statement).rowcount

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
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(0x6C696E63, lock)))


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA synchronous=FULL")
    # A deleted dataset's preview should not linger in free pages.
    connection.execute("PRAGMA secure_delete=FAST")
