"""Discovered concepts: their examples, what people have done to them, and the latest run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, delete, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert

from cl_schema.tables.concepts import concepts
from cl_schema.tables.discoveries import discoveries, discovery_runs
from cl_schema.tables.feedback import feedback_sessions
from cl_schema.tables.judgements import judgement_history
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.training.concepts import LABEL_KINDS

KIND = "discovered"


@dataclass(frozen=True)
class Discovery:
    stem: str
    examples: list[int]
    concept_id: int | None
    """None if its concept has been removed, or has become one of another kind."""
    active: bool
    recipe: dict[str, Any] | None
    judged: bool
    """Whether anybody has answered a question about it, or has begun to."""


@dataclass(frozen=True)
class Run:
    stamps: str
    embedded: int


def of_collection(database: Database, collection_id: int) -> dict[str, Discovery]:
    """All that has been discovered, by stem."""
    own = and_(
        concepts.c.collection_id == collection_id,
        concepts.c.stem == discoveries.c.stem,
        concepts.c.kind == KIND,
    )
    answered = select(func.unnest(judgement_history.c.labels)).where(
        judgement_history.c.concept_collection_id == collection_id
    )
    in_session = exists().where(feedback_sessions.c.concept_id == concepts.c.concept_id)
    query = select(
        discoveries.c.stem,
        discoveries.c.examples,
        concepts.c.concept_id,
        concepts.c.weights.is_not(None).label("active"),
        concepts.c.recipe,
        or_(discoveries.c.stem.in_(answered), in_session).label("judged"),
    ).select_from(discoveries.outerjoin(concepts, own))
    query = query.where(discoveries.c.collection_id == collection_id).order_by(discoveries.c.stem)
    return {found.stem: found for found in database.all(Discovery, query, binary=True)}


def set_examples(database: Database, collection_id: int, examples: Mapping[str, list[int]]) -> None:
    with database.cursor() as cursor:
        cursor.executemany(
            """INSERT INTO cl_store.discoveries VALUES (%s, %s, %s::bigint[])
               ON CONFLICT (collection_id, stem) DO UPDATE SET examples = excluded.examples""",
            [(collection_id, *pair) for pair in examples.items()],
        )


def forget(database: Database, collection_id: int, stems: list[str]) -> None:
    """Let these be discovered again."""
    mine = discoveries.c.collection_id == collection_id
    database.execute(delete(discoveries).where(mine, discoveries.c.stem.in_(stems)))


def stamps_of(collection: CollectionRecord) -> str:
    return f"{collection.embeddings_stamp} {collection.labels_stamp}"


def latest_run(database: Database, collection_id: int) -> Run | None:
    query = select(discovery_runs.c.stamps, discovery_runs.c.embedded)
    return database.first(Run, query.where(discovery_runs.c.collection_id == collection_id))


def record_run(database: Database, collection_id: int, run: Run) -> None:
    statement = insert(discovery_runs).values(collection_id=collection_id, **vars(run))
    database.execute(statement.on_conflict_do_update(None, ["collection_id"], set_=vars(run)))


def any_retired(database: Database, collection_id: int) -> bool:
    """Whether a discovered concept has lost its detectors, with its encoder or with labels."""
    retired = exists().where(
        concepts.c.collection_id == collection_id,
        concepts.c.kind == KIND,
        concepts.c.weights.is_(None),
    )
    return bool(database.value(select(retired)))


def label_counts(database: Database, collection_id: int) -> list[int]:
    """For each visual concept that was learnt from labels, the pictures that carry them."""
    return database.values(
        select(concepts.c.positives).where(
            concepts.c.collection_id == collection_id,
            concepts.c.kind.in_(LABEL_KINDS),
            concepts.c.visual,
            concepts.c.weights.is_not(None),
        )
    )


def names_in_use(database: Database, collection_id: int, names: list[str]) -> set[str]:
    """Those of these names that a concept answers to here, be it its own or an applied one."""
    query = """SELECT wanted FROM unnest(%s::text[]) wanted, cl_store.applied_collections a
               JOIN cl_store.concept_names n ON n.collection_id = a.source_id
               JOIN cl_store.concepts c USING (concept_id)
               WHERE a.collection_id = %s AND n.name = cl_store.fold(wanted)
                 AND c.weights IS NOT NULL"""
    return set(database.values(query, [names, collection_id]))


def listed(database: Database, collection_id: int) -> Rows:
    """Each discovered concept's `concept_id`, `concept` and `matches`, the largest first."""
    query = """SELECT c.concept_id, c.name AS concept, count(m.image_id) AS matches
               FROM cl_store.concepts c LEFT JOIN cl_store.matches m
                 ON m.concept_id = c.concept_id AND m.collection_id = c.collection_id AND m.present
               WHERE c.collection_id = %s AND c.kind = %s AND c.weights IS NOT NULL
               GROUP BY c.concept_id ORDER BY matches DESC, concept"""
    return database.rows(query, [collection_id, KIND])
