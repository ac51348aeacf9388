"""Concepts, their detectors and their matches."""

from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cl_schema.tables.base import counter, metadata, moment, reference


def _learnt_columns() -> list[Column[Any]]:
    """What learning gives a concept, first in a draft and then in the concept itself."""
    return [
        Column("name", Text, nullable=False),
        Column("kind", Text, nullable=False),
        counter("positives"),
        Column("threshold", REAL),
        Column("visualness", REAL),
        Column("visual", Boolean, nullable=False, server_default="true"),
        Column("biases", ARRAY(REAL)),
        # Null in a retired concept, which keeps its id and its judgements in case it comes back.
        Column("weights", ARRAY(HALFVEC)),
        # The labels, as images carry them, that count as this concept.
        Column("labels", ARRAY(Text), nullable=False, server_default="{}"),
        # Objects of `detector` (an index into the weights), `title`, `context` and `positives`.
        Column("subconcepts", JSONB, nullable=False, server_default="[]"),
        # The settings and the evidence that it was learnt from, to tell when to learn it again.
        Column("recipe", JSONB),
        Column("evidence", LargeBinary),
        # Label issues, the most confident first. Missing labels are positive, doubtful negative.
        Column("issue_images", ARRAY(BigInteger), nullable=False, server_default="{}"),
        Column("issue_confidences", ARRAY(REAL), nullable=False, server_default="{}"),
    ]


concepts = Table(
    "concepts",
    metadata,
    Column("concept_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    counter("version"),
    moment("trained_at"),
    # The concept's identity: its first name, without regard to spelling. It never changes.
    Column("stem", Text, nullable=False),
    *_learnt_columns(),
    # The `kind` and `recipe` that it had before labels of its name arrived, in case they go again.
    Column("before_labels", JSONB),
    Column("category", Text, nullable=False, server_default="other"),
    # A person chose the category, so training leaves it alone.
    Column("category_chosen", Boolean, nullable=False, server_default="false"),
    UniqueConstraint("collection_id", "stem"),
    Index("concepts_by_name", "name"),
)

# The collections whose concepts still have the stems of an earlier release.
outdated_stems = Table(
    "outdated_stems", metadata, reference("collection_id", "collections", primary_key=True)
)

# What a collection's captions say about its words: `cl_service.sources.text.lexicon`.
lexicons = Table(
    "lexicons",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    # How many images had a caption when it was found.
    Column("captions", Integer, nullable=False),
    Column("compounds", JSONB, nullable=False),
    Column("roles", JSONB, nullable=False),
    Column("kept", ARRAY(Text), nullable=False),
)

# Concepts that are learnt but not yet published, so that readers see a batch whole or not at all.
drafts = Table(
    "drafts",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("batch", Text, primary_key=True),
    Column("stem", Text, primary_key=True),
    Column("aliases", ARRAY(Text), nullable=False),
    *_learnt_columns(),
)

# Every spelling that a concept, or one of its detectors, answers to, as cl_store.fold gives it.
concept_names = Table(
    "concept_names",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("name", Text, primary_key=True),
    reference("concept_id", "concepts", index=True),
    Column("detector", SmallInteger),
)

relations = Table(
    "relations",
    metadata,
    reference("concept_id", "concepts", primary_key=True),
    # Near-duplicate concepts share a leader.
    Column("leader_id", Integer, nullable=False),
    Column("neighbours", ARRAY(Integer), nullable=False),
    Column("similarities", ARRAY(REAL), nullable=False),
)

# `matches` holds every image of the collection that scores at least `floor`, which lies at or
# below the threshold. That is what lets a ranking be read from an index and still be exact.
floors = Table(
    "floors",
    metadata,
    reference("concept_id", "concepts", primary_key=True),
    reference("collection_id", "collections", primary_key=True),
    Column("floor", REAL, nullable=False),
)

matches = Table(
    "matches",
    metadata,
    Column("image_id", BigInteger, nullable=False),
    Column("concept_id", Integer, nullable=False),
    Column("collection_id", Integer, nullable=False),
    Column("score", REAL, nullable=False),
    Column("present", Boolean, nullable=False),
    # The best of those present among its item's images. Finding it in a query costs a sort.
    Column("leads", Boolean, nullable=False),
    Index("matches_by_score", "concept_id", "collection_id", text("score DESC")),
    Index("matches_by_image", "image_id"),
)
