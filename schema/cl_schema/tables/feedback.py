"""Teaching sessions, and what long-term learning made of them."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY

from cl_schema.tables.base import metadata, moment, reference

_CONCEPT = "cl_store.concepts.concept_id"

feedback_sessions = Table(
    "feedback_sessions",
    metadata,
    Column("session_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections", index=True),
    Column("strategy", Text, nullable=False),
    Column("seed", Integer, nullable=False),
    Column("start_text", Text),
    # The concept that it started from, and its detectors at that time: later ones would already
    # know this session's judgements. A change of encoder clears the detectors.
    Column("start_concept", Text),
    Column("weights", ARRAY(HALFVEC)),
    Column("biases", ARRAY(REAL)),
    # The concept that its judgements count for: the one it corrects, or was last saved as.
    Column("concept_id", ForeignKey(_CONCEPT, ondelete="SET NULL"), index=True),
    # The labels that this concept stood for when the session began to speak for it.
    Column("labels", ARRAY(Text)),
    # Whether `define` made it. Commands do not take it for the open session.
    Column("definition", Boolean, nullable=False, server_default="false"),
    # The latest batch of questions.
    Column("asked", ARRAY(BigInteger), nullable=False, server_default="{}"),
    moment("started_at"),
    Column("saved_at", DateTime(timezone=True)),
)

# An image's latest row counts. The earlier ones are what undoing a round goes back to.
feedback_labels = Table(
    "feedback_labels",
    metadata,
    reference("session_id", "feedback_sessions", primary_key=True),
    # Round 0 holds the examples.
    Column("round", Integer, primary_key=True),
    # The image that was shown. The answer is about its picture, wherever that is now.
    Column("image_id", BigInteger, primary_key=True),
    reference("picture_id", "pictures", index=True),
    # Null for a skipped image.
    Column("relevant", Boolean),
    moment("judged_at"),
)

# Examples from outside the collection. The file's content is kept for the next encoder.
feedback_files = Table(
    "feedback_files",
    metadata,
    reference("session_id", "feedback_sessions", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("relevant", Boolean, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("embedding", HALFVEC),
)

consolidations = Table(
    "consolidations",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("stamp", Uuid, nullable=False, server_default=func.gen_random_uuid()),
    Column("method", Text, nullable=False),
    Column("sessions", Integer, nullable=False),
    Column("images", Integer, nullable=False),
    # How much wider a learned vector is than an embedding.
    Column("terms", Integer, nullable=False),
    moment("consolidated_at"),
)

# The moved embedding, then the low-rank terms. Any other image's is its embedding, then zeros.
learned_vectors = Table(
    "learned_vectors",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    Column("collection_id", Integer, nullable=False, index=True),
    Column("vector", HALFVEC, nullable=False),
)
