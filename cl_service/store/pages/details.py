"""The details of one concept or one image. No query scans a large collection."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from cl_schema.tables.images import images
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.training.concepts import LABEL_KINDS

# How far down a concept's stored ranking these queries look.
BEST = 2000
_SAMPLE = 2000
# Up to this size a collection is sampled through its index, since sampling the table's pages would
# mostly read other collections.
_SMALL_COLLECTION = 20_000

_BEST = """SELECT image_id, score, present FROM cl_store.matches
           WHERE concept_id = %(concept)s AND collection_id = %(collection)s
           ORDER BY score DESC LIMIT %(best)s"""


@dataclass(frozen=True)
class NamedConcept:
    concept_id: int
    name: str
    detector: int | None
    """The sub-concept's number, if the name given was a sub-concept's."""
    kind: str
    concept_collection: str
    positives: int
    visualness: float | None
    visual: bool
    threshold: float
    trained_at: datetime


@dataclass(frozen=True)
class Subconcept:
    detector: int
    name: str
    context: list[str]
    positives: int
    montage: list[int]


@dataclass(frozen=True)
class Tile:
    image_id: int
    key: str
    caption: str | None
    width: int | None
    height: int | None
    verdict: bool | None
    """What a person said of this image and the concept."""
    score: float | None = None
    """A concept's log-odds, or a search's cosine."""
    probability: float | None = None


@dataclass(frozen=True)
class Label:
    label: str
    kind: str
    is_concept: bool


@dataclass(frozen=True)
class Recognition:
    concept: str
    probability: float
    verdict: bool | None = None


@dataclass(frozen=True)
class Box:
    """In pixels of the upright, full-size image."""

    concept: str
    score: float
    x1: float
    y1: float
    x2: float
    y2: float


def concept(database: Database, collection_id: int, name: str) -> NamedConcept:
    return database.all(
        NamedConcept,
        """SELECT k.concept_id, k.name, k.kind, k.positives, k.visualness, k.visual, k.threshold,
                  k.trained_at, source.name AS concept_collection, n.detector
           FROM cl_store.named_concept(%s, %s) n
           JOIN cl_store.concepts k USING (concept_id)
           JOIN cl_store.collections source USING (collection_id)""",
        [name, collection_id],
    )[0]


def subconcepts(
    database: Database, collection_id: int, concept_id: int, size: int
) -> list[Subconcept]:
    """The sub-concepts, each with its top `size` images among the concept's best."""
    return database.all(
        Subconcept,
        f"""WITH candidates AS MATERIALIZED (
                SELECT image_id, embedding FROM cl_store.embeddings
                WHERE image_id = ANY (ARRAY(SELECT image_id FROM ({_BEST}) best)))
            SELECT subconcept AS detector, s.name, s.context, s.positives,
                   ARRAY(SELECT image_id FROM candidates
                         ORDER BY embedding <#> d.weights, image_id LIMIT %(size)s) AS montage
            FROM cl.subconcepts s JOIN cl.detectors d USING (concept_id, subconcept)
            WHERE concept_id = %(concept)s ORDER BY s.positives DESC, subconcept""",
        {"concept": concept_id, "collection": collection_id, "best": BEST // 2, "size": size},
    )


def hardest_negatives(database: Database, collection_id: int, concept_id: int, k: int) -> Rows:
    """The best-scoring images that a person ruled out, or that have labels but not this one."""
    return database.rows(
        f"""SELECT best.image_id, best.score, cl_store.sigmoid(best.score) AS probability
            FROM ({_BEST}) best
            WHERE coalesce(
                (SELECT NOT present FROM cl_store.judgements
                 WHERE concept_id = %(concept)s AND image_id = best.image_id),
                (SELECT k.kind = ANY (%(kinds)s) AND cardinality(given) > 0
                        AND NOT k.labels && given
                 FROM cl_store.images i, cl_store.concepts k,
                      LATERAL (SELECT i.tags || i.words || i.phrases AS given) labels
                 WHERE i.image_id = best.image_id AND k.concept_id = %(concept)s))
            ORDER BY best.score DESC LIMIT %(k)s""",
        {"concept": concept_id, "collection": collection_id, "best": BEST}
        | {"kinds": LABEL_KINDS, "k": k},
    )


def best_scores(database: Database, collection_id: int, concept_id: int) -> tuple[list[float], int]:
    """The scores at the top of the stored ranking, and how many of those are matches."""
    scores, matches = database.rows(
        f"""SELECT coalesce(array_agg(score), '{{}}') AS scores,
                   count(*) FILTER (WHERE present) AS present FROM ({_BEST}) best""",
        {"concept": concept_id, "collection": collection_id, "best": BEST},
        binary=True,
    )[0]
    return scores, matches


def sampled_scores(
    database: Database, collection: CollectionRecord, concept_id: int
) -> tuple[list[float], float]:
    """The scores of a fixed random sample, and the share of the collection that it holds."""
    share = min(1, _SAMPLE / max(collection.images, 1))
    sampling = (
        "WHERE hashint8(image_id) & 65535 < 65536 * %(share)s AND"
        if collection.images <= _SMALL_COLLECTION
        else "TABLESAMPLE SYSTEM (100 * %(share)s) REPEATABLE (0) WHERE"
    )
    rows = database.rows(
        f"""SELECT ARRAY(SELECT cl_store.response(embedding, k.weights, k.biases)
                         FROM cl_store.embeddings {sampling} collection_id = %(collection)s)
            FROM (SELECT weights[:], biases[:] FROM cl_store.concepts
                  WHERE concept_id = %(concept)s OFFSET 0) k""",
        {"concept": concept_id, "collection": collection.collection_id, "share": share},
        binary=True,
    )
    return rows[0][0], share


def tiles(database: Database, image_ids: list[int], concept_id: int | None) -> list[Tile]:
    """The images in any order, each with its verdict on the concept."""
    query = """SELECT image_id, key, caption, width, height,
                      (SELECT present FROM cl_store.judgements j
                       WHERE j.concept_id = %s AND j.image_id = i.image_id) AS verdict
               FROM cl_store.images i WHERE image_id = ANY (%s::bigint[])"""
    return database.all(Tile, query, [concept_id, image_ids])


def first_images(database: Database, collection_id: int, k: int) -> Rows:
    """The `image_id` of the collection's first images, by key."""
    own = select(images.c.image_id).filter_by(collection_id=collection_id)
    return database.rows(own.order_by(images.c.key, images.c.image_id).limit(k))


def with_key_in_any_case(database: Database, collection_id: int, key: str) -> list[int]:
    """This one does scan the collection's keys."""
    own = select(images.c.image_id).filter_by(collection_id=collection_id)
    same = func.lower(images.c.key) == func.lower(key)
    return database.values(own.where(same).order_by(images.c.image_id))


def labels_of(database: Database, image_id: int) -> list[Label]:
    """The image's labels, tags first."""
    return database.all(
        Label,
        """SELECT l.label, l.kind, EXISTS (
                      SELECT FROM cl_store.concept_names n
                      JOIN cl_store.concepts k USING (concept_id)
                      WHERE n.collection_id = cl_store.collection_id(l.collection)
                        AND n.name = cl_store.fold(l.label) AND k.weights IS NOT NULL
                      OFFSET 0) AS is_concept
           FROM cl.labels l WHERE l.image_id = %s ORDER BY l.kind <> 'tag', l.kind DESC, l.label""",
        [image_id],
    )


def concepts_of(database: Database, image_id: int) -> list[Recognition]:
    """The concepts that the image matches or that a person ruled out, best first."""
    return database.all(
        Recognition,
        """SELECT k.name AS concept, cl_store.sigmoid(seen.score) AS probability, seen.verdict
           FROM (SELECT concept_id, m.score, j.present AS verdict FROM cl_store.matches m
                 LEFT JOIN cl_store.judgements j USING (concept_id, image_id)
                 WHERE image_id = %(image)s AND m.present
                 UNION ALL
                 SELECT concept_id, cl_store.response(e.embedding, k.weights, k.biases), false
                 FROM cl_store.judgements j JOIN cl_store.concepts k USING (concept_id)
                 JOIN cl_store.embeddings e USING (image_id)
                 WHERE image_id = %(image)s AND NOT j.present AND k.weights IS NOT NULL) seen
           JOIN cl_store.concepts k USING (concept_id) ORDER BY seen.score DESC, concept_id""",
        {"image": image_id},
    )


def boxes_of(database: Database, image_id: int, min_score: float, k: int) -> list[Box]:
    query = """SELECT concept, score, x1, y1, x2, y2 FROM cl.detections
               WHERE image_id = %s AND score >= %s ORDER BY score DESC, concept, x1, y1 LIMIT %s"""
    return database.all(Box, query, [image_id, min_score, k])
