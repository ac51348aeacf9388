"""The vectors of long-term learning. They are stored apart from the embeddings."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np

from cl_schema.tables.feedback import consolidations, learned_vectors
from cl_service.arrays import Floats, Ints
from cl_service.store import bulk
from cl_service.store.database import Database


class Consolidation(NamedTuple):
    collection_id: int
    stamp: UUID
    method: str
    sessions: int
    images: int
    terms: int
    consolidated_at: datetime


def state(database: Database, collection_id: int) -> Consolidation | None:
    query = consolidations.select().filter_by(collection_id=collection_id)
    return database.first(Consolidation, query)


def clear(database: Database, collection_id: int) -> None:
    with database.transaction():
        for table in (consolidations, learned_vectors):
            database.execute(table.delete().filter_by(collection_id=collection_id))


def replace(
    database: Database, collection_id: int, image_ids: Ints, vectors: Floats, **summary: int | str
) -> None:
    """`summary` gives the `method`, and the counts of `sessions` and `terms`."""
    with database.transaction():
        clear(database, collection_id)
        row = summary | {"collection_id": collection_id, "images": len(image_ids)}
        database.execute(consolidations.insert().values(row))
        columns = {
            "image_id": image_ids.astype(np.int64),
            "collection_id": np.full(len(image_ids), collection_id, np.int32),
            "vector": vectors,
        }
        bulk.write_binary(database, "cl_store.learned_vectors", columns)


def read(database: Database, learning: Consolidation, dimensions: int) -> tuple[Ints, Floats]:
    """The ascending ids and the vectors of a `state`. There are none if it has been replaced."""
    width = dimensions + learning.terms
    query = """SELECT image_id, image_id, vector
               FROM cl_store.learned_vectors JOIN cl_store.consolidations USING (collection_id)
               WHERE stamp = %s ORDER BY image_id"""
    batches = list(bulk.read_vectors(database, query, [learning.stamp], width))
    ids = np.concatenate([np.empty(0, np.int64), *(batch[0] for batch in batches)])
    return ids, np.vstack([np.empty((0, width), np.float16), *(batch[2] for batch in batches)])
