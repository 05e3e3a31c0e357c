"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "v0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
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
    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("last_version", Integer, nullable=False),
        Column("live_version", Integer),
    )
    op.create_table(
        "versions",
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
    )
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("model", Text),
        Column("status", Text, nullable=False, index=True),
        Column("progress", Double, nullable=False),
        Column("idempotency_key", Text, unique=True),
        Column("fingerprint", Text, nullable=False),
        Column("table_file", Text),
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
    )
    op.create_table(
        "loose_files",
        Column("key", Text, primary_key=True),
        Column("is_garbage", Boolean, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "secrets",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
