"""What `discover` has found."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from cl_schema.tables.base import metadata, reference

# A row outlives a concept that a person removes, so that it is not discovered again.
discoveries = Table(
    "discoveries",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("stem", Text, primary_key=True),
    # The ids of images that matched, to learn it from under an encoder that cannot read its name.
    Column("examples", ARRAY(BigInteger), nullable=False),
)

# The collection as it was at the latest discovery.
discovery_runs = Table(
    "discovery_runs",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    # Its stamps of embeddings and labels.
    Column("stamps", Text, nullable=False),
    Column("embedded", Integer, nullable=False),
)
