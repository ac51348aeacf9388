"""What there is to show of one concept or one image. No query scans a large collection."""

from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record, Rows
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


def concept(database: Database, collection_id: int, name: str) -> Record:
    """The concept that answers to a name, and for a sub-concept's name also its `detector`."""
    return database.row(
        """SELECT k.concept_id, k.name, k.kind, k.positives, k.visualness, k.visual, k.threshold,
                  k.trained_at, source.name AS source, n.detector
           FROM cl_store.named_concept(%s, %s) n
           JOIN cl_store.concepts k USING (concept_id)
           JOIN cl_store.collections source USING (collection_id)""",
        [name, collection_id],
    )


def subconcepts(database: Database, collection_id: int, concept_id: int, size: int) -> Rows:
    """The concept's looks, each with the `images` that it prefers among the concept's best."""
    return database.rows(
        f"""WITH candidates AS MATERIALIZED (
                SELECT image_id, embedding FROM cl_store.embeddings
                WHERE image_id = ANY (ARRAY(SELECT image_id FROM ({_BEST}) best)))
            SELECT subconcept AS detector, s.name, s.context, s.positives,
                   ARRAY(SELECT image_id FROM candidates
                         ORDER BY embedding <#> d.weights, image_id LIMIT %(size)s) AS images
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
                (SELECT k.kind = ANY (%(label_kinds)s) AND cardinality(given) > 0
                        AND NOT k.labels && given
                 FROM cl_store.images i, cl_store.concepts k,
                      LATERAL (SELECT i.tags || i.words || i.phrases AS given) labels
                 WHERE i.image_id = best.image_id AND k.concept_id = %(concept)s))
            ORDER BY best.score DESC LIMIT %(k)s""",
        {
            "concept": concept_id,
            "collection": collection_id,
            "label_kinds": LABEL_KINDS,
            "best": BEST,
            "k": k,
        },
    )


def best_scores(database: Database, collection_id: int, concept_id: int) -> Record:
    """The `scores` of the top of the stored ranking, and how many of those are `present`."""
    return database.rows(
        f"""SELECT coalesce(array_agg(score), '{{}}') AS scores,
                   count(*) FILTER (WHERE present) AS present FROM ({_BEST}) best""",
        {"concept": concept_id, "collection": collection_id, "best": BEST},
        binary=True,
    )[0]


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


def tiles(database: Database, image_ids: list[int], concept_id: int | None) -> dict[int, Record]:
    """Each image's `key`, `caption`, `width` and `height`, and its `verdict` on a concept."""
    rows = database.rows(
        """SELECT image_id, key, caption, width, height,
                  (SELECT present FROM cl_store.judgements j
                   WHERE j.concept_id = %s AND j.image_id = i.image_id) AS verdict
           FROM cl_store.images i WHERE image_id = ANY (%s::bigint[])""",
        [concept_id, image_ids],
    )
    return {row.image_id: row for row in rows}


def labels_of(database: Database, image_id: int) -> Rows:
    """The image's labels, tags first, and whether each `is_concept`."""
    return database.rows(
        """SELECT l.label, l.kind, EXISTS (
                      SELECT FROM cl_store.concept_names n
                      JOIN cl_store.concepts k USING (concept_id)
                      WHERE n.collection_id = cl_store.collection_id(l.collection)
                        AND n.name = cl_store.fold(l.label) AND k.weights IS NOT NULL
                      OFFSET 0) AS is_concept
           FROM cl.labels l WHERE l.image_id = %s ORDER BY l.kind <> 'tag', l.kind DESC, l.label""",
        [image_id],
    )


def concepts_of(database: Database, image_id: int, k: int) -> Rows:
    """The concepts that the image matches or that a person ruled out, best first."""
    return database.rows(
        """SELECT k.name AS concept, cl_store.sigmoid(m.score) AS probability, m.verdict
           FROM (SELECT m.concept_id, m.score, j.present AS verdict FROM cl_store.matches m
                 LEFT JOIN cl_store.judgements j USING (concept_id, image_id)
                 WHERE m.image_id = %s AND (m.present OR NOT j.present)
                 ORDER BY m.score DESC, m.concept_id LIMIT %s) m
           JOIN cl_store.concepts k USING (concept_id) ORDER BY m.score DESC, m.concept_id""",
        [image_id, k],
    )


def boxes_of(database: Database, image_id: int, min_score: float, k: int) -> Rows:
    return database.rows(
        """SELECT concept, score, x1, y1, x2, y2 FROM cl.detections
           WHERE image_id = %s AND score >= %s ORDER BY score DESC, concept, x1, y1 LIMIT %s""",
        [image_id, min_score, k],
    )
