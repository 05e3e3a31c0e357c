"""Versions: each an immutable file, made visible by one transaction."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from linclf.errors import InputError, quoted
from linclf.model import npz
from linclf.model.model import Model
from service.jobs.store import cancel_jobs
from service.logs import log
from service.models import documents, evidence
from service.models.changes import changes_for_callers
from service.models.documents import Document
from service.models.schemas import Promoted, Source, VersionSummary
from service.problems import Refusal
from service.storage.database import Database, Row
from service.storage.files import Files, S3Files
from service.storage.ledger import Ledger
from service.storage.tables import drift, evaluations, jobs, models, of_version, traffic, versions

_JOINED = versions.join(models, models.c.name == versions.c.name)
_IS_LIVE = sa.func.coalesce(versions.c.version == models.c.live_version, sa.false()).label("live")
_SUMMARY = sa.select(
    _IS_LIVE,
    drift.c.status.label("drift"),
    *(versions.c[name] for name in VersionSummary.model_fields if name in versions.c),
).select_from(
    _JOINED.outerjoin(drift, of_version(drift, versions.c.name, versions.c.version) & _IS_LIVE)
)


class Superseded(Exception):
    """The version that a new one was made from, or set against, is gone or no longer live."""


@dataclass(frozen=True)
class Placing:
    """Where a new version comes from, and whether it goes live."""

    source: Source
    promote: bool | Promoted
    # A version that was asked for later keeps its place. None: now.
    requested_at: float | None = None
    parent: int | None = None
    parent_must_be_live: bool = False

    def settled(self, head: Row) -> tuple[bool, Promoted | None]:
        """Against the model's row as it now is."""
        live = head["live_version"]
        if self.parent_must_be_live and live != self.parent:
            raise Superseded
        verdict = None if isinstance(self.promote, bool) else self.promote
        if verdict and verdict.live_version != live:
            raise Superseded
        is_wanted = verdict.promoted if verdict else self.promote is True
        is_late = live and self.requested_at and self.requested_at < (head["live_since"] or 0)
        if is_wanted and is_late and not self.parent_must_be_live:
            reason = f"Version {live} was made live by a later request, and stays so."
            return False, Promoted(promoted=False, reason=reason, live_version=live)
        return is_wanted, verdict


