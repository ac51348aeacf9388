"""Collections, and what belongs to the database as a whole."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import Column, ForeignKey, Identity, Integer, Table, Text, Uuid, func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cl_schema.tables.base import counter, metadata, moment, reference

collections = Table(
    "collections",
    metadata,
    Column("collection_id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # Name and width; for an encoder that we can run, also its revision and preprocessing.
    Column("encoder", JSONB, nullable=False),
    counter("images"),
    # A stamp is drawn anew whenever what it stands for changes. Unlike a count, it cannot come
    # round again after a restore, so it can key a cache outside the database.
    *(
        Column(f"{subject}_stamp", Uuid, nullable=False, server_default=func.gen_random_uuid())
        for subject in ("embeddings", "labels", "concepts")
    ),
    Column("duplicates_found_at_stamp", Uuid),
    Column("trained_at_stamp", Text),
    Column("train_options", JSONB),
    moment("created_at"),
    # The encoder that it is changing to, if any.
    Column("next_encoder", JSONB),
)

# Whose concepts answer for a collection: its own, and those of the collections applied to it.
applied_collections = Table(
    "applied_collections",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column(
        "source_id",
        ForeignKey("cl_store.collections.collection_id", ondelete="CASCADE"),
        primary_key=True,
    ),
    # The two names, which never change. They spare the views two joins, and Postgres reorders
    # only eight tables at a time: those saved are left for the user's own.
    Column("collection", Text, nullable=False),
    Column("source", Text, nullable=False),
    # The source's concepts that give way to another source's of the same name.
    Column("hidden", ARRAY(Integer), nullable=False, server_default="{}"),
)

# Collections that were applied to another, and will be again once both have one encoder.
paused_collections = Table(
    "paused_collections",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column(
        "source_id",
        ForeignKey("cl_store.collections.collection_id", ondelete="CASCADE"),
        primary_key=True,
    ),
)

text_vectors = Table(
    "text_vectors",
    metadata,
    Column("encoder", Text, primary_key=True),
    Column("text_digest", Uuid, primary_key=True),
    Column("vector", HALFVEC, nullable=False),
)

# One row: the digest of the view and function definitions that are installed.
routines = Table("routines", metadata, Column("digest", Text, primary_key=True))
