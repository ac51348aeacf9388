"""Estimates of concepts' precision and recall, and the history of their matches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.store.database import Database


@dataclass(frozen=True)
class Movement:
    """How scoring a collection afresh changed a concept's matches."""

    concept_id: int
    matches: int
    gained: int
    lost: int


def matched_images(database: Database, collection_id: int, concept_ids: list[int]) -> list[Ints]:
    """The ids of each concept's matches."""
    rows = database.rows(
        """SELECT (SELECT string_agg(int8send(image_id), '') FROM cl_store.matches
                   WHERE concept_id = id AND collection_id = %s AND present)
           FROM unnest(%s::integer[]) id""",
        [collection_id, concept_ids],
        binary=True,
    )
    return [np.frombuffer(packed or b"", ">i8").astype(np.int64) for (packed,) in rows]


def estimate(
    database: Database, collection_id: int, concept_ids: list[int], expected: Floats
) -> None:
    """Take each match to be right by its probability, or else by a person's judgement.

    `expected` is the sum of each concept's probabilities over the whole collection.
    """
    database.execute(
        """INSERT INTO cl_store.estimates
           SELECT c.concept_id, %(collection)s, hits / nullif(matches, 0),
                  CASE WHEN matches > 0 THEN hits / greatest(hits, total + correction, 1e-9) END
           FROM unnest(%(concepts)s::integer[], %(expected)s::float8[]) c (concept_id, total),
           LATERAL (
               SELECT count(*) FILTER (WHERE m.present) AS matches,
                      sum(coalesce(j.present::integer, p)) FILTER (WHERE m.present) AS hits,
                      coalesce(sum(j.present::integer - p), 0) AS correction
               FROM cl_store.matches m LEFT JOIN cl_store.judgements j USING (concept_id, image_id),
                    LATERAL (SELECT cl_store.sigmoid(m.score)::float8) probability (p)
               WHERE m.concept_id = c.concept_id AND m.collection_id = %(collection)s) sums
           ON CONFLICT (concept_id, collection_id) DO UPDATE SET
               estimated_precision = excluded.estimated_precision,
               estimated_recall = excluded.estimated_recall""",
        {"collection": collection_id, "concepts": concept_ids, "expected": expected.tolist()},
    )


def record_changes(database: Database, collection_id: int, moved: Sequence[Movement]) -> None:
    """Add these to the history, and the concepts that have gone since it was last written."""
    database.execute(
        """WITH alive AS (
               SELECT * FROM (
                   SELECT DISTINCT ON (concept_id) * FROM cl_store.concept_changes
                   WHERE collection_id = %(collection)s ORDER BY concept_id, change_id DESC) latest
               WHERE change <> 'gone')
           INSERT INTO cl_store.concept_changes
               (collection_id, concept_id, name, change, matches, gained, lost)
           SELECT collection_id, concept_id, name, 'gone', 0, 0, matches FROM alive
           WHERE concept_id NOT IN (
               SELECT concept_id FROM cl_store.concepts WHERE weights IS NOT NULL)
           UNION ALL
           SELECT k.collection_id, concept_id, k.name,
                  CASE WHEN alive.change IS NULL THEN 'new' ELSE 'moved' END,
                  m.matches, m.gained, m.lost
           FROM jsonb_to_recordset(%(changes)s -> 'moved') m (
               concept_id integer, matches integer, gained integer, lost integer)
           JOIN cl_store.concepts k USING (concept_id) LEFT JOIN alive USING (concept_id)
           WHERE alive.change IS NULL OR m.gained + m.lost > 0""",
        {"collection": collection_id, "changes": {"moved": [vars(one) for one in moved]}},
    )
