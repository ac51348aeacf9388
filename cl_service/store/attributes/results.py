"""What a fill found for each item."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from sqlalchemy import func

from cl_schema.tables.attributes import attributes, item_values
from cl_service.store import bulk
from cl_service.store.attributes.definitions import Attribute
from cl_service.store.database import Database


@dataclass(frozen=True)
class Result:
    attribute: Attribute
    items: pa.Table
    """The columns of `item_values`."""
    summary: dict[str, Any]
    """The columns of `attributes` that describe the last fill."""


def replace(database: Database, result: Result) -> None:
    """Call it while holding the collection for writing."""
    attribute = result.attribute
    own = attributes.update().where(attributes.c.attribute_id == attribute.attribute_id)
    if not database.execute(own.values(filled_at=func.now(), **result.summary)):
        return  # It has been removed meanwhile.
    old = item_values.delete().filter_by(
        collection_id=attribute.collection_id, attribute=attribute.name
    )
    database.execute(old)
    batches = result.items.to_batches(16_384)
    bulk.write_text(database, item_values.fullname, result.items.column_names, batches)
    add_answered(database, attribute)


def add_answered(database: Database, attribute: Attribute) -> None:
    """Give a row to each item that has an answer, but is newer than the last fill."""
    database.execute(
        """INSERT INTO cl_store.item_values (key, attribute, collection_id, collection)
           SELECT DISTINCT key, attribute, collection_id, name
           FROM cl_store.attribute_answers JOIN cl_store.collections USING (collection_id)
           WHERE collection_id = %s AND attribute = %s ON CONFLICT DO NOTHING""",
        [attribute.collection_id, attribute.name],
    )


def read(database: Database, collection: str, attribute: str) -> pa.Table:
    """The attribute's rows of `cl.item_attributes`. What is absent is empty, or NaN."""
    texts, numbers = ("key", "value", "source", "predicted"), ("probability", "doubt")
    query = f"""SELECT {", ".join(texts)}, coalesce(probability, 'NaN'), coalesce(doubt, 'NaN')
                FROM cl.item_attributes WHERE collection = %s AND attribute = %s"""
    types = dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64())
    return bulk.read(database, query, [collection, attribute], **types)
