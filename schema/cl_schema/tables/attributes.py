"""Single-valued attributes of items."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.dialects.postgresql import ARRAY

from cl_schema.tables.base import metadata, moment, reference

attributes = Table(
    "attributes",
    metadata,
    Column("attribute_id", Integer, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    Column("name", Text, nullable=False),
    # Where the given values are: a member of `images.attributes`, or else a column of the user's
    # table (its schema and its name), which holds the keys in `key_column`.
    Column("column_name", Text, nullable=False),
    Column("table_name", ARRAY(Text)),
    Column("key_column", Text),
    Column("picture_only", Boolean, nullable=False),
    Column("further_values", ARRAY(Text), nullable=False),
    # Of the last fill: a digest of all that it depended on, its values, and its assessment.
    Column("stamp", Text),
    Column("filled_at", DateTime(timezone=True)),
    Column("known_values", ARRAY(Text), nullable=False, server_default="{}"),
    *(Column(name, Integer) for name in ("items", "given", "filled", "doubted")),
    *(Column(name, REAL) for name in ("accuracy", "baseline", "threshold", "coverage")),
    UniqueConstraint("collection_id", "name"),
)

# A trigger on `attributes` deletes from it, in place of a foreign key that would slow every fill.
# It repeats two names that never change: through joins, the planner would misjudge its size.
item_values = Table(
    "item_values",
    metadata,
    Column("key", Text, primary_key=True),
    Column("attribute", Text, primary_key=True),
    Column("collection_id", Integer, primary_key=True),
    Column("collection", Text, nullable=False),
    Column("given", Text),
    Column("predicted", Text),
    # Of the given value, or else of the predicted one.
    Column("probability", REAL),
    Column("doubt", REAL),
    Index("item_values_by_attribute", "attribute", "collection"),
)

# What people said, only ever added to. The last answer counts, and one without a value withdraws.
# It goes by the attribute's name, so that it outlasts the attribute.
attribute_answers = Table(
    "attribute_answers",
    metadata,
    Column("answer_id", BigInteger, Identity(), primary_key=True),
    reference("collection_id", "collections"),
    Column("attribute", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("value", Text),
    Column("author", Text),
    moment("answered_at"),
    Index("attribute_answers_by_key", "collection_id", "attribute", "key"),
)
