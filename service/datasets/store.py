"""Datasets: the file as it was sent, and the typed table that was read from it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import orjson
import sqlalchemy as sa

from linclf.errors import InputError, listed, quoted
from linclf.limits import Limits
from linclf.tables.profile import FileOptions, Profile, ReadOptions
from service.datasets.digest import digest_meanwhile, file_digest
from service.datasets.progress import progress_of, showing_progress
from service.datasets.schemas import Dataset, DatasetSummary
from service.names import EXAMPLE
from service.problems import Refusal
from service.storage.database import Database, Row
from service.storage.files import Files
from service.storage.ledger import Ledger
from service.storage.tables import datasets

if TYPE_CHECKING:
    from linclf.tables.opening import OpenFile
    from linclf.tables.table import Table

Mode = Literal["add", "replace", "reread"]

_DATASET_LOCK = 2


def describe(row: Row | dict[str, Any]) -> Dataset:
    fields = {**row, **orjson.loads(row["profile"]), "options": orjson.loads(row["options"])}
    return Dataset.model_validate(fields)


def file_options(row: Row) -> dict[str, Any]:
    """What its sender said of a dataset's file, for a model that reads it again."""
    options = ReadOptions.model_validate_json(row["options"])
    declared = options.with_charset(orjson.loads(row["profile"]).get("charset"))
    return declared.model_dump(include=set(FileOptions.model_fields))


