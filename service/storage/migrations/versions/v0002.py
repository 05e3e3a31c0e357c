"""Evidence and traffic for each version, and its weights in its file alone."""

import orjson
import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text

revision = "v0002"
down_revision = "v0001"

_WEIGHT_FIELDS = ("weight_names", "weights", "bias")
_NEW_FIELDS: dict[str, object] = {
    "terms": "plain",
    "max_pairs": None,
    "weight": None,
    "group_by": None,
    "order_by": None,
    "pairs": [],
    "dataset_sha256": None,
    "cross_validation": None,
    "threshold": None,
    "threshold_goal": None,
    "promotion": None,
}


def _of_version() -> list[Column[str] | Column[int]]:
    return [Column("name", Text, primary_key=True), Column("version", Integer, primary_key=True)]


def upgrade() -> None:
    op.add_column("models", Column("live_since", Double))
    op.add_column("versions", Column("held_out", Text))
    op.add_column("jobs", Column("result_file", Text))
    op.add_column("jobs", Column("original_file", Text))
    op.create_table(
        "readings",
        Column("name", Text, primary_key=True),
        Column("progress", Double, nullable=False),
        Column("shown_at", Double, nullable=False),
    )
    op.create_table(
        "evaluations",
        *_of_version(),
        Column("table_digest", Text, primary_key=True),
        Column("created_at", Double, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "traffic",
        *_of_version(),
        Column("hour", Integer, primary_key=True, index=True),
        Column("rows", BigInteger, nullable=False),
        Column("counts", LargeBinary, nullable=False),
    )
    op.create_table(
        "drift",
        *_of_version(),
        Column("status", Text, nullable=False),
        Column("effect", Double, nullable=False),
        Column("rows", BigInteger, nullable=False),
        Column("judged_at", Double, nullable=False),
    )
    _convert_versions(op.get_bind())
    _convert_results(op.get_bind())


def _converted(text: str) -> dict[str, object]:
    stored = orjson.loads(text)
    return _NEW_FIELDS | {name: x for name, x in stored.items() if name not in _WEIGHT_FIELDS}


def _convert_versions(connection: sa.Connection) -> None:
    """A row at a time, since each may be large."""
    versions = sa.table("versions", *map(sa.column, ("file", "document", "held_out")))
    for file in connection.scalars(sa.select(versions.c.file)).all():
        own = versions.c.file == file
        text = connection.execute(sa.select(versions.c.document).where(own)).scalar_one()
        document, held_out = _converted(text), None
        if isinstance(metrics := document["validation_metrics"], dict):
            figures = {name: metrics.get(name) for name in ("rows", "accuracy", "roc_auc")}
            source = {"source": "validation", "dataset": document["dataset"]}
            held_out = orjson.dumps(source | figures).decode()
        changes = {"document": orjson.dumps(document).decode(), "held_out": held_out}
        connection.execute(sa.update(versions).where(own).values(changes))


def _convert_results(connection: sa.Connection) -> None:
    jobs = sa.table("jobs", *map(sa.column, ("id", "kind", "result")))
    has_version = jobs.c.kind.in_(("train", "tune", "update")) & jobs.c.result.is_not(None)
    for job_id in connection.scalars(sa.select(jobs.c.id).where(has_version)).all():
        own = jobs.c.id == job_id
        text = connection.execute(sa.select(jobs.c.result).where(own)).scalar_one()
        result = {"evaluations": [], "changes": []} | _converted(text)
        connection.execute(sa.update(jobs).where(own).values(result=orjson.dumps(result).decode()))
