"""What selection chooses among, and the examples that it chose on."""

from collections.abc import Collection

from cl_service.store.database import Database

KIND = "selected"


def examples(database: Database, concept_ids: Collection[int]) -> set[int]:
    """The images judged for those of these concepts that are selected ones."""
    query = """SELECT DISTINCT image_id
               FROM cl_store.judgements JOIN cl_store.concepts USING (concept_id)
               WHERE concept_id = ANY (%s::integer[]) AND kind = %s"""
    return set(database.values(query, [list(concept_ids), KIND]))


def subconcept_names(database: Database, collection: str) -> dict[tuple[int, int], str]:
    """By concept id and detector."""
    query = "SELECT concept_id, subconcept, name FROM cl.subconcepts WHERE collection = %s"
    return {
        (row.concept_id, row.subconcept): row.name for row in database.rows(query, [collection])
    }
