"""Images, their labels and their embeddings."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cl_schema.tables.base import metadata, moment, reference

# The folders and manifests that images came from.
sources = Table(
    "sources",
    metadata,
    Column("source_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    Column("origin", Text, nullable=False),
    # `cl_service.store.ingest.sources` explains the rest.
    Column("keyed", Boolean, nullable=False),
    Column("options", JSONB),
    Column("settings", JSONB, nullable=False, server_default="{}"),
    Column("keeps_keys", Boolean, nullable=False, server_default="false"),
    Column("vectors_digest", LargeBinary),
    moment("named_at"),
    UniqueConstraint("collection_id", "origin"),
)

images = Table(
    "images",
    metadata,
    Column("image_id", BigInteger, Identity(), primary_key=True),
    Column("collection_id", Integer, nullable=False),
    Column("source_id", Integer, nullable=False),
    Column("key", Text, nullable=False),
    # The file as its source names it, which stays the same when the whole source moves.
    Column("name", Text),
    Column("path", Text),
    Column("size", BigInteger),
    Column("modified_ns", BigInteger),
    Column("digest", LargeBinary),
    Column("missing", Boolean, nullable=False, server_default="false"),
    Column("status", Text, nullable=False),
    Column("error", Text),
    # For a failed image: 'private_host' if its address was refused, else null.
    Column("error_kind", Text),
    Column("width", Integer),
    Column("height", Integer),
    Column("taken_at", DateTime),
    Column("attributes", JSONB, nullable=False),
    Column("caption", Text),
    # Labels are arrays because they are written and read an image at a time, by the million.
    Column("tags", ARRAY(Text), nullable=False),
    Column("words", ARRAY(Text), nullable=False, server_default="{}"),
    Column("phrases", ARRAY(Text), nullable=False, server_default="{}"),
    # What the caption has yet to give: 'words' (and so phrases too), 'phrases', or null.
    Column("unparsed", Text),
    Index("images_by_key", "collection_id", "key"),
    Index("images_by_digest", "digest", postgresql_where=text("digest IS NOT NULL")),
    Index(
        "images_unready",
        "collection_id",
        "status",
        "image_id",
        postgresql_where=text("status <> 'ready'"),
    ),
    Index("images_missing", "collection_id", postgresql_where=text("missing")),
    Index(
        "images_unparsed",
        "collection_id",
        "image_id",
        postgresql_where=text("unparsed IS NOT NULL"),
    ),
)

# Repeats the image's key, so that scoring reads this table alone.
embeddings = Table(
    "embeddings",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    # A hash of the vector: images with equal content share it.
    Column("fingerprint", BigInteger, nullable=False),
    Column("collection_id", Integer, nullable=False),
    Column("key", Text, nullable=False),
    Column("embedding", HALFVEC, nullable=False),
    Index("embeddings_by_key", "collection_id", "key"),
    Index("embeddings_by_fingerprint", "fingerprint"),
)

# What an encoder that the collection is changing to has made of each image so far.
next_embeddings = Table(
    "next_embeddings",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    Column("collection_id", Integer, nullable=False),
    Column("encoder", Text, nullable=False),
    # What reading the file gave, for `image_states.settle`. Null for a ready embedding.
    Column("outcome", JSONB),
    Column("appearance", HALFVEC),
    Column("embedding", HALFVEC),
)

# Only the images that have a near-duplicate. A group goes by its first image.
duplicates = Table(
    "duplicates",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    Column("group_id", BigInteger, nullable=False, index=True),
    Column("collection_id", Integer, nullable=False),
)

# The paper's notation for a phrase: `flower-yellow:AMOD` for `yellow flower`.
notations = Table(
    "notations",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("phrase", Text, primary_key=True),
    Column("notation", Text, primary_key=True),
)
