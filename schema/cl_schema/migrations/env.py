"""Runs the migrations on the connection, and inside the transaction, that the caller hands over."""

from alembic import context

from cl_schema.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table_schema=metadata.schema,
)
context.run_migrations()
