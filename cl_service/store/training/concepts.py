"""Concepts: drafts, their publication, names and detectors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from pgvector import HalfVector
from psycopg.types.json import Jsonb
from sqlalchemy import func, null, select, update

from cl_schema.tables.concepts import concepts, drafts
from cl_service.arrays import Floats
from cl_service.store import collections
from cl_service.store.database import Database, Rows

# The kinds that `train` learns from labels. It leaves concepts of other kinds alone.
LABEL_KINDS = ["tag", "word", "phrase"]
# The tables whose rows, by `concept_id`, are computed from that concept's detectors.
CONCEPT_TABLES = ("matches", "floors", "relations", "detections")


@dataclass(frozen=True)
class Draft:
    """A concept that is ready to publish. `cl_schema.tables.concepts` explains the fields."""

    stem: str
    name: str
    kind: str
    weights: Floats
    """(M, d), stored as float16."""
    biases: Floats
    threshold: float
    positives: int
    aliases: list[str] = field(default_factory=list)
    visualness: float | None = None
    visual: bool = True
    labels: list[str] = field(default_factory=list)
    subconcepts: list[dict[str, Any]] = field(default_factory=list)
    recipe: dict[str, Any] | None = None
    evidence: bytes | None = None
    issue_images: list[int] = field(default_factory=list)
    issue_confidences: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Detectors:
    """What it takes to score with a concept."""

    concept_id: int
    name: str
    weights: Floats
    """(M, d) float16."""
    biases: Floats
    threshold: float
    """Infinite for a concept that is not visual."""
    positives: int


@dataclass(frozen=True)
class Basis:
    """What a concept or a draft was learnt from."""

    stem: str
    recipe: dict[str, Any] | None
    evidence: bytes | None


@dataclass(frozen=True)
class State(Basis):
    concept_id: int
    name: str
    kind: str
    active: bool
    """False if it is retired."""
    positives: int
    labels: list[str]


_DRAFTED = [column.name for column in fields(Draft)]
_LEARNT = [column for column in _DRAFTED if column not in ("stem", "aliases")]


def add_drafts(database: Database, collection_id: int, batch: str, new: Sequence[Draft]) -> None:
    """Stage concepts under a batch's name, in place of any that it has with the same stems."""
    values = ", ".join(f"%({column})b" for column in _DRAFTED)
    changes = ", ".join(f"{column} = excluded.{column}" for column in _DRAFTED)
    with database.transaction(), database.cursor() as cursor:
        cursor.executemany(
            f"""INSERT INTO cl_store.drafts (collection_id, batch, {", ".join(_DRAFTED)})
                VALUES (%(collection_id)s, %(batch)s, {values})
                ON CONFLICT (collection_id, batch, stem) DO UPDATE SET {changes}""",
            [
                vars(draft)
                | {
                    "collection_id": collection_id,
                    "batch": batch,
                    "weights": [HalfVector(row) for row in draft.weights],
                    "biases": draft.biases.tolist(),
                    "subconcepts": Jsonb(draft.subconcepts),
                }
                for draft in new
            ],
        )


def drafted(database: Database, collection_id: int, batch: str) -> dict[str, Basis]:
    """The batch's drafts by stem."""
    query = select(drafts.c.stem, drafts.c.recipe, drafts.c.evidence).where(
        drafts.c.collection_id == collection_id, drafts.c.batch == batch
    )
    return {draft.stem: draft for draft in database.all(Basis, query, binary=True)}


def discard_drafts(database: Database, collection_id: int, keep: Collection[str] = ()) -> None:
    database.execute(
        "DELETE FROM cl_store.drafts WHERE collection_id = %s AND stem <> ALL (%s::text[])",
        [collection_id, list(keep)],
    )


def forget_recipes(database: Database, collection_id: int) -> None:
    """Make the next training learn every label again."""
    database.execute(
        "UPDATE cl_store.concepts SET recipe = NULL WHERE collection_id = %s AND kind = ANY (%s)",
        [collection_id, LABEL_KINDS],
    )
    discard_drafts(database, collection_id)
    collections.restamp(database, collection_id, "labels")


