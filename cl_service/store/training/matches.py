"""The stored matches. Callers hold `collections.writing`."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from cl_service.arrays import Bools, Floats, Ints
from cl_service.store import bulk
from cl_service.store.database import Database, Rows


def floors(database: Database, collection_id: int) -> dict[int, float]:
    query = "SELECT concept_id, floor FROM cl_store.floors WHERE collection_id = %s"
    return dict(database.rows(query, [collection_id], binary=True))


def start_afresh(database: Database, collection_id: int, new_floors: Mapping[int, float]) -> None:
    """Drop these concepts' matches in a collection, and set the floors of those to come."""
    parameters = [collection_id, list(new_floors)]
    database.execute(
        """DELETE FROM cl_store.matches
           WHERE collection_id = %s AND concept_id = ANY (%s::integer[])""",
        parameters,
    )
    database.execute(
        """INSERT INTO cl_store.floors (collection_id, concept_id, floor)
           SELECT %s, * FROM unnest(%s::integer[], %s::real[])
           ON CONFLICT (concept_id, collection_id) DO UPDATE SET floor = excluded.floor""",
        [*parameters, list(new_floors.values())],
    )


def add(
    database: Database,
    collection_id: int,
    image_ids: Ints,
    concept_ids: Ints,
    scores: Floats,
    present: Bools,
) -> None:
    """Store new pairs. Follow with `elect` if their items have other matches of these concepts."""
    # In the order of the ranking index, which then only ever grows at its end.
    order = _best_first(image_ids, concept_ids, scores)
    image_ids, concept_ids = image_ids[order].astype(np.int64), concept_ids[order].astype(np.int32)
    columns = {
        "image_id": image_ids,
        "concept_id": concept_ids,
        "collection_id": np.full(len(order), collection_id, np.int32),
        "score": scores[order].astype(np.float32),
        "present": present[order],
        "leads": _leading(database, image_ids, concept_ids, present[order]),
    }
    bulk.write_binary(database, "cl_store.matches", columns)


def elect(database: Database, items: Rows, concept_ids: list[int] | None = None) -> None:
    """Mark the match that leads, for each `collection_id` and `key`, and these concepts or all."""
    for collection_id in {item.collection_id for item in items}:
        stored = bulk.read(
            database,
            """SELECT image_id, concept_id, score, present, leads
               FROM cl_store.images JOIN cl_store.matches USING (image_id, collection_id)
               WHERE collection_id = %(collection)s AND key IN (SELECT unnest(%(keys)s::text[]))
                 AND (present OR leads)
                 AND (%(concepts)s::integer[] IS NULL OR concept_id = ANY (%(concepts)s))""",
            {
                "collection": collection_id,
                "keys": [item.key for item in items if item.collection_id == collection_id],
                "concepts": concept_ids,
            },
            image_id=pa.int64(),
            concept_id=pa.int32(),
            score=pa.float32(),
            present=pa.bool_(),
            leads=pa.bool_(),
        )
        order = _best_first(*(column.to_numpy() for column in stored.columns[:3]))
        images, concepts, _, present, leads = (c.to_numpy()[order] for c in stored.columns)
        wrong = leads != _leading(database, images, concepts, present)
        database.execute(
            """UPDATE cl_store.matches SET leads = NOT leads WHERE (image_id, concept_id) IN
               (SELECT * FROM unnest(%s::bigint[], %s::integer[]))""",
            [images[wrong].tolist(), concepts[wrong].tolist()],
        )


def _best_first(image_ids: Ints, concept_ids: Ints, scores: Floats) -> Ints:
    return np.lexsort((image_ids, -scores, concept_ids))


def _leading(database: Database, image_ids: Ints, concept_ids: Ints, present: Bools) -> Bools:
    """Of matches that are best first, the first that is present for each item and concept."""
    rows = np.flatnonzero(present)
    distinct, places = np.unique(image_ids[rows], return_inverse=True)
    keys = bulk.read(
        database,
        "SELECT key FROM cl_store.images WHERE image_id = ANY (%s::bigint[]) ORDER BY image_id",
        [distinct.tolist()],
        key=pa.string(),
    )
    items = keys["key"].combine_chunks().dictionary_encode().indices.to_numpy()[places]
    pairs = concept_ids[rows].astype(np.int64) << 32 | items
    leads = np.zeros(len(present), bool)
    leads[rows[np.unique(pairs, return_index=True)[1]]] = True
    return leads


def obey_judgements(
    database: Database, *, concept_ids: list[int] | None = None, image_ids: list[int] | None = None
) -> None:
    """Make the matches of these concepts, or of these images, say what people said."""
    chosen = {"concepts": concept_ids, "images": image_ids}
    database.execute(
        """MERGE INTO cl_store.matches m
           USING (SELECT j.*, e.collection_id,
                         cl_store.response(e.embedding, c.weights, c.biases) AS score
                  FROM cl_store.judgements j
                  JOIN cl_store.embeddings e USING (image_id)
                  JOIN cl_store.concepts c USING (concept_id)
                  JOIN cl_store.floors f
                    ON f.concept_id = j.concept_id AND f.collection_id = e.collection_id
                  WHERE (%(concepts)s::integer[] IS NULL OR j.concept_id = ANY (%(concepts)s))
                    AND (%(images)s::bigint[] IS NULL OR j.image_id = ANY (%(images)s))) j
           ON m.image_id = j.image_id AND m.concept_id = j.concept_id
           WHEN MATCHED AND m.present <> j.present THEN UPDATE SET present = j.present
           WHEN NOT MATCHED AND j.present THEN
               INSERT VALUES (j.image_id, j.concept_id, j.collection_id, j.score, true, false)""",
        chosen,
    )
    items = database.rows(
        """SELECT collection_id, key FROM cl_store.images
           WHERE image_id = ANY (coalesce(%(images)s::bigint[], ARRAY(
               SELECT image_id FROM cl_store.judgements
               WHERE concept_id = ANY (%(concepts)s::integer[]))))""",
        chosen,
    )
    elect(database, items, concept_ids)
