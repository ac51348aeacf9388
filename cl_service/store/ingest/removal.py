"""Deleting images and collections. The photo files are never touched."""

from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.judging import pictures
from cl_service.store.teaching import feedback, feedback_memory
from cl_service.store.training import applied, concepts
from cl_service.store.vectors import embeddings, matrix, next_embeddings, similarity_index


def remove_images(database: Database, collection_id: int, image_ids: list[int]) -> int:
    """Delete images with all that is known of them. Tables with a foreign key follow by cascade."""
    with collections.writing(database, collection_id):
        removed = database.values(
            """DELETE FROM cl_store.images
               WHERE collection_id = %s AND image_id = ANY (%s::bigint[]) RETURNING image_id""",
            [collection_id, image_ids],
        )
        embeddings.forget(database, collection_id, removed)
        next_embeddings.drop(database, removed)
        collections.count_images(database, collection_id, -len(removed))
    matrix.discard(database, collection_id)
    return len(removed)


def missing_images(database: Database, collection_id: int) -> list[int]:
    query = "SELECT image_id FROM cl_store.images WHERE collection_id = %s AND missing"
    return database.values(query, [collection_id])


def remove_collection(database: Database, collection_id: int) -> None:
    matrix.discard(database, collection_id)
    similarity_index.drop(database, collection_id)
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        clear_embeddings(database, collection_id)
        next_embeddings.clear(database, collection_id)
        for table in ("images", "collections"):
            database.execute(
                f"DELETE FROM cl_store.{table} WHERE collection_id = %s", [collection_id]
            )


def clear_embeddings(database: Database, collection_id: int) -> None:
    """Drop all that lives in the encoder's space. What people said and named stays."""
    active = [c.concept_id for c in concepts.states(database, collection_id).values() if c.active]
    concepts.retire(database, collection_id, active)
    concepts.discard_drafts(database, collection_id)
    applied.pause(database, collection_id)
    own_images = "SELECT image_id FROM cl_store.images WHERE collection_id = %s"
    for table in ("embeddings", *embeddings.DERIVED_TABLES):
        database.execute(
            f"DELETE FROM cl_store.{table} WHERE image_id IN ({own_images})", [collection_id]
        )
    pictures.clear_vectors(database, collection_id)
    feedback.clear_vectors(database, collection_id)
    feedback_memory.clear(database, collection_id)
    collections.restamp(database, collection_id, "embeddings")
