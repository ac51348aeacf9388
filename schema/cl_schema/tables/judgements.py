"""What people said: facts about pictures, and the rules that rename, merge and hide labels."""

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from cl_schema.tables.base import metadata, moment, reference

# A picture that somebody has judged, with what it takes to know it again in any file.
pictures = Table(
    "pictures",
    metadata,
    Column("picture_id", BigInteger, Identity(), primary_key=True),
    reference("collection_id", "collections", index=True),
    Column("digest", LargeBinary),
    Column("fingerprint", BigInteger),
    Column("embedding", HALFVEC),
    Column("appearance", HALFVEC),
)

# The images that show each of those pictures now.
picture_images = Table(
    "picture_images",
    metadata,
    reference("image_id", "images", primary_key=True),
    reference("picture_id", "pictures", index=True),
)

# An image shrunk to a few pixels, which stay the same when its file is resized or saved again.
appearances = Table(
    "appearances",
    metadata,
    Column("image_id", BigInteger, primary_key=True, autoincrement=False),
    Column("appearance", HALFVEC, nullable=False),
)

# Every judgement ever made. Rows are never updated.
judgement_history = Table(
    "judgement_history",
    metadata,
    Column("judgement_id", BigInteger, Identity(), primary_key=True),
    reference("picture_id", "pictures", index=True),
    # The question: whether the picture shows any of these labels of that collection.
    Column(
        "concept_collection_id",
        ForeignKey("cl_store.collections.collection_id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("labels", ARRAY(Text), nullable=False),
    # The concept's name and the image's key, as the person saw them.
    Column("concept", Text, nullable=False),
    Column("key", Text, nullable=False),
    # Null takes back what was said before.
    Column("present", Boolean),
    Column("author", Text),
    moment("judged_at"),
    # The teaching session in which it was given, which may have been discarded since.
    Column("session_id", Integer),
    # The one earlier row that this cancels. Whatever was said before that row holds again.
    Column("takes_back", BigInteger),
    Index("judgements_taken_back", "takes_back", postgresql_where=text("takes_back IS NOT NULL")),
)

# What follows from the history for today's images and concepts. It decides the match at once, and
# outranks labels in training.
judgements = Table(
    "judgements",
    metadata,
    reference("concept_id", "concepts", primary_key=True),
    reference("image_id", "images", primary_key=True, index=True),
    Column("present", Boolean, nullable=False),
    moment("judged_at"),
    Column("author", Text),
)

# Renames, merges and hidden labels, in order. `cl_service.store.judging.rules` has the fields.
rules = Table(
    "rules",
    metadata,
    Column("rule_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections", index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("target", Text),
    Column("parent", Text),
    Column("new_name", Boolean, nullable=False),
    Column("author", Text),
    moment("made_at"),
)

# What the rules make of each spelling, for the views. A label without a target is hidden.
label_rules = Table(
    "label_rules",
    metadata,
    reference("collection_id", "collections", primary_key=True),
    Column("label", Text, primary_key=True),
    Column("target", Text),
)
