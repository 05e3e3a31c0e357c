"""Versions: each an immutable file, made visible by one transaction."""

import io
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa

from linclf.errors import InputError, quoted
from linclf.model import npz
from linclf.model.explain import explain_weights
from linclf.model.model import Model
from service.logs import log
from service.models.schemas import Source, VersionDetails, VersionSummary
from service.problems import Refusal
from service.storage.database import Database, Row
from service.storage.files import Files
from service.storage.ledger import Ledger
from service.storage.tables import models, versions

Document = dict[str, Any]

_JOINED = versions.join(models, models.c.name == versions.c.name)
_IS_LIVE = sa.func.coalesce(versions.c.version == models.c.live_version, sa.false()).label("live")
_SUMMARY = sa.select(
    _IS_LIVE, *(versions.c[name] for name in VersionSummary.model_fields if name != "live")
).select_from(_JOINED)
# What a version that was stored before these fields existed has for them.
_LATER_FIELDS: Document = {
    "terms": "plain",
    "max_pairs": None,
    "weight": None,
    "group_by": None,
    "order_by": None,
    "pairs": [],
}


class Superseded(Exception):
    """The version that an update was learning on from was deleted, or is no longer live."""


class ModelStore:
    def __init__(self, database: Database, files: Files, ledger: Ledger) -> None:
        self._database, self._files, self._ledger = database, files, ledger

    def locate(self, name: str, version: int | None) -> Row:
        """The `version` and its `file`. With no version given, the live one."""
        return self._get(name, version, sa.select(versions.c.version, versions.c.file))

    def document(self, name: str, version: int | None) -> Document:
        return _document(dict(self._get(name, version, sa.select(versions, _IS_LIVE))))

    def load(self, name: str, located: Row) -> Model:
        try:
            with self._files.open(located["file"]) as file:
                return npz.read(file, limits=None)
        except (FileNotFoundError, InputError):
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
        return self._database.page(query, limit, offset)

    def versions_page(self, name: str, limit: int, offset: int) -> dict[str, Any]:
        query = _SUMMARY.where(versions.c.name == name).order_by(versions.c.version.desc())
        page = self._database.page(query, limit, offset)
        if not page["total"]:
            raise _no_model(name)
        return page

    def publish(
        self,
        name: str,
        model: Model,
        source: Source,
        *,
        promote: bool,
        parent: int | None = None,
        parent_must_be_live: bool = False,
        alongside: Callable[[sa.Connection, Document], None] | None = None,
    ) -> Document:
        """Adds a version. `alongside` runs in the same transaction, and may raise to undo it."""
        training, validation = model.training, model.training.validation_metrics
        row: dict[str, Any] = {
            "name": name,
            "source": source,
            "algorithm": training.algorithm,
            "dataset": training.dataset and training.dataset.replace("\0", ""),
            "learning_rate": model.state.learning_rate,
            "training_accuracy": training.training_metrics.accuracy,
            "validation_accuracy": validation and validation.accuracy,
            "document": _details(model, parent).model_dump_json(),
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
                is_replaced = parent_must_be_live and head["live_version"] != parent
                if is_replaced or (parent and not _exists(connection, name, parent)):
                    raise Superseded
                number = head["last_version"] + 1
                live = number if promote else head["live_version"]
                _set(connection, name, last_version=number, live_version=live)
                row |= {"version": number, "file": draft.keys[0], "created_at": time.time()}
                connection.execute(sa.insert(versions).values(row))
                document = _document(row | {"live": promote})
                if alongside:
                    alongside(connection, document)
                draft.keep(connection)
        return document

    def promote(self, name: str, version: int) -> None:
        with self._database.write() as connection:
            _lock(connection, name)
            if not _exists(connection, name, version):
                raise _no_version(name, version)
            _set(connection, name, live_version=version)

    def delete(self, name: str, version: int | None) -> None:
        """One version, or with None the whole model."""
        with self._database.write() as connection:
            live = _lock(connection, name)["live_version"]
            if version is None:
                _set(connection, name, live_version=None)
            elif version == live:
                raise Refusal(
                    409,
                    "version_is_live",
                    f"Version {version} is live. Make another one live first, or delete the model.",
                )
            which = versions.c.name == name if version is None else _is(name, version)
            keys = connection.scalars(
                sa.delete(versions).where(which).returning(versions.c.file)
            ).all()
            if not keys:
                raise _no_model(name) if version is None else _no_version(name, version)
            self._ledger.discard(connection, keys)
        self._ledger.collect()

    def _get(self, name: str, version: int | None, query: sa.Select[*tuple[Any, ...]]) -> Row:
        wanted = _is(name, version or models.c.live_version)
        if row := self._database.first(query.select_from(_JOINED).where(wanted)):
            return row
        any_version = sa.select(versions.c.version).where(versions.c.name == name).limit(1)
        if not self._database.first(any_version):
            raise _no_model(name)
        if version:
            raise _no_version(name, version)
        raise Refusal(
            404,
            "no_live_version",
            f"No version of {quoted(name)} is live. Promote one, or name one with ?version=.",
        )


def _is(name: str, version: Any) -> sa.ColumnElement[bool]:
    return sa.and_(versions.c.name == name, versions.c.version == version)


def _exists(connection: sa.Connection, name: str, version: int) -> bool:
    return bool(connection.execute(sa.select(versions.c.file).where(_is(name, version))).first())


def _lock(connection: sa.Connection, name: str) -> Row:
    """The model's row, held so that changes to one model happen one after another."""
    query = sa.select(models).where(models.c.name == name).with_for_update()
    if head := connection.execute(query).mappings().first():
        return head
    raise _no_model(name)


def _set(connection: sa.Connection, name: str, **values: Any) -> None:
    connection.execute(sa.update(models).where(models.c.name == name).values(values))


def _details(model: Model, parent: int | None) -> VersionDetails:
    explained = explain_weights(model, named_only=True)
    names = [variable.name for variable in model.encoder.variables]
    return VersionDetails(
        **dict(model.training),
        parent_version=parent,
        features=model.features,
        categorical=[each.name for each in model.encoder.inputs if each.level_names],
        pairs=[[names[at] for at in table.variables] for table in model.encoder.weight_tables()],
        weight_names=[weight.name for weight in explained.weights],
        weights=[
            [w.standardized[at] for w in explained.weights] for at in range(len(explained.bias))
        ],
        bias=explained.bias,
    )


def _document(row: dict[str, Any]) -> Document:
    created_at = datetime.fromtimestamp(row["created_at"], UTC).isoformat().replace("+00:00", "Z")
    identity = {field: row[field] for field in ("name", "version", "live", "source")}
    return {**identity, "created_at": created_at, **_LATER_FIELDS, **orjson.loads(row["document"])}


def _no_model(name: str) -> Refusal:
    detail = f"There is no model {quoted(name)}. Train it, or see GET /models."
    return Refusal(404, "model_not_found", detail)


def _no_version(name: str, version: int) -> Refusal:
    detail = f"The model {quoted(name)} has no version {version}. Its /versions lists them."
    return Refusal(404, "version_not_found", detail)
