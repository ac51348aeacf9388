"""Jobs and their tasks."""

from collections.abc import Iterable
from typing import Any

from psycopg.types.json import Jsonb

from cl_service.store.database import Database, Record, Rows


def create(
    database: Database, collection_id: int, kind: str, steps: list[str], options: dict[str, Any]
) -> int:
    """Start a job. The caller holds the collection's job lock, so any other that runs is dead."""
    database.execute(
        """UPDATE cl_store.jobs SET state = 'interrupted', finished_at = now()
           WHERE collection_id = %s AND state = 'running'""",
        [collection_id],
    )
    return int(
        database.value(
            """INSERT INTO cl_store.jobs (collection_id, kind, steps, options)
               VALUES (%s, %s, %s, %s) RETURNING job_id""",
            [collection_id, kind, steps, options],
        )
    )


def get(database: Database, job_id: int) -> Record:
    return database.row("SELECT * FROM cl_store.jobs WHERE job_id = %s", [job_id])


def add_tasks(
    database: Database, job_id: int, step: str, tasks: Iterable[tuple[dict[str, Any], int]]
) -> Rows:
    """Open the job's next step with these payloads and sizes."""
    listed = [{"payload": payload, "size": size} for payload, size in tasks]
    with database.transaction():
        database.execute(
            "UPDATE cl_store.jobs SET planned = planned + 1 WHERE job_id = %s", [job_id]
        )
        return database.rows(
            """INSERT INTO cl_store.tasks (job_id, step, payload, size)
               SELECT %s, %s, * FROM jsonb_to_recordset(%s) t (payload jsonb, size integer)
               RETURNING task_id, payload, size""",
            [job_id, step, Jsonb(listed)],
        )


def finish_task(database: Database, task_id: int) -> None:
    database.execute(
        """UPDATE cl_store.tasks SET state = 'done', attempts = attempts + 1, finished_at = now()
           WHERE task_id = %s""",
        [task_id],
    )


def amounts(database: Database, job_id: int) -> dict[str, int]:
    """How much each step has done."""
    query = """SELECT step, sum(size) FROM cl_store.tasks
               WHERE job_id = %s AND state = 'done' GROUP BY step"""
    return dict(database.rows(query, [job_id]))


def finish(database: Database, job_id: int, state: str, error: str | None = None) -> None:
    database.execute(
        "UPDATE cl_store.jobs SET state = %s, error = %s, finished_at = now() WHERE job_id = %s",
        [state, error, job_id],
    )
