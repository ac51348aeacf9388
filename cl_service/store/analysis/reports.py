"""Look-ups of concepts' quality and history."""

from cl_service.store.database import Database, Rows


def quality(database: Database, collection: str) -> Rows:
    return database.rows(
        """SELECT concept, estimated_precision, estimated_recall, checked, checked_precision,
                  checked_low, checked_high
           FROM cl.concept_quality WHERE collection = %s
           ORDER BY estimated_precision DESC NULLS LAST, concept""",
        [collection],
    )


def history(database: Database, collection: str, job_id: int | None) -> Rows:
    return database.rows(
        """SELECT changed_at, concept, change, matches, gained, lost FROM cl.concept_history
           WHERE collection = %(collection)s AND (%(job)s::bigint IS NULL OR EXISTS (
               SELECT FROM cl.jobs WHERE job_id = %(job)s
                  AND changed_at <@ tstzrange(started_at, finished_at)))
           ORDER BY changed_at DESC, gained + lost DESC, concept""",
        {"collection": collection, "job": job_id},
    )