class DatasetStore:
    def __init__(self, database: Database, files: Files, ledger: Ledger, limits: Limits) -> None:
        self._database, self._files, self._ledger, self._limits = database, files, ledger, limits

    def get(self, name: str) -> Row:
        if row := self._find(name):
            return row
        detail = f"There is no dataset {quoted(name)}. Upload it, or see GET /datasets."
        raise Refusal(404, "dataset_not_found", detail)

    def progress(self, name: str) -> float | None:
        return progress_of(self._database, name)

    def page(self, limit: int, offset: int) -> dict[str, Any]:
        columns = [datasets.c[name] for name in DatasetSummary.model_fields]
        return self._database.page(sa.select(*columns).order_by(datasets.c.name), limit, offset)

    def save(
        self,
        name: str,
        file: IO[bytes],
        given: dict[str, Any],
        charset: str | None,
        *,
        may_replace: bool,
    ) -> tuple[Dataset, bool]:
        """Returns the dataset, and whether the name is new. Overrides not `given` are kept."""
        _refuse_example(name)
        with digest_meanwhile(file) as digest:
            return self._save(name, file, digest, given, charset, may_replace)

    def _save(
        self,
        name: str,
        file: IO[bytes],
        digest: Callable[[], str],
        given: dict[str, Any],
        charset: str | None,
        may_replace: bool,
    ) -> tuple[Dataset, bool]:
        options, inherited = ReadOptions(**given), set[str]()
        if row := self._find(name):
            existing, is_same = describe(row), row["sha256"] == digest()
            saved = existing.options.model_dump(exclude_defaults=True)
            if charset:
                saved.pop("encoding", None)
            options, inherited = ReadOptions(**saved | given), saved.keys() - given
            charset = charset or (existing.charset if is_same else None)
            if is_same and (options, charset) == (existing.options, existing.charset):
                return existing, False
            if not (is_same or may_replace):
                raise _name_taken(name)
        reminder = (
            f"The dataset's saved {listed(sorted(inherited))} applied too. To clear them, send "
            f"{{}} to PUT /datasets/{name}/options."
        )
        try:
            table = self._read(name, file, options, charset)
        except InputError as error:
            error.detail += f" {reminder}" if inherited else ""
            raise
        mode: Mode = "replace" if may_replace else "add"
        dataset, is_new = self._store(name, file, digest(), table, options, mode)
        dataset.warnings += [reminder] if inherited and not is_same else []
        return dataset, is_new

    def reread(self, name: str, options: ReadOptions) -> Dataset:
        _refuse_example(name)
        existing = describe(row := self.get(name))
        with self.open_file(row["original_file"]) as file:
            table = self._read(name, file, options, existing.charset)
            if (
                options == existing.options
                and _profile_of(table).model_dump_json() == row["profile"]
            ):
                return existing
            return self._store(name, file, row["sha256"], table, options, "reread")[0]

    def add_example(self) -> None:
        if not self._find(EXAMPLE):
            with Path(__file__).with_name(f"{EXAMPLE}.csv").open("rb") as file:
                table = self._read(EXAMPLE, file, ReadOptions(), None, Limits())
                self._store(EXAMPLE, file, file_digest(file), table, ReadOptions(), "replace")

    def delete(self, name: str) -> None:
        _refuse_example(name)
        self.get(name)
        with self._database.write() as connection:
            self._remove(connection, name)
        self._ledger.collect()

    def open_file(self, key: str) -> IO[bytes]:
        try:
            return self._files.open(key)
        except FileNotFoundError:
            raise _gone() from None

    @contextmanager
    def open_original(self, name: str) -> Iterator["OpenFile"]:
        """For a model to read, so that the cells mean what they meant in training."""
        from linclf.tables.opening import OpenFile

        with self.open_file((row := self.get(name))["original_file"]) as file:
            yield OpenFile(file, FileOptions(**file_options(row)))

    def open_table(self, key: str) -> "Table":
        from linclf.tables.table import Table

        with self.open_file(key) as file:
            try:
                return Table.open(file)
            except ValueError:
                detail = "The dataset's stored table is damaged. Delete it and upload it again."
                raise Refusal(409, "dataset_damaged", detail) from None

    def _find(self, name: str) -> Row | None:
        return self._database.first(sa.select(datasets).where(datasets.c.name == name))

    def _read(
        self,
        name: str,
        file: IO[bytes],
        options: ReadOptions,
        charset: str | None,
        limits: Limits | None = None,
    ) -> "Table":
        # Arrow loads with the first upload, so a server that only predicts never pays for it.
        from linclf.tables.reader import read_file

        with showing_progress(self._database, name) as progress:
            table = read_file(file, options.with_charset(charset), limits or self._limits, progress)
        table.profile.charset = _profile_of(table).charset = charset
        return table

    def _store(
        self,
        name: str,
        file: IO[bytes],
        digest: str,
        table: "Table",
        options: ReadOptions,
        mode: Mode,
    ) -> tuple[Dataset, bool]:
        with self._ledger.draft("original", "arrow") as draft:
            original_file, table_file = draft.keys
            self._files.keep(original_file, file)
            with self._files.create(table_file) as stored:
                table.write(stored)
            row = {
                "name": name,
                "created_at": time.time(),
                "options": options.model_dump_json(),
                "sha256": digest,
                "bytes": file.seek(0, 2),
                "rows": table.all_rows,
                "column_count": len(table.profile.columns),
                "original_file": original_file,
                "table_file": table_file,
                "profile": _profile_of(table).model_dump_json(),
            }
            with self._database.write() as connection:
                replaced = self._remove(connection, name)
                if mode == "reread" and replaced != digest:
                    raise _gone()
                if mode == "add" and replaced not in (None, digest):
                    raise _name_taken(name)
                connection.execute(sa.insert(datasets).values(row))
                draft.keep(connection)
        if replaced:
            self._ledger.collect()
        return describe(row), replaced is None

    def _remove(self, connection: sa.Connection, name: str) -> str | None:
        """Returns the digest of what the name held."""
        self._database.take_turns(connection, _DATASET_LOCK)
        removal = sa.delete(datasets).where(datasets.c.name == name)
        kept = datasets.c["sha256", "original_file", "table_file"]
        digest, *keys = connection.execute(removal.returning(*kept)).first() or (None,)
        self._ledger.discard(connection, keys)
        return digest


def _profile_of(table: "Table") -> Profile:
    return table.whole or table.profile


def _gone() -> Refusal:
    detail = "The dataset was replaced or deleted meanwhile, or its file is lost."
    return Refusal(409, "dataset_gone", f"{detail} Try again, or upload it anew.")


def _name_taken(name: str) -> Refusal:
    way_out = "Choose a new `name`, or replace it with PUT or the client's `replace=True`."
    detail = f"The dataset {quoted(name)} holds another file. {way_out}"
    return Refusal(409, "dataset_exists", detail, dataset=name)


def _refuse_example(name: str) -> None:
    if name == EXAMPLE:
        raise Refusal(409, "read_only", f"{EXAMPLE} is built in and read-only. Use another name.")
