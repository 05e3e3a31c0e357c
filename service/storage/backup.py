"""A consistent copy of a data folder, taken while the service runs."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from linclf.durable import sync_file, sync_folder
from service.settings import Settings, StartError
from service.storage.database import SQLITE_FILE
from service.storage.files import FolderFiles

_TRIES = 10
_OWNED_FILES = """
    WITH active AS (SELECT * FROM jobs WHERE status IN ('queued', 'running'))
    SELECT * FROM (
        SELECT file FROM versions UNION SELECT result_file FROM jobs
        UNION SELECT original_file FROM datasets UNION SELECT table_file FROM datasets
        UNION SELECT original_file FROM active UNION SELECT table_file FROM active
    ) AS owned WHERE file IS NOT NULL
"""


def back_up(settings: Settings, destination: Path) -> list[str]:
    """Makes `destination` a data folder of its own. Returns the files that the source has lost."""
    source = settings.data_dir
    if settings.database_url or settings.storage_url:
        raise StartError("With PostgreSQL or S3, back up with their tools: see docs/deployment.md.")
    if not (source / SQLITE_FILE).exists():
        raise StartError(f"{source} is not a data folder. Name one with --data-dir.")
    if destination.exists() and any(destination.iterdir()):
        raise StartError(f"{destination} is not empty. Name a new folder.")
    destination.mkdir(mode=0o700, parents=True, exist_ok=True)
    originals, copies = FolderFiles(source / "files"), FolderFiles(destination / "files")
    # Until it has its name, an interrupted backup cannot be taken for a whole one.
    draft = destination / f"{SQLITE_FILE}.unfinished"
    draft.touch(mode=0o600)
    copied: set[str] = set()
    absent: set[str] = set()
    for _ in range(_TRIES):
        with (
            closing(sqlite3.connect(source / SQLITE_FILE)) as live,
            closing(sqlite3.connect(draft)) as copy,
        ):
            live.backup(copy)
            wanted = {key for (key,) in copy.execute(_OWNED_FILES)}
        known_absent = set(absent)
        for key in wanted - copied - absent:
            try:
                with originals.open(key) as original, copies.create(key) as file:
                    shutil.copyfileobj(original, file)
                copied.add(key)
            except FileNotFoundError:
                absent.add(key)
        # A file deleted since the snapshot calls for a newer snapshot.
        if absent == known_absent:
            break
    for key in copied - wanted:
        copies.delete(key)
    with draft.open("ab") as file:
        sync_file(file)
    draft.replace(destination / SQLITE_FILE)
    sync_folder(destination)
    return sorted(absent & wanted)
