"""The stored boxes, and the images that have yet to be searched for them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, any_, literal, select
from sqlalchemy.dialects.postgresql import ARRAY

from cl_schema.tables.images import images
from cl_service.store.database import Database, Rows

COLUMNS = ("key", "concept", "score", "x1", "y1", "x2", "y2", "image_id")

_ONLY = "(%(images)s::bigint[] IS NULL OR image_id = ANY (%(images)s::bigint[]))"


@dataclass(frozen=True)
class WaitingImage:
    """An image, and the concepts that it has yet to be searched for."""

    image_id: int
    key: str
    path: str | None
    fingerprint: int
    concept_ids: list[int]
    versions: list[int]
    probabilities: list[float]


def visual_concepts(database: Database, collection_id: int) -> list[int]:
    query = "SELECT concept_id FROM cl_store.answering_concepts WHERE collection_id = %s AND visual"
    return database.values(query, [collection_id])


def waiting(
    database: Database,
    collection_id: int,
    image_ids: list[int] | None,
    concept_ids: list[int],
    route: str,
    min_probability: float,
) -> list[WaitingImage]:
    """The images with concepts that are likely enough, or judged present, and not searched for."""
    return database.all(
        WaitingImage,
        f"""WITH wanted AS MATERIALIZED (
                SELECT concept_id, version, weights[:], biases[:] FROM cl_store.concepts
                WHERE concept_id = ANY (%(concepts)s::integer[]) AND weights IS NOT NULL),
            scored AS (
                SELECT image_id, fingerprint, concept_id, version,
                       cl_store.sigmoid(cl_store.response(embedding, weights, biases)) probability
                FROM cl_store.embeddings, wanted WHERE collection_id = %(collection)s AND {_ONLY})
            SELECT image_id, key, path, fingerprint, array_agg(concept_id) AS concept_ids,
                   array_agg(version) AS versions, array_agg(probability) AS probabilities
            FROM scored s
            JOIN cl_store.images USING (image_id)
            LEFT JOIN cl_store.judgements j USING (image_id, concept_id)
            WHERE coalesce(j.present, probability >= %(floor)s) AND NOT EXISTS (
                SELECT FROM cl_store.detections d
                WHERE (d.image_id, d.concept_id, d.version, d.route)
                    = (s.image_id, s.concept_id, s.version, %(route)s))
            GROUP BY image_id, key, path, fingerprint ORDER BY image_id""",
        {
            "collection": collection_id,
            "images": image_ids,
            "concepts": concept_ids,
            "route": route,
            "floor": min_probability,
        },
    )


def put(
    database: Database, image: WaitingImage, route: str, searches: list[dict[str, Any]]
) -> None:
    """Store each search of an image: `concept_id`, `version`, `probability` and `boxes`.

    What was computed from an embedding or from detectors that have since changed is dropped.
    """
    database.execute(
        """INSERT INTO cl_store.detections
               (image_id, concept_id, version, route, probability, boxes)
           SELECT e.image_id, concept_id, version, %s, s.probability, s.boxes
           FROM jsonb_to_recordset(%s -> 'searches') s (
               concept_id integer, version integer, probability real, boxes jsonb)
           JOIN cl_store.concepts k USING (concept_id, version)
           JOIN cl_store.embeddings e ON e.image_id = %s AND e.fingerprint = %s
           WHERE k.weights IS NOT NULL
           ON CONFLICT (image_id, concept_id) DO UPDATE
           SET version = excluded.version, route = excluded.route,
               probability = excluded.probability, boxes = excluded.boxes""",
        [route, {"searches": searches}, image.image_id, image.fingerprint],
    )


def found(
    database: Database,
    collection: str,
    image_ids: list[int] | None,
    concept_ids: list[int],
    route: str,
    min_score: float,
    k: int | None,
) -> Rows:
    """The boxes with `COLUMNS` and `concept_id`: by image, and the best first."""
    return database.rows(
        f"""SELECT {", ".join(COLUMNS)}, concept_id FROM cl.detections
            WHERE collection = %(collection)s AND concept_id = ANY (%(concepts)s::integer[])
              AND {_ONLY} AND route = %(route)s AND score >= %(floor)s
            ORDER BY image_id, score DESC, concept, x1, y1 LIMIT %(k)s""",
        {
            "collection": collection,
            "images": image_ids,
            "concepts": concept_ids,
            "route": route,
            "floor": min_score,
            "k": k,
        },
    )


def record_size(database: Database, image_id: int, width: int, height: int) -> None:
    """An image that came with a ready embedding has no size until its file is first read."""
    unsized = images.update().filter_by(image_id=image_id, width=None)
    database.execute(unsized.values(width=width, height=height))


def embedded_images(database: Database, collection_id: int, keys: list[str] | None = None) -> Rows:
    """Each `image_id`, `key`, `path`, `width` and `height`, of these keys or of all."""
    query = select(*images.c["image_id", "key", "path", "width", "height"]).order_by("image_id")
    if keys is not None:
        query = query.where(images.c.key == any_(literal(keys, ARRAY(Text))))
    return database.rows(query.filter_by(collection_id=collection_id, status="ready"))
