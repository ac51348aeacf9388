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
    order = np.lexsort((image_ids, -scores, concept_ids))
    image_ids, concept_ids = image_ids[order].astype(np.int64), concept_ids[order].astype(np.int32)
    columns = {
        "image_id": image_ids,
        "concept_id": concept_ids,
        "collection_id": np.full(len(order), collection_id, np.int32),
        "score": scores[order].astype(np.float32),
        "present": present[order],
    }
    # Settled here, since `elect` would write most rows of a shop with several photos an item twice.
    pairs = concept_ids.astype(np.int64) << 32 | _items(database, image_ids)
    leads = np.zeros(len(order), bool)
    leads[np.unique(pairs, return_index=True)[1]] = True
    bulk.write_binary(database, "cl_store.matches", columns | {"leads": leads & present[order]})


def _items(database: Database, image_ids: Ints) -> Ints:
    """(n,) a small number for each image's key."""
    distinct, places = np.unique(image_ids, return_inverse=True)
    keys = bulk.read(
        database,
        "SELECT key FROM cl_store.images WHERE image_id = ANY (%s::bigint[]) ORDER BY image_id",
        [distinct.tolist()],
        key=pa.string(),
    )
    items: Ints = keys["key"].combine_chunks().dictionary_encode().indices.to_numpy()[places]
    return items


def elect(database: Database, items: Rows, concept_ids: list[int] | None = None) -> None:
    """Mark the match that leads, for each `collection_id` and `key`, and these concepts or all."""
    database.execute(
        """UPDATE cl_store.matches m SET leads = NOT m.leads
           FROM (SELECT image_id, concept_id, leads,
                        present AND row_number() OVER (
                            PARTITION BY collection_id, key, concept_id
                            ORDER BY present DESC, score DESC, image_id) = 1 AS should
                 FROM cl_store.images JOIN cl_store.matches USING (image_id, collection_id)
                 WHERE (collection_id, key) IN (
                           SELECT * FROM unnest(%(collections)s::integer[], %(keys)s::text[]))
                   AND (%(concepts)s::integer[] IS NULL OR concept_id = ANY (%(concepts)s))) now
           WHERE (m.image_id, m.concept_id) = (now.image_id, now.concept_id)
             AND now.leads <> now.should""",
        {
            "collections": [item.collection_id for item in items],
            "keys": [item.key for item in items],
            "concepts": concept_ids,
        },
    )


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
