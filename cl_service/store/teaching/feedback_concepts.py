"""What teaching needs to know of concepts."""

from cl_service.store.database import Database, Record, Rows
from cl_service.store.training.concepts import LABEL_KINDS

# A concept made by a session has that session's id in its recipe.
_SELECT = """SELECT c.concept_id, c.collection_id, c.stem, c.name, c.kind, c.positives, c.labels,
                    c.visualness, c.issue_images, c.issue_confidences, c.recipe,
                    (c.recipe ->> 'session')::integer AS session_id
             FROM cl_store.concepts c"""


def named(database: Database, collection_id: int, name: str) -> Record:
    """The whole concept that answers to a name here, or None for a sub-concept's name."""
    query = f"""{_SELECT} JOIN cl_store.named_concept(%s, %s) n USING (concept_id)
                WHERE n.detector IS NULL"""
    return database.row(query, [name, collection_id])


def holder(database: Database, collection_id: int, stem: str, name: str) -> Record:
    """The collection's own concept, retired or not, that has this stem or name, or None."""
    return database.row(
        f"""{_SELECT} WHERE c.collection_id = %(collection)s AND (c.stem = %(stem)s OR concept_id IN
                (SELECT concept_id FROM cl_store.concept_names
                 WHERE collection_id = %(collection)s AND name = cl_store.fold(%(name)s)))
            ORDER BY c.stem <> %(stem)s""",
        {"collection": collection_id, "stem": stem, "name": name},
    )


def made_by(database: Database, collection_id: int, session_id: int) -> list[str]:
    query = f"SELECT name FROM ({_SELECT}) c WHERE collection_id = %s AND session_id = %s"
    return database.values(query, [collection_id, session_id])


def retired(database: Database, collection_id: int) -> Rows:
    """The concepts that people made and that have no detectors, oldest first."""
    query = f"""{_SELECT} WHERE collection_id = %s AND weights IS NULL AND kind <> ALL (%s)
                ORDER BY concept_id"""
    return database.rows(query, [collection_id, LABEL_KINDS])


def judgements(database: Database, collection_id: int, concept_id: int) -> dict[int, bool | None]:
    """What people said of the concept in this collection's images, oldest first."""
    query = """SELECT image_id, present
               FROM cl_store.judgements JOIN cl_store.images USING (image_id)
               WHERE collection_id = %s AND concept_id = %s ORDER BY judged_at, image_id"""
    return dict(database.rows(query, [collection_id, concept_id]))


def disown(database: Database, concept_id: int) -> None:
    """Cut a concept loose from its judgements and sessions, for a new meaning of its name."""
    database.execute("DELETE FROM cl_store.judgements WHERE concept_id = %s", [concept_id])
    database.execute(
        "UPDATE cl_store.feedback_sessions SET concept_id = NULL WHERE concept_id = %s",
        [concept_id],
    )


def name_of(database: Database, concept_id: int | None) -> str | None:
    query = "SELECT name FROM cl_store.concepts WHERE concept_id = %s"
    return database.value(query, [concept_id])  # type: ignore[no-any-return]


def summary(database: Database, concept_id: int) -> Record:
    """Its `concept_id`, `concept`, `kind` and `positives`, and its `matches` in its collection."""
    return database.row(
        """SELECT concept_id, name AS concept, kind, positives,
                  (SELECT count(*) FROM cl_store.matches m WHERE m.concept_id = c.concept_id
                   AND m.collection_id = c.collection_id AND present) AS matches
           FROM cl_store.concepts c WHERE concept_id = %s""",
        [concept_id],
    )
