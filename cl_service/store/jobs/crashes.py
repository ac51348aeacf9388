"""Marks on images that outlive a process which dies on them."""

from cl_service.store.database import Database


def begin_trial(database: Database, image_id: int) -> int:
    """Count a trial of the image. Returns how many before it never ended.

    A restart of the server ends trials too, so those from before one do not count.
    """
    trials: int = database.value(
        """INSERT INTO cl_store.suspects AS s VALUES (%s, 1, pg_postmaster_start_time())
           ON CONFLICT (image_id) DO UPDATE
           SET trials = CASE WHEN s.server_started_at = excluded.server_started_at
                             THEN s.trials + 1 ELSE 1 END,
               server_started_at = excluded.server_started_at
           RETURNING trials""",
        [image_id],
    )
    return trials - 1


def clear(database: Database, image_id: int) -> None:
    database.execute("DELETE FROM cl_store.suspects WHERE image_id = %s", [image_id])
