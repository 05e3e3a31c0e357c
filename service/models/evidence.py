"""The evaluations that a version keeps: one for each table, and only the latest ones."""

import time
from dataclasses import dataclass

import orjson
import sqlalchemy as sa

from linclf.model.report import Evaluation
from service.models import documents
from service.models.documents import Document
from service.storage.tables import evaluations, of_version, versions

_KEPT = 20


@dataclass(frozen=True)
class Evidence:
    evaluation: Evaluation
    dataset: str
    sha256: str | None
    table_digest: str  # of the file and of the overrides that it was read with
    is_held_out: bool


def keep(connection: sa.Connection, name: str, version: int, evidence: Evidence) -> Document:
    """Returns it as the version lists it. Nothing is kept for a version that is gone."""
    now, own = time.time(), of_version(evaluations, name, version)
    origin = {"dataset": evidence.dataset, "dataset_sha256": evidence.sha256}
    document = origin | {"created_at": documents.timestamp(now)} | evidence.evaluation.model_dump()
    query = sa.select(versions.c.held_out).where(of_version(versions, name, version))
    if not (row := connection.execute(query.with_for_update()).first()):
        return document
    newest = sa.select(evaluations.c.table_digest).where(own)
    newest = newest.order_by(evaluations.c.created_at.desc()).limit(_KEPT - 1)
    digest = evaluations.c.table_digest
    connection.execute(sa.delete(evaluations).where(own, digest == evidence.table_digest))
    connection.execute(sa.delete(evaluations).where(own, digest.not_in(newest)))
    connection.execute(
        sa.insert(evaluations).values(
            name=name,
            version=version,
            table_digest=evidence.table_digest,
            created_at=now,
            document=orjson.dumps(document).decode(),
        )
    )
    has_own = row.held_out and orjson.loads(row.held_out)["source"] != "evaluation"
    if evidence.is_held_out and not has_own:
        figure = documents.held_out("evaluation", evidence.dataset, evidence.evaluation)
        change = sa.update(versions).where(of_version(versions, name, version))
        connection.execute(change.values(held_out=figure))
    return document


def kept(connection: sa.Connection, name: str, version: int) -> list[Document]:
    """Newest first."""
    query = sa.select(evaluations.c.document).where(of_version(evaluations, name, version))
    return list(
        map(orjson.loads, connection.scalars(query.order_by(evaluations.c.created_at.desc())))
    )
