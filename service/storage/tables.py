"""The schema. A change here needs a migration, and a test checks that the two agree."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    and_,
)

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("column_count", Integer, nullable=False),
    Column("original_file", Text, nullable=False),
    Column("table_file", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("options", Text, nullable=False),
    Column("profile", Text, nullable=False),
)

readings = Table(
    "readings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("progress", Double, nullable=False),
    Column("shown_at", Double, nullable=False),
)

# A row outlives its model's deletion, so that version numbers are never used again.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_version", Integer, nullable=False),
    Column("live_version", Integer),
    # When the request came that made it live.
    Column("live_since", Double),
)

versions = Table(
    "versions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("file", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("algorithm", Text, nullable=False),
    Column("dataset", Text),
    Column("learning_rate", Double, nullable=False),
    Column("training_accuracy", Double, nullable=False),
    Column("validation_accuracy", Double),
    Column("created_at", Double, nullable=False),
    Column("document", Text, nullable=False),
    Column("held_out", Text),
)


def _about_versions(name: str, *columns: Column[Any]) -> Table:
    """Its rows go when their version does."""
    keys = Column("name", Text, primary_key=True), Column("version", Integer, primary_key=True)
    return Table(name, metadata, *keys, *columns)


evaluations = _about_versions(
    "evaluations",
    Column("table_digest", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("document", Text, nullable=False),
)

traffic = _about_versions(
    "traffic",
    Column("hour", Integer, primary_key=True, index=True),
    Column("rows", BigInteger, nullable=False),
    Column("counts", LargeBinary, nullable=False),
)

drift = _about_versions(
    "drift",
    Column("status", Text, nullable=False),
    Column("effect", Double, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("judged_at", Double, nullable=False),
)


def of_version(table: Table, name: Any, version: Any) -> ColumnElement[bool]:
    return and_(table.c.name == name, table.c.version == version)


jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("model", Text),
    Column("status", Text, nullable=False, index=True),
    Column("progress", Double, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text, nullable=False),
    Column("table_file", Text),
    # Only a worker that holds the current turn may write to the job.
    Column("turn", Integer, nullable=False),
    Column("dispatched", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("beats", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("error", Text),
    Column("request", Text),
    Column("result", Text),
    Column("costs", LargeBinary, nullable=False),
    Column("result_file", Text),
    # The file that `table_file` was read from, for a table larger than memory.
    Column("original_file", Text),
)

ACTIVE = ("queued", "running")
IS_ACTIVE = jobs.c.status.in_(ACTIVE)

loose_files = Table(
    "loose_files",
    metadata,
    Column("key", Text, primary_key=True),
    Column("is_garbage", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
