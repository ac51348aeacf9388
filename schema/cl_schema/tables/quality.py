"""How good each concept's matches are, and how they have changed."""

from sqlalchemy import REAL, BigInteger, Column, Identity, Index, Integer, Table, Text

from cl_schema.tables.base import metadata, moment, reference

# As of the last time that the concept scored the whole collection. Null without matches.
estimates = Table(
    "estimates",
    metadata,
    reference("concept_id", "concepts", primary_key=True),
    reference("collection_id", "collections", primary_key=True),
    Column("estimated_precision", REAL),
    Column("estimated_recall", REAL),
)

concept_changes = Table(
    "concept_changes",
    metadata,
    Column("change_id", BigInteger, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    # No foreign key: the history outlasts the concept.
    Column("concept_id", Integer, nullable=False),
    Column("name", Text, nullable=False),
    # 'new', 'moved' or 'gone'.
    Column("change", Text, nullable=False),
    Column("matches", Integer, nullable=False),
    Column("gained", Integer, nullable=False),
    Column("lost", Integer, nullable=False),
    moment("changed_at"),
    Index("concept_changes_by_concept", "collection_id", "concept_id"),
)