def adopt_drafts(database: Database, collection_id: int, batch: str) -> list[int]:
    """Turn a batch into concepts. One whose stem exists keeps its id and its name."""
    parameters = {"collection": collection_id, "batch": batch, "kinds": LABEL_KINDS}
    mine = "d.collection_id = %(collection)s AND d.batch = %(batch)s"
    columns = ", ".join(_LEARNT)
    changes = ", ".join(f"{column} = d.{column}" for column in _LEARNT if column != "name")
    ids = database.values(
        f"""WITH kept AS (
                UPDATE cl_store.concepts c SET {changes}, version = version + 1, trained_at = now(),
                    before_labels = CASE WHEN c.kind = ANY (%(kinds)s) THEN c.before_labels
                                         WHEN d.kind = ANY (%(kinds)s) THEN
                                         jsonb_build_object('kind', c.kind, 'recipe', c.recipe) END
                FROM cl_store.drafts d
                WHERE {mine} AND c.collection_id = d.collection_id AND c.stem = d.stem
                RETURNING c.concept_id, c.stem),
            added AS (
                INSERT INTO cl_store.concepts (collection_id, version, stem, {columns})
                SELECT collection_id, 1, stem, {columns} FROM cl_store.drafts d
                WHERE {mine} AND stem NOT IN (SELECT stem FROM kept) ORDER BY stem
                RETURNING concept_id)
            SELECT concept_id FROM kept UNION ALL SELECT concept_id FROM added ORDER BY 1""",
        parameters,
    )
    database.execute(
        f"""INSERT INTO cl_store.concept_names AS n
            SELECT DISTINCT ON (2) c.collection_id, cl_store.fold(alias), c.concept_id
            FROM cl_store.drafts d JOIN cl_store.concepts c USING (collection_id, stem),
                 unnest(d.aliases) alias
            WHERE {mine} ORDER BY 2, d.positives DESC, d.stem
            ON CONFLICT (collection_id, name) DO UPDATE
            SET concept_id = excluded.concept_id, detector = NULL
            WHERE (SELECT weights IS NULL AND cl_store.fold(name) <> n.name
                   FROM cl_store.concepts WHERE concept_id = n.concept_id)""",
        parameters,
    )
    database.execute(f"DELETE FROM cl_store.drafts d WHERE {mine}", parameters)
    _claim_names(database, ids)
    if ids:
        _announce(database, collection_id)
    return ids


def retire(database: Database, collection_id: int, concept_ids: list[int]) -> None:
    """Take concepts out of use. They keep their ids and their judgements."""
    if not concept_ids:
        return
    for table in CONCEPT_TABLES:
        database.execute(
            f"DELETE FROM cl_store.{table} WHERE concept_id = ANY (%s::integer[])", [concept_ids]
        )
    database.execute(
        """UPDATE cl_store.concepts
           SET weights = NULL, biases = NULL, evidence = NULL,
               issue_images = '{}', issue_confidences = '{}'
           WHERE concept_id = ANY (%s::integer[])""",
        [concept_ids],
    )
    _announce(database, collection_id)


def delete(database: Database, collection_id: int, concept_ids: list[int]) -> None:
    retire(database, collection_id, concept_ids)
    database.execute(
        "DELETE FROM cl_store.concepts WHERE concept_id = ANY (%s::integer[])", [concept_ids]
    )


def reserve(database: Database, collection_id: int, names: Mapping[str, str]) -> None:
    """Make sure that each stem has a concept, if only a retired one with this name."""
    database.execute(
        """INSERT INTO cl_store.concepts (collection_id, kind, stem, name)
           SELECT %s, 'tag', * FROM unnest(%s::text[], %s::text[]) ON CONFLICT DO NOTHING""",
        [collection_id, list(names), list(names.values())],
    )


def ids_of(database: Database, collection_id: int, stems: Collection[str]) -> dict[str, int]:
    query = select(concepts.c.stem, concepts.c.concept_id).where(
        concepts.c.collection_id == collection_id, concepts.c.stem == func.any(list(stems))
    )
    return dict(database.rows(query))


def set_names(
    database: Database,
    collection_id: int,
    names: Mapping[int, str],
    aliases: Mapping[str, int | None],
) -> None:
    """Rename concepts, and lead each alias to a concept or to none."""
    for concept_id, name in names.items():
        database.execute(
            update(concepts).where(concepts.c.concept_id == concept_id).values(name=name)
        )
    database.execute(
        """DELETE FROM cl_store.concept_names WHERE collection_id = %s
           AND name IN (SELECT cl_store.fold(unnest(%s::text[])))""",
        [collection_id, list(aliases)],
    )
    add_aliases(database, collection_id, aliases)
    _claim_names(database, list(names))
    _announce(database, collection_id)


def revert_to_taught(database: Database, concept_ids: list[int]) -> None:
    """Give retired concepts back the kind that they had before labels took them over, if any."""
    before = concepts.c.before_labels
    database.execute(
        update(concepts)
        .where(concepts.c.concept_id.in_(concept_ids), before.is_not(None))
        .values(kind=before["kind"].astext, recipe=before["recipe"], before_labels=null())
    )


def states(database: Database, collection_id: int) -> dict[str, State]:
    """Every concept by stem, retired ones too."""
    stored = (concepts.c[column.name] for column in fields(State) if column.name != "active")
    query = select(*stored, concepts.c.weights.is_not(None).label("active"))
    found = database.all(State, query.where(concepts.c.collection_id == collection_id), binary=True)
    return {state.stem: state for state in found}


