"""Create the tables."""

from alembic import op

from cl_schema.tables import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    metadata.create_all(op.get_bind())
    # The default storage moves a vector of 1,000 dimensions or more out of its row, which makes a
    # scan four times as slow. PLAIN would refuse one that is larger than a page.
    op.execute("ALTER TABLE cl_store.embeddings ALTER embedding SET STORAGE MAIN")
    op.execute("ALTER TABLE cl_store.concepts ALTER weights SET STORAGE MAIN")
    op.execute("ALTER TABLE cl_store.concepts ALTER biases SET STORAGE MAIN")
    op.execute("ALTER TABLE cl_store.concepts ALTER name SET STORAGE MAIN")
