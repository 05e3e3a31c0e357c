"""A consistent copy of a running service as a data folder, and the way back."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from linclf.durable import sync_file, sync_folder
from service.settings import Settings, StartError
from service.storage.database import SQLITE_FILE, Database
from service.storage.files import Files, FolderFiles, open_files
from service.storage.ledger import keeping_files
from service.storage.schema import current_revision, latest_revision, migrate
from service.storage.tables import IS_ACTIVE, datasets, jobs, metadata, versions

_ROWS_AT_ONCE = 20


def back_up(settings: Settings, destination: Path) -> list[str]:
    """Makes `destination` a data folder of its own. Returns the files that the source has lost."""
    source = _opened(settings)
    if destination.exists() and any(destination.iterdir()):
        raise StartError(f"{destination} is not empty. Name a new folder.")
    # Until the database is in its place, an interrupted backup cannot be taken for a whole one.
    draft = _in_folder(settings, destination / "unfinished")
    destination.mkdir(mode=0o700, parents=True, exist_ok=True)
    (draft.data_dir / "tmp").mkdir(parents=True)
    migrate(copy := Database(draft), draft)
    with keeping_files(source, settings.data_dir / "tmp"):
        _copy_rows(source, copy)
        lost = _copy_files(copy, open_files(settings), FolderFiles(destination / "files"))
    copy.close()
    with closing(sqlite3.connect(path := draft.data_dir / SQLITE_FILE)) as finished:
        finished.execute("PRAGMA journal_mode=DELETE")
    with path.open("ab") as file:
        sync_file(file)
    path.replace(destination / SQLITE_FILE)
    shutil.rmtree(draft.data_dir)
    sync_folder(destination)
    return lost


def restore(settings: Settings, backup: Path) -> list[str]:
    """Into a database that holds nothing yet. Returns the files that the backup lacks."""
    if not (backup / SQLITE_FILE).exists():
        raise StartError(f"{backup} is not a backup.")
    stored = _in_folder(settings, backup)
    for each in (stored, settings):
        (each.data_dir / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)
        migrate(Database(each), each)
    source, target = Database(stored), Database(settings)
    if any(target.first(sa.select(table).limit(1)) for table in metadata.sorted_tables):
        raise StartError("The database is not empty. Restore into a new one, before it is served.")
    lost = _copy_files(source, FolderFiles(backup / "files"), open_files(settings))
    _copy_rows(source, target)
    return lost


def _in_folder(settings: Settings, folder: Path) -> Settings:
    return settings.model_copy(
        update={"data_dir": folder, "database_url": None, "storage_url": None}
    )


def _opened(settings: Settings) -> Database:
    if not (settings.database_url or (settings.data_dir / SQLITE_FILE).exists()):
        raise StartError(f"{settings.data_dir} is not a data folder. Name one with --data-dir.")
    (settings.data_dir / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)
    with (database := Database(settings)).engine.connect() as connection:
        if current_revision(connection) != latest_revision():
            raise StartError("The data is of another release. Back it up with that release.")
    return database


def _copy_rows(source: Database, target: Database) -> None:
    with source.snapshot() as reading, target.write() as writing:
        for table in metadata.sorted_tables:
            found = reading.execute(
                sa.select(table), execution_options={"yield_per": _ROWS_AT_ONCE}
            )
            for rows in found.mappings().partitions(_ROWS_AT_ONCE):
                writing.execute(sa.insert(table), [dict(row) for row in rows])


def _copy_files(database: Database, source: Files, target: Files) -> list[str]:
    owners = (
        *map(sa.select, (versions.c.file, jobs.c.result_file)),
        *(sa.select(datasets.c[name]) for name in ("original_file", "table_file")),
        *(sa.select(jobs.c[name]).where(IS_ACTIVE) for name in ("original_file", "table_file")),
    )
    lost = []
    for key in sorted(filter(None, (row["file"] for row in database.all(sa.union(*owners))))):
        try:
            with source.open(key) as original:
                # What a restore that was cut short has left.
                target.delete(key)
                with target.create(key) as file:
                    shutil.copyfileobj(original, file)
        except FileNotFoundError:
            lost.append(key)
    return lost