def learnt_names(database: Database, collection_id: int) -> dict[str, str]:
    """The names of the concepts that come from labels, retired ones too, by stem."""
    query = select(concepts.c.stem, concepts.c.name).where(
        concepts.c.collection_id == collection_id, concepts.c.kind.in_(LABEL_KINDS)
    )
    return dict(database.rows(query.order_by(concepts.c.concept_id)))


def add_aliases(database: Database, collection_id: int, aliases: Mapping[str, int | None]) -> None:
    """Lead each name to a concept's id, unless it leads somewhere already."""
    database.execute(
        """INSERT INTO cl_store.concept_names SELECT %s, cl_store.fold(alias), id
           FROM unnest(%s::text[], %s::integer[]) new (alias, id)
           WHERE id IS NOT NULL ON CONFLICT DO NOTHING""",
        [collection_id, list(aliases), list(aliases.values())],
    )


def recount(database: Database, counts: list[dict[str, Any]]) -> None:
    """Update the `positives` and `labels` of each `concept_id` whose detectors stay."""
    database.execute(
        """UPDATE cl_store.concepts c SET positives = n.positives, labels = n.labels
           FROM jsonb_to_recordset(%s -> 'counts') n (
               concept_id integer, positives integer, labels text[])
           WHERE c.concept_id = n.concept_id""",
        [{"counts": counts}],
    )


def named(database: Database, collection_id: int, name: str) -> Detectors:
    """The concept that answers to a name here; for a sub-concept's name, with that one detector."""
    query = f"""SELECT {_DETECTORS.format("n")} FROM cl_store.named_concept(%s, %s) n
                JOIN cl_store.concepts c USING (concept_id)"""
    return _detectors(database.rows(query, [name, collection_id], binary=True))[0]


def detectors(
    database: Database, collection_id: int, concept_ids: list[int] | None = None
) -> list[Detectors]:
    """The collection's own concepts, or only those listed, in the order of their ids."""
    query = f"""SELECT {_DETECTORS.format("c")} FROM cl_store.concepts c
                WHERE collection_id = %(collection)s AND weights IS NOT NULL
                  AND (%(ids)s::integer[] IS NULL OR concept_id = ANY (%(ids)s::integer[]))
                ORDER BY concept_id"""
    parameters = {"collection": collection_id, "ids": concept_ids}
    return _detectors(database.rows(query, parameters, binary=True))


def set_relations(
    database: Database, relations: list[tuple[int, int, list[int], list[float]]]
) -> None:
    """Each concept's id, its leader's, its neighbours' and their similarities."""
    database.execute(
        "DELETE FROM cl_store.relations WHERE concept_id = ANY (%s::integer[])",
        [[relation[0] for relation in relations]],
    )
    with database.cursor() as cursor, cursor.copy("COPY cl_store.relations FROM STDIN") as copy:
        for relation in relations:
            copy.write_row(relation)


_DETECTORS = """c.concept_id, c.name, {0}.weights, {0}.biases,
                CASE WHEN c.visual THEN c.threshold ELSE 'infinity' END AS threshold, c.positives"""


def _detectors(rows: Rows) -> list[Detectors]:
    return [
        Detectors(
            row.concept_id,
            row.name,
            np.stack([vector.to_numpy() for vector in row.weights]),
            np.array(row.biases, np.float32),
            row.threshold,
            row.positives,
        )
        for row in rows
    ]


def _announce(database: Database, collection_id: int) -> None:
    """Record that the collection's concepts, or their names, have changed."""
    collections.restamp(database, collection_id, "concepts")
    collections.hide_applied_concepts(database, collection_id)


def _claim_names(database: Database, concept_ids: list[int]) -> None:
    """A concept's own name, and its sub-concepts', always lead to it, whoever had them before."""
    parameters = {"ids": concept_ids}
    database.execute(
        """DELETE FROM cl_store.concept_names
           WHERE concept_id = ANY (%(ids)s::integer[]) AND detector IS NOT NULL""",
        parameters,
    )
    database.execute(
        """INSERT INTO cl_store.concept_names
           SELECT DISTINCT ON (2) c.collection_id, cl_store.fold(n.name), c.concept_id, n.detector
           FROM cl_store.concepts c, LATERAL (
               SELECT c.name, NULL::integer
               UNION ALL
               SELECT cl_store.subconcept_name(c.name, s.title), s.detector
               FROM jsonb_to_recordset(c.subconcepts) s (detector integer, title text)
           ) n (name, detector)
           WHERE c.concept_id = ANY (%(ids)s::integer[]) ORDER BY 2, n.detector NULLS FIRST
           ON CONFLICT (collection_id, name)
           DO UPDATE SET concept_id = excluded.concept_id, detector = excluded.detector""",
        parameters,
    )
