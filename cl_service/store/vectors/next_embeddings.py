"""The embeddings of an encoder that a collection is changing to, kept apart until all are there."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pgvector import HalfVector
from sqlalchemy import delete, func, or_

from cl_schema.tables.images import next_embeddings
from cl_service.arrays import Floats, Ints
from cl_service.store import bulk
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database

_BATCH = 4096


@dataclass(frozen=True)
class Embedded:
    """`outcome` is for `image_states.settle`, and is None for a ready vector."""

    image_id: int
    key: str
    outcome: dict[str, Any] | None
    appearance: HalfVector | None
    embedding: HalfVector | None


def drop_unusable(database: Database, collection: CollectionRecord) -> None:
    """Keep only the vectors that an earlier attempt made with the same encoder."""
    unusable = or_(
        next_embeddings.c.encoder != _tag(collection), next_embeddings.c.embedding.is_(None)
    )
    own = next_embeddings.c.collection_id == collection.collection_id
    database.execute(delete(next_embeddings).where(own, unusable))


def drop(database: Database, image_ids: list[int]) -> None:
    if image_ids:
        database.execute(
            delete(next_embeddings).where(next_embeddings.c.image_id == func.any(image_ids))
        )


def put_ready(database: Database, collection: CollectionRecord, ids: Ints, vectors: Floats) -> None:
    drop(database, ids.tolist())
    columns = {
        "image_id": ids.astype(np.int64),
        "collection_id": np.full(len(ids), collection.collection_id, np.int32),
        "embedding": vectors,
        "encoder": pa.repeat(_tag(collection), len(ids)),
    }
    bulk.write_binary(database, "cl_store.next_embeddings", columns)


def put(database: Database, collection: CollectionRecord, rows: Sequence[Embedded]) -> None:
    with database.cursor() as cursor:
        cursor.executemany(
            """INSERT INTO cl_store.next_embeddings VALUES (%s, %s, %s, %s, %b, %b)
               ON CONFLICT DO NOTHING""",
            [
                (
                    r.image_id,
                    collection.collection_id,
                    _tag(collection),
                    r.outcome,
                    r.appearance,
                    r.embedding,
                )
                for r in rows
            ],
        )


def losses(database: Database, collection_id: int) -> tuple[int, str | None]:
    """How many embedded images have no new vector, and the first one's key and reason."""
    count, example = database.row(
        """SELECT count(*), min(format('%%L: %%s', key, outcome ->> 'error'))
           FROM cl_store.embeddings e LEFT JOIN cl_store.next_embeddings n USING (image_id)
           WHERE e.collection_id = %s AND n.embedding IS NULL""",
        [collection_id],
    )
    return count, example


def take(database: Database, collection_id: int) -> Iterator[list[Embedded]]:
    """Remove the collection's rows and yield them in batches, by ascending id."""
    after = 0
    while batch := database.all(
        Embedded,
        """SELECT image_id, key, outcome, appearance, embedding
           FROM cl_store.next_embeddings n JOIN cl_store.images USING (image_id)
           WHERE n.collection_id = %s AND image_id > %s ORDER BY image_id LIMIT %s""",
        [collection_id, after, _BATCH],
        binary=True,
    ):
        after = batch[-1].image_id
        yield batch
    clear(database, collection_id)


def clear(database: Database, collection_id: int) -> None:
    database.execute(
        delete(next_embeddings).where(next_embeddings.c.collection_id == collection_id)
    )


def _tag(collection: CollectionRecord) -> str:
    encoder = collection.next_encoder or {}
    return json.dumps([encoder.get(name) for name in ("name", "revision", "dimensions")])
