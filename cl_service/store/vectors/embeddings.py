"""Writing embeddings, and reading a few."""

from typing import Any

import numpy as np
import pyarrow as pa

from cl_service.arrays import Floats, Ints
from cl_service.store import bulk, collections
from cl_service.store.database import Database
from cl_service.store.training import matches
from cl_service.store.vectors import next_embeddings

MAX_DIMENSIONS = 16_000  # pgvector's limit for a halfvec.

# The tables whose rows, by `image_id`, are computed from that image's embedding or content.
DERIVED_TABLES = ("matches", "duplicates", "detections", "learned_vectors", "appearances")


def fingerprints(vectors: Floats) -> Ints:
    """(n,) a 64-bit multilinear hash of each float16 row."""
    words: Any = np.ascontiguousarray(vectors).view(
        np.uint16 if vectors.shape[1] % 2 else np.uint32
    )
    # The raw stream of a bit generator, unlike a Generator's methods, is stable across releases.
    multipliers = np.random.PCG64(0).random_raw(words.shape[1])
    return np.einsum("nd,d->n", words, multipliers).view(np.int64)  # type: ignore[no-any-return]


def put(
    database: Database, collection_id: int, image_ids: Ints, keys: pa.Array, vectors: Floats
) -> Ints:
    """Store float16 unit vectors for ascending ids. Returns the rows that were new or different."""
    prints = fingerprints(vectors)
    stored = bulk.read(
        database,
        """SELECT image_id, fingerprint FROM cl_store.embeddings
           WHERE collection_id = %s AND image_id BETWEEN %s AND %s""",
        [collection_id, int(image_ids[0]), int(image_ids[-1])],
        image_id=pa.int64(),
        fingerprint=pa.int64(),
    )
    _, had, there = np.intersect1d(image_ids, stored["image_id"], return_indices=True)
    same = prints[had] == stored["fingerprint"].to_numpy()[there]
    forget(database, collection_id, image_ids[had[~same]].tolist())
    new = np.delete(np.arange(len(image_ids)), had[same])
    if len(new):
        rows = new if same.any() else slice(None)
        batch = {
            "image_id": image_ids[rows].astype(np.int64),
            "fingerprint": prints[rows],
            "collection_id": np.full(len(new), collection_id, np.int32),
            "embedding": vectors[rows],
            "key": keys.take(new),
        }
        bulk.write_binary(database, "cl_store.embeddings", batch)
        collections.restamp(database, collection_id, "embeddings")
    return new


def forget(database: Database, collection_id: int, image_ids: list[int]) -> None:
    """Drop these images' embeddings, and all that was computed from them."""
    had = database.rows(
        """DELETE FROM cl_store.embeddings WHERE image_id = ANY (%s::bigint[])
           RETURNING image_id, collection_id, key""",
        [image_ids],
    )
    if had:
        for table in DERIVED_TABLES:
            database.execute(
                f"DELETE FROM cl_store.{table} WHERE image_id = ANY (%s::bigint[])",
                [[image.image_id for image in had]],
            )
        next_embeddings.drop(database, [image.image_id for image in had])
        matches.elect(database, had)
        collections.restamp(database, collection_id, "embeddings")


def set_appearances(database: Database, image_ids: Ints, appearances: Floats) -> None:
    database.execute(
        "DELETE FROM cl_store.appearances WHERE image_id = ANY (%s::bigint[])", [image_ids.tolist()]
    )
    columns = {"image_id": image_ids.astype(np.int64), "appearance": appearances}
    bulk.write_binary(database, "cl_store.appearances", columns)


def of_images(database: Database, image_ids: list[int]) -> dict[int, Floats]:
    """The float16 vector of each of these images that has one."""
    query = (
        "SELECT image_id, embedding FROM cl_store.embeddings WHERE image_id = ANY (%s::bigint[])"
    )
    return {
        row.image_id: row.embedding.to_numpy()
        for row in database.rows(query, [image_ids], binary=True)
    }


def of_contents(
    database: Database, collection_id: int, digests: list[bytes]
) -> dict[bytes, Floats]:
    """The vector of each of these file digests that the collection has embedded."""
    rows = database.rows(
        """SELECT wanted.digest, found.embedding FROM unnest(%s::bytea[]) wanted (digest),
           LATERAL (SELECT embedding
                    FROM cl_store.images i JOIN cl_store.embeddings USING (image_id)
                    WHERE i.collection_id = %s AND i.digest = wanted.digest LIMIT 1) found""",
        [digests, collection_id],
        binary=True,
    )
    return {row.digest: row.embedding.to_numpy() for row in rows}
