"""Runs inside the transaction that `service.storage.schema` holds."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
