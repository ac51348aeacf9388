"""Replacing the stems that an earlier release stored."""

from collections.abc import Mapping

from sqlalchemy import delete, update

from cl_schema.tables.concepts import concept_names, outdated_stems
from cl_schema.tables.feedback import feedback_sessions
from cl_service.store.database import Database


def take_outdated(database: Database, collection_id: int) -> bool:
    """Clear the mark that a collection's stems are outdated. Returns whether it had one."""
    query = delete(outdated_stems).where(outdated_stems.c.collection_id == collection_id)
    return bool(database.execute(query))


def hand_over(database: Database, concept_id: int, heir_id: int) -> None:
    """Give another concept this one's names and teaching sessions."""
    names, sessions = concept_names.c, feedback_sessions.c
    own_names = update(concept_names).where(
        names.concept_id == concept_id, names.detector.is_(None)
    )
    database.execute(own_names.values(concept_id=heir_id))
    own_sessions = update(feedback_sessions).where(sessions.concept_id == concept_id)
    database.execute(own_sessions.values(concept_id=heir_id))


def replace(database: Database, collection_id: int, new: Mapping[str, str]) -> None:
    """Replace each old stem, in concepts and in the questions that judgements answered."""
    parameters = {"collection": collection_id, "old": list(new), "new": list(new.values())}
    pairs = "unnest(%(old)s::text[], %(new)s::text[]) pair (old, new)"
    database.execute(
        f"""UPDATE cl_store.concepts SET stem = pair.new FROM {pairs}
            WHERE collection_id = %(collection)s AND stem = pair.old""",
        parameters,
    )
    database.execute(
        f"""UPDATE cl_store.judgement_history h SET labels = respelt.labels
            FROM (SELECT asked.labels AS before,
                         array_agg(DISTINCT coalesce(pair.new, label)) AS labels
                  FROM (SELECT DISTINCT labels FROM cl_store.judgement_history
                        WHERE concept_collection_id = %(collection)s) asked
                  CROSS JOIN unnest(asked.labels) label LEFT JOIN {pairs} ON pair.old = label
                  GROUP BY 1) respelt
            WHERE concept_collection_id = %(collection)s AND h.labels = respelt.before""",
        parameters,
    )
