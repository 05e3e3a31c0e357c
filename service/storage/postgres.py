"""Connections to PostgreSQL that give up in time, whichever end has fallen silent."""

import time
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from service.settings import StartError

# The URL's own values win.
_DEFAULTS = {
    "connect_timeout": 3,
    "client_encoding": "utf8",
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
# A session that is lost before its COMMIT must let go of its locks.
_SESSION = "SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '15s'"


class Connection(psycopg.Connection[Any]):
    """A frozen server or proxy still acknowledges packets, so only a clock can tell."""

    seconds: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        if timeout or not self.seconds:
            return super().wait(gen, interval, timeout)
        started = time.monotonic()
        try:
            return super().wait(gen, interval, self.seconds)
        except Exception:
            if time.monotonic() - started < self.seconds:
                raise
            self.close()
            raise psycopg.OperationalError("the server does not answer") from None


def engine_for(url: str, seconds: float, **options: Any) -> sa.Engine:
    """libpq reads the URL, so all its forms work. No statement is awaited past `seconds`."""
    try:
        parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # Its message may repeat the password.
        raise StartError("LINCLF_DATABASE_URL is no URL that libpq reads.") from None
    engine = sa.create_engine("postgresql+psycopg://", pool_pre_ping=True, **options)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _arguments: Any, given: dict[str, Any]) -> Connection:
        connection = Connection.connect(**given | parameters)
        connection.seconds = seconds
        connection.execute(_SESSION)
        connection.commit()
        return connection

    return engine
