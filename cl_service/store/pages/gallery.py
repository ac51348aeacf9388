"""Concepts and sessions with their montages. No query here grows with the number of images."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cl_service.store.database import Database
from cl_service.store.pages.quality import Quality
from cl_service.store.teaching.feedback import SPOT_CHECK
from cl_service.store.training import discoveries
from cl_service.store.training.concepts import LABEL_KINDS

SortOrder = Literal["best", "size", "name", "newest"]

_OFTEN = 20
# The matches of the concept `k` in the collection, counted up to `_OFTEN`.
_MATCHES = f"""(SELECT count(*) FROM (
    SELECT FROM cl_store.matches m
    WHERE m.concept_id = k.concept_id AND m.collection_id = %(collection)s AND m.present
    ORDER BY m.score DESC LIMIT {_OFTEN}) some_matches)"""
_CATEGORY = f"""CASE WHEN k.kind = '{discoveries.KIND}' AND k.name ~ '^group [0-9]+$'
                     THEN 'unnamed' ELSE k.category END"""

_ORDERS = {
    # What people taught, and then what is both clear to see and common, with brands last. Applied
    # concepts go by how often they occur here, not where they were learnt.
    "best": f"""CASE WHEN k.source_id = k.collection_id THEN {_OFTEN} ELSE {_MATCHES} END DESC,
               k.kind = ANY (%(label_kinds)s), k.visual DESC, k.category = 'name',
               k.visualness * ln(1 + k.positives) DESC NULLS LAST""",
    "size": "k.visual DESC, k.positives DESC",
    "name": "k.name",
    "newest": "k.trained_at DESC, k.positives DESC",
}
# Enough to fill a montage although products' variants share their photos.
_CANDIDATES_PER_PLACE = 4
_ANSWERING = "FROM cl_store.answering_concepts k WHERE k.collection_id = %(collection)s"

# The ids of the concepts with a name that contains the parameter `text`.
NAMED_LIKE = """SELECT concept_id FROM cl_store.concept_names
                WHERE strpos(name, (SELECT cl_store.fold(%(text)s))) > 0 AND detector IS NULL"""


@dataclass(frozen=True)
class Card:
    name: str
    kind: str
    positives: int
    visual: bool
    category: str
    """`unnamed` for a discovered group that needs a name."""
    applied_from: str | None
    """The other collection that it was learnt in, if any."""
    occurs: bool
    """Whether any image of this collection matches."""
    montage: list[int]
    """The ids of its best images."""
    quality: Quality | None = None


@dataclass(frozen=True)
class Summary:
    """A teaching session, as a list shows it."""

    session_id: int
    concept: str | None
    """The one that it corrects, checks or was saved as."""
    start: str | None
    """The concept or the text that it started from."""
    spot_check: bool
    rounds: int
    relevant: int
    irrelevant: int
    started_at: datetime
    updated_at: datetime
    montage: list[int]


def ordered(
    database: Database, collection_id: int, text: str, order: SortOrder, category: str
) -> list[int]:
    """The ids of the concepts with a text in a name, an exact match first."""
    containing = f"AND k.concept_id IN ({NAMED_LIKE})" if text else ""
    exact_first = "k.name <> (SELECT cl_store.fold(%(text)s))," if text else ""
    rows = database.rows(
        f"""SELECT ARRAY(SELECT k.concept_id {_ANSWERING} {containing}
                           AND %(category)s IN ('', {_CATEGORY})
                         ORDER BY {exact_first} {_ORDERS[order]}, k.concept_id)""",
        {
            "collection": collection_id,
            "text": text,
            "category": category,
            "label_kinds": LABEL_KINDS,
        },
        binary=True,
    )
    return list(rows[0][0])


def categories(database: Database, collection_id: int) -> dict[str, int]:
    """How many concepts each category has."""
    query = f"SELECT {_CATEGORY} AS category, count(*) {_ANSWERING} GROUP BY 1"
    return dict(database.rows(query, {"collection": collection_id}))


def named(database: Database, collection_id: int, names: list[str]) -> list[int]:
    """The ids of the concepts with these names, in the same order."""
    query = f"""SELECT k.concept_id {_ANSWERING} AND k.name = ANY (%(names)s)
                ORDER BY array_position(%(names)s, k.name)"""
    return database.values(query, {"collection": collection_id, "names": names})


def cards(database: Database, collection_id: int, concept_ids: list[int], size: int) -> list[Card]:
    """The concepts in order, each with its best distinct pictures that nobody ruled out."""
    return database.all(
        Card,
        f"""SELECT k.name, k.kind, k.positives, k.visual, {_CATEGORY} AS category,
                  (SELECT name FROM cl_store.collections WHERE collection_id = k.collection_id
                   AND collection_id <> %(collection)s) AS applied_from,
                  {_MATCHES} > 0 AS occurs, ARRAY(
               SELECT min(best.image_id)
               FROM (SELECT m.image_id, m.score FROM cl_store.matches m
                     WHERE m.concept_id = k.concept_id AND m.collection_id = %(collection)s
                     ORDER BY m.score DESC LIMIT %(candidates)s) best
               WHERE (SELECT present FROM cl_store.judgements j
                      WHERE j.concept_id = k.concept_id AND j.image_id = best.image_id) IS NOT FALSE
               GROUP BY (SELECT fingerprint FROM cl_store.embeddings WHERE image_id = best.image_id)
               ORDER BY max(best.score) DESC, 1 LIMIT %(size)s) AS montage
           FROM cl_store.concepts k WHERE concept_id = ANY (%(concepts)s::integer[])
           ORDER BY array_position(%(concepts)s::integer[], concept_id)""",
        {
            "collection": collection_id,
            "concepts": concept_ids,
            "size": size,
            "candidates": _CANDIDATES_PER_PLACE * size,
        },
    )


def sessions(database: Database, session_ids: list[int], size: int) -> list[Summary]:
    """The sessions in order, each with the first images that were judged relevant in it."""
    query = """SELECT session_id, concept, coalesce(start_concept, start_text) AS start,
                      strategy = %s AS spot_check, rounds, relevant, irrelevant,
                      started_at, updated_at,
                      ARRAY(SELECT image_id FROM cl.feedback_labels l
                            WHERE l.session_id = s.session_id AND l.relevant
                            ORDER BY round, image_id LIMIT %s) AS montage
               FROM cl.feedback_sessions s WHERE session_id = ANY (%s::integer[])
               ORDER BY array_position(%s::integer[], session_id)"""
    return database.all(Summary, query, [SPOT_CHECK, size, session_ids, session_ids])
