"""Look-ups through the public views and functions, so that each ranking is defined once."""

from typing import TYPE_CHECKING, Any

from pgvector import HalfVector

from cl_service.store.database import Database, Rows

if TYPE_CHECKING:  # NumPy would add a third to the time of a look-up from the command line.
    from cl_service.arrays import Floats


def concepts(database: Database, collection: str, k: int | None) -> Rows:
    """The concepts that answer for a collection: visual ones first, then by size."""
    return database.rows(
        """SELECT name AS concept, kind, positives, visualness, visual, concept_collection,
                  category, estimated_precision, estimated_recall
           FROM cl_store.answering_concepts k
           LEFT JOIN LATERAL (SELECT estimated_precision, estimated_recall FROM cl_store.estimates
                              WHERE concept_id = k.concept_id AND collection_id = k.collection_id
           ) e ON true
           WHERE collection_id = cl_store.collection_id(%s)
           ORDER BY visual DESC, positives DESC, name LIMIT %s""",
        [collection, k],
    )


def with_outdated_stems(database: Database) -> list[int]:
    """The ids of the collections that an upgrade has left to be respelt."""
    if not database.value("SELECT has_schema_privilege('cl_store', 'USAGE')"):
        return []  # A reader sees only the public views.
    return database.values("SELECT collection_id FROM cl_store.outdated_stems ORDER BY 1")


def subconcepts(database: Database, collection: str, concept: str | None = None) -> Rows:
    return database.rows(
        """SELECT concept, name, context, positives FROM cl.subconcepts
           WHERE collection = %(collection)s AND (%(concept)s::text IS NULL OR concept_id = (
               SELECT concept_id
               FROM cl_store.named_concept(%(concept)s, cl_store.collection_id(%(collection)s))))
           ORDER BY concept, subconcept""",
        {"collection": collection, "concept": concept},
    )


def label_issues(
    database: Database, collection: str, label: str | None, issue: str | None, k: int | None
) -> Rows:
    return database.rows(
        """SELECT image_id, key, label, issue, confidence FROM cl.label_issues
           WHERE collection = %(collection)s AND issue = coalesce(%(issue)s, issue)
             AND (%(label)s::text IS NULL OR label = (
                 SELECT c.name
                 FROM cl_store.named_concept(%(label)s, cl_store.collection_id(%(collection)s))
                 JOIN cl_store.concepts c USING (concept_id)))
           ORDER BY confidence DESC, image_id, label LIMIT %(k)s""",
        {"collection": collection, "label": label, "issue": issue, "k": k},
    )


def top_images(database: Database, concept: str, k: int | None, collection: str) -> Rows:
    return _call(database, "top_images(%s, %s, %s)", concept, k, collection)


def match(
    database: Database, all_of: list[str], none_of: list[str], k: int | None, collection: str
) -> Rows:
    return _call(database, "match(%s, %s, %s, %s)", all_of, none_of, k, collection)


def find_concepts(database: Database, text: str, k: int | None, collection: str) -> Rows:
    return _call(database, "find_concepts(%s, %s, %s)", text, k, collection)


def related_concepts(database: Database, concept: str, k: int | None, collection: str) -> Rows:
    return _call(database, "related_concepts(%s, %s, %s)", concept, k, collection)


def top_concepts(database: Database, image: "int | Floats", k: int, collection: str) -> Rows:
    subject = image if isinstance(image, int) else HalfVector(image)
    return _call(database, "top_concepts(%s, %s, %s)", subject, k, collection)


def similar_to_image(database: Database, image_id: int, k: int, learned: bool = False) -> Rows:
    return _call(database, "similar_images(%s, %s, %s)", image_id, k, learned)


def similar_to_vector(
    database: Database, vector: "Floats", k: int, collection: str, *, exact: bool = False
) -> Rows:
    call = "similar_images(%s, %s, %s, %s)"
    return _call(database, call, HalfVector(vector), k, collection, exact)


def _call(database: Database, call: str, *arguments: Any) -> Rows:
    return database.rows(f"SELECT * FROM cl.{call}", arguments)
