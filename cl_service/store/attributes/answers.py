"""What people said of items' attributes."""

from collections.abc import Collection, Mapping

from sqlalchemy import func, select

from cl_schema.tables.attributes import attribute_answers
from cl_schema.tables.images import images
from cl_service.authors import current_author
from cl_service.store.attributes.definitions import Attribute
from cl_service.store.database import Database


def add(database: Database, attribute: Attribute, values: Mapping[str, str | None]) -> None:
    """Record each key's value. Call it while holding the collection for writing."""
    database.execute(
        """INSERT INTO cl_store.attribute_answers (collection_id, attribute, author, key, value)
           SELECT %s, %s, %s, * FROM unnest(%s::text[], %s::text[])""",
        [attribute.collection_id, attribute.name, current_author(), [*values], [*values.values()]],
    )


def standing(database: Database, attribute: Attribute) -> dict[str, str]:
    """The answers that count, by key."""
    query = """SELECT key, value FROM cl_store.standing_attribute_answers
               WHERE collection_id = %s AND attribute = %s AND value IS NOT NULL"""
    return dict(database.rows(query, [attribute.collection_id, attribute.name]))


def count(database: Database, attribute: Attribute) -> int:
    """Grows with every answer."""
    own = select(func.count()).where(
        attribute_answers.c.collection_id == attribute.collection_id,
        attribute_answers.c.attribute == attribute.name,
    )
    return int(database.value(own))


def unknown_keys(database: Database, collection_id: int, keys: Collection[str]) -> list[str]:
    own = images.c.collection_id == collection_id, images.c.key == func.any(list(keys))
    return sorted(set(keys).difference(database.values(select(images.c.key).where(*own))))
