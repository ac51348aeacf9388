"""An attribute's values, in the order in which a person should check them."""

from dataclasses import dataclass
from typing import Literal

from cl_service.store.attributes.definitions import Attribute
from cl_service.store.database import Database

Queue = Literal["unsure", "contradicted", "answered"]

# An item that was answered since the last fill keeps its place, so that no page skips any.
_OPEN = """(p.value IS NULL OR p.answered_at > (
               SELECT filled_at FROM cl_store.attributes WHERE attribute_id = %(attribute)s))"""
_QUEUES = {
    "unsure": f"{_OPEN} AND given IS NULL AND predicted IS NOT NULL ORDER BY probability",
    "contradicted": f"""{_OPEN} AND predicted <> given AND doubt IS NOT NULL
                        AND cl_store.fold(predicted) <> cl_store.fold(given) ORDER BY doubt DESC""",
    "answered": "p.value IS NOT NULL ORDER BY answer_id DESC",
}
_LAST_ANSWERS = """SELECT DISTINCT ON (key) * FROM cl_store.attribute_answers
                   WHERE collection_id = %(collection)s AND attribute = %(name)s
                   ORDER BY key, answer_id DESC"""


@dataclass(frozen=True)
class Question:
    key: str
    image_id: int
    caption: str | None
    given: str | None
    predicted: str | None
    probability: float | None
    """That of the given value, or else of the predicted one."""
    doubt: float | None
    answer: str | None
    author: str | None


def questions(
    database: Database, attribute: Attribute, queue: Queue, start: int, count: int
) -> list[Question]:
    images = "FROM cl_store.images WHERE collection_id = %(collection)s AND key = v.key"
    first = f"{images} ORDER BY missing, image_id LIMIT 1"
    query = f"""
        SELECT key, (SELECT image_id {first}), (SELECT caption {first}),
               given, predicted, probability, doubt, p.value AS answer, p.author
        FROM cl_store.item_values v
        LEFT JOIN ({_LAST_ANSWERS}) p USING (key)
        WHERE v.collection_id = %(collection)s AND v.attribute = %(name)s
          AND EXISTS (SELECT {images}) AND {_QUEUES[queue]}, key
        OFFSET %(start)s LIMIT %(count)s"""
    ids = {"attribute": attribute.attribute_id, "collection": attribute.collection_id}
    return database.all(
        Question, query, ids | {"name": attribute.name, "start": start, "count": count}
    )