class ModelStore:
    def __init__(self, database: Database, files: Files, ledger: Ledger) -> None:
        self._database, self._files, self._ledger = database, files, ledger
        self.is_remote = isinstance(files, S3Files)

    def locate(self, name: str, version: int | None) -> Row:
        """The `version` and its `file`. With no version given, the live one."""
        return self._get(name, version, sa.select(versions.c.version, versions.c.file))

    def document(self, name: str, version: int | None) -> Document:
        """Without its weights."""
        row = self._get(name, version, sa.select(versions, _IS_LIVE))
        with self._database.engine.connect() as connection:
            return documents.of_row(row, evidence.kept(connection, name, row["version"]), [])

    def with_weights(self, document: Document) -> Document:
        """They are empty if the version's file is gone or damaged."""
        name, model = document["name"], None
        try:
            model = self.load(name, self.locate(name, document["version"]))
        except Refusal as refusal:
            if not (refusal.status == 404 or refusal.code == "model_damaged"):
                raise
            document["warnings"].append(f"It has no weights to show. {refusal.detail}")
        return document | documents.weight_fields(model)

    def load(self, name: str, located: Row) -> Model:
        try:
            with self._files.open(located["file"]) as file:
                return npz.read(file, limits=None)
        except FileNotFoundError, InputError:
            version = self.locate(name, located["version"])["version"]
            log.error("The file %s of %s version %d is damaged", located["file"], name, version)
            raise Refusal(
                503,
                "model_damaged",
                f"The file of {quoted(name)} version {version} is damaged or lost. Make another "
                "version live, or restore the file from a backup.",
            ) from None

    def page(self, limit: int, offset: int) -> dict[str, Any]:
        """Each model's live version, or its newest if none is live."""
        others = versions.alias()
        newest = sa.select(sa.func.max(others.c.version)).where(others.c.name == models.c.name)
        shown = sa.func.coalesce(models.c.live_version, newest.scalar_subquery())
        query = _SUMMARY.where(versions.c.version == shown).order_by(models.c.name)
        return self._summaries(query, limit, offset)

    def versions_page(self, name: str, limit: int, offset: int) -> dict[str, Any]:
        query = _SUMMARY.where(versions.c.name == name).order_by(versions.c.version.desc())
        page = self._summaries(query, limit, offset)
        if not page["total"]:
            raise _no_model(name)
        return page

    def publish(
        self,
        name: str,
        model: Model,
        placing: Placing,
        tested: evidence.Evidence | None = None,
        alongside: Callable[[sa.Connection, Document], None] | None = None,
    ) -> Document:
        """Adds a version. `alongside` runs in the same transaction, and may raise to undo it."""
        training, validation = model.training, model.training.validation_metrics
        row: dict[str, Any] = {
            "name": name,
            "source": placing.source,
            "algorithm": training.algorithm,
            "dataset": training.dataset and training.dataset.replace("\0", ""),
            "learning_rate": model.state.learning_rate,
            "training_accuracy": training.training_metrics.accuracy,
            "validation_accuracy": validation and validation.accuracy,
            "held_out": documents.own_held_out(model),
        }
        content = npz.to_bytes(model, with_sample=True)
        # A version that could not be opened again must never be acknowledged.
        npz.read(io.BytesIO(content), limits=None)
        with self._ledger.draft("npz") as draft:
            with self._files.create(draft.keys[0]) as file:
                file.write(content)
            with self._database.write() as connection:
                self._database.insert_new(connection, models, name=name, last_version=0)
                head = _lock(connection, name)
                if placing.parent and not _stored(connection, name, placing.parent):
                    raise Superseded
                (promote, verdict), number = placing.settled(head), head["last_version"] + 1
                row |= {"version": number, "file": draft.keys[0], "created_at": time.time()}
                row["document"] = documents.details(
                    model, placing.parent, verdict
                ).model_dump_json()
                connection.execute(sa.insert(versions).values(row))
                _set(connection, name, last_version=number)
                changes = (
                    _make_live(connection, head, number, placing.requested_at) if promote else []
                )
                kept = [evidence.keep(connection, name, number, tested)] if tested else []
                document = documents.of_row(row | {"live": promote}, kept, changes)
                if verdict and not promote:
                    document["warnings"].append(f"It did not go live. {verdict.reason}")
                if alongside:
                    alongside(connection, document)
                draft.keep(connection)
        return document

    def promote(self, name: str, version: int) -> Document:
        with self._database.write() as connection:
            head = _lock(connection, name)
            if not (row := _stored(connection, name, version)):
                raise _no_version(name, version)
            changes = _make_live(connection, head, version, None)
            kept = evidence.kept(connection, name, version)
        return documents.of_row({**row, "live": True}, kept, changes)

    def delete(self, name: str, version: int | None) -> None:
        """One version, or with None the whole model and the jobs that would bring it back."""
        with self._database.write() as connection:
            self._database.insert_new(connection, models, name=name, last_version=0)
            head, stopped = _lock(connection, name), 0
            if version is None:
                _set(connection, name, live_version=None)
                stopped = cancel_jobs(connection, jobs.c.model == name)
            elif version == head["live_version"]:
                raise Refusal(
                    409,
                    "version_is_live",
                    f"Version {version} is live. Make another one live first, or delete the model.",
                )

            def removal(table: sa.Table) -> sa.Delete:
                return sa.delete(table).where(of_version(table, name, version or table.c.version))

            keys = connection.scalars(removal(versions).returning(versions.c.file)).all()
            if not (keys or stopped):
                raise (
                    _no_version(name, version)
                    if version and head["last_version"]
                    else _no_model(name)
                )
            for table in (evaluations, traffic, drift):
                connection.execute(removal(table))
            self._ledger.discard(connection, keys)
        self._ledger.collect()

    def _summaries(self, query: sa.Select[*tuple[Any, ...]], limit: int, offset: int) -> Document:
        page = self._database.page(query, limit, offset)
        for item in page["items"]:
            item["held_out"] = item["held_out"] and orjson.loads(item["held_out"])
        return page

    def _get(self, name: str, version: int | None, query: sa.Select[*tuple[Any, ...]]) -> Row:
        wanted = of_version(versions, name, version or models.c.live_version)
        if row := self._database.look_up(query.select_from(_JOINED).where(wanted)):
            return row
        any_version = sa.select(versions.c.version).where(versions.c.name == name).limit(1)
        if not self._database.look_up(any_version):
            raise _no_model(name)
        if version:
            raise _no_version(name, version)
        raise Refusal(
            404,
            "no_live_version",
            f"No version of {quoted(name)} is live. Promote one, or name one with ?version=.",
        )


def _stored(connection: sa.Connection, name: str, version: int | None) -> Row | None:
    query = sa.select(versions).where(of_version(versions, name, version))
    return connection.execute(query).mappings().first()


def _make_live(
    connection: sa.Connection, head: Row, version: int, since: float | None
) -> list[str]:
    """Returns what that changes for callers."""
    since = max(since or time.time(), head["live_since"] or 0)
    _set(connection, head["name"], live_version=version, live_since=since)
    both = [_stored(connection, head["name"], each) for each in (head["live_version"], version)]
    found = [orjson.loads(row["document"]) for row in both if row]
    return changes_for_callers(*found) if len(found) == 2 else []


def _lock(connection: sa.Connection, name: str) -> Row:
    """The model's row, held so that changes to one model happen one after another."""
    query = sa.select(models).where(models.c.name == name).with_for_update()
    if head := connection.execute(query).mappings().first():
        return head
    raise _no_model(name)


def _set(connection: sa.Connection, name: str, **values: Any) -> None:
    connection.execute(sa.update(models).where(models.c.name == name).values(values))


def _no_model(name: str) -> Refusal:
    detail = f"There is no model {quoted(name)}. Train it, or see GET /models."
    return Refusal(404, "model_not_found", detail)


def _no_version(name: str, version: int) -> Refusal:
    detail = f"The model {quoted(name)} has no version {version}. Its /versions lists them."
    return Refusal(404, "version_not_found", detail)
