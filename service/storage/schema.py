"""Brings the database to this release's schema, once, however many processes start together."""

import re
from pathlib import Path

import sqlalchemy as sa

from service.settings import Settings, StartError
from service.storage.database import SQLITE_FILE, Database
from service.storage.locks import file_lock

_SCRIPTS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 1


def latest_revision() -> str:
    return max(script.stem for script in (_SCRIPTS / "versions").glob("v*.py"))


def current_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found = connection.scalars(sa.text("SELECT version_num FROM alembic_version")).all()
    if not all(re.fullmatch(r"v\d{4}", revision) for revision in found):
        raise StartError(
            "Another application keeps its migrations in this database. Give linclf a database of "
            "its own, or a schema: add ?options=-csearch_path%3DNAME to LINCLF_DATABASE_URL."
        )
    return max(found, default=None)


def migrate(database: Database, settings: Settings) -> None:
    latest = latest_revision()
    if database.is_sqlite:
        # The file holds the generated key. Switching to WAL does not wait for other writers.
        with file_lock(settings.data_dir / "tmp" / "start.lock", "alone"):
            if not (path := settings.data_dir / SQLITE_FILE).exists():
                path.touch(mode=0o600)
            database.all(sa.text("PRAGMA journal_mode=WAL"))
    with database.write() as connection, database.without_timeouts(connection):
        database.take_turns(connection, _MIGRATION_LOCK)
        if (current := current_revision(connection) or "") > latest:
            raise StartError(
                f"The data was written by a newer release (schema {current}; this one reads up to "
                f"{latest}). Upgrade linclf. Nothing was changed."
            )
        if current != latest:
            # Alembic is slow to import, and nearly every start finds nothing to do.
            from alembic import command, config

            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
            command.upgrade(alembic, "head")
