"""Pages of concepts with their montages. No query here grows with the number of images."""

from typing import Literal

from cl_service.store.database import Database, Rows
from cl_service.store.training.concepts import LABEL_KINDS

SortOrder = Literal["best", "size", "name", "newest"]

_ORDERS = {
    # What people taught, and then what is both clear to see and common.
    "best": """k.kind = ANY (%(label_kinds)s), k.visual DESC,
               k.visualness * ln(1 + k.positives) DESC NULLS LAST""",
    "size": "k.visual DESC, k.positives DESC",
    "name": "k.name",
    "newest": "k.trained_at DESC, k.positives DESC",
}
# Enough to fill a montage although products' variants share their photos.
_CANDIDATES_PER_PLACE = 4

# The concepts that answer for a collection, less the applied ones that its own overshadow.
_ANSWERING = """
    FROM cl_store.concepts k
    WHERE k.collection_id = ANY (ARRAY(SELECT source_id FROM cl_store.answers
                                       WHERE collection_id = %(collection)s))
      AND k.weights IS NOT NULL
      AND (k.collection_id = %(collection)s OR NOT EXISTS (
          SELECT FROM cl_store.concepts own WHERE own.collection_id = %(collection)s
            AND own.stem = k.stem AND own.weights IS NOT NULL OFFSET 0))"""
_COLUMNS = "k.concept_id, k.name, k.kind, k.positives, k.visual"

# The ids of the concepts with a name that contains the parameter `text`.
NAMED_LIKE = """SELECT concept_id FROM cl_store.concept_names
                WHERE strpos(name, (SELECT cl_store.fold(%(text)s))) > 0 AND detector IS NULL"""


def ordered(database: Database, collection_id: int, text: str, order: SortOrder) -> list[int]:
    """The ids of the concepts with a text in a name, those of that very name first."""
    containing = f"AND k.concept_id IN ({NAMED_LIKE})" if text else ""
    exact_first = "k.name <> (SELECT cl_store.fold(%(text)s))," if text else ""
    rows = database.rows(
        f"""SELECT ARRAY(SELECT k.concept_id {_ANSWERING} {containing}
                         ORDER BY {exact_first} {_ORDERS[order]}, k.concept_id)""",
        {"collection": collection_id, "text": text, "label_kinds": LABEL_KINDS},
        binary=True,
    )
    return list(rows[0][0])


def with_ids(database: Database, concept_ids: list[int]) -> Rows:
    """These concepts, in the same order."""
    return database.rows(
        f"""SELECT {_COLUMNS} FROM cl_store.concepts k WHERE concept_id = ANY (%(ids)s::integer[])
            ORDER BY array_position(%(ids)s::integer[], concept_id)""",
        {"ids": concept_ids},
    )


def named(database: Database, collection_id: int, names: list[str]) -> Rows:
    """The concepts of these names, in the same order."""
    return database.rows(
        f"""SELECT {_COLUMNS} {_ANSWERING} AND k.name = ANY (%(names)s)
            ORDER BY array_position(%(names)s, k.name)""",
        {"collection": collection_id, "names": names},
    )


def montages(
    database: Database, collection_id: int, concept_ids: list[int], size: int
) -> dict[int, list[int]]:
    """Each concept's best distinct pictures, less those that a person ruled out."""
    rows = database.rows(
        """SELECT k.concept_id, ARRAY(
               SELECT min(best.image_id)
               FROM (SELECT m.image_id, m.score FROM cl_store.matches m
                     WHERE m.concept_id = k.concept_id AND m.collection_id = %(collection)s
                     ORDER BY m.score DESC LIMIT %(candidates)s) best
               WHERE (SELECT present FROM cl_store.judgements j
                      WHERE j.concept_id = k.concept_id AND j.image_id = best.image_id) IS NOT FALSE
               GROUP BY (SELECT fingerprint FROM cl_store.embeddings WHERE image_id = best.image_id)
               ORDER BY max(best.score) DESC, 1 LIMIT %(size)s)
           FROM unnest(%(concepts)s::integer[]) k (concept_id)""",
        {
            "collection": collection_id,
            "concepts": concept_ids,
            "size": size,
            "candidates": _CANDIDATES_PER_PLACE * size,
        },
    )
    return dict(rows)


def session_montages(database: Database, session_ids: list[int], size: int) -> dict[int, list[int]]:
    """The first images that each teaching session was told are relevant."""
    rows = database.rows(
        """SELECT id, ARRAY(SELECT image_id FROM cl.feedback_labels
                            WHERE session_id = id AND relevant ORDER BY round, image_id LIMIT %s)
           FROM unnest(%s::integer[]) id""",
        [size, session_ids],
    )
    return dict(rows)


def first_images(database: Database, collection_id: int, k: int) -> Rows:
    """The `image_id` of the collection's first images, by key."""
    return database.rows(
        "SELECT image_id FROM cl_store.images WHERE collection_id = %s ORDER BY key, 1 LIMIT %s",
        [collection_id, k],
    )
