"""The tasks that jobs have left to do. Whoever changes both locks the job before the task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb

from cl_service.store.database import Database, Record, Rows

_UNCLAIMED = "task_id NOT IN (SELECT id FROM cl_store.claims WHERE kind = 'cl.task')"


@dataclass(frozen=True)
class Plan:
    """What a step has found to do."""

    title: str
    unit: str
    queue: str
    tasks: Sequence[tuple[dict[str, Any], int]]
    """Each task's payload and size."""


def first(database: Database, job_id: int) -> Record:
    """The job's oldest task, or None."""
    query = "SELECT * FROM cl_store.tasks WHERE job_id = %s ORDER BY task_id LIMIT 1"
    return database.row(query, [job_id])


def runnable(database: Database, task_id: int) -> Record:
    """The task with its job's `collection_id` and `options`; None unless it is that job's turn."""
    return database.row(
        """SELECT t.*, j.collection_id, j.options FROM cl_store.tasks t
           JOIN cl_store.jobs j USING (job_id) JOIN cl_store.live_jobs live USING (job_id)
           WHERE task_id = %s AND live.ahead = 0""",
        [task_id],
    )


def begin(database: Database, task: Record) -> None:
    """Count an attempt before it is made, so that one which kills its process counts too."""
    with database.transaction():
        database.execute(
            "UPDATE cl_store.jobs SET attempts = greatest(attempts, %s) WHERE job_id = %s",
            [task.attempts + 1, task.job_id],
        )
        database.execute(
            """UPDATE cl_store.job_steps SET started_at = now()
               WHERE job_id = %s AND step = %s AND started_at IS NULL""",
            [task.job_id, task.step],
        )
        database.execute(
            "UPDATE cl_store.tasks SET attempts = attempts + 1, sent_at = NULL WHERE task_id = %s",
            [task.task_id],
        )


def record_progress(database: Database, task: Record, done: int) -> bool:
    """Record how much of the task is done in all. False if its job is over."""
    with database.transaction():
        running = _lock_job(database, task.job_id)
        database.execute(
            """WITH gain AS (
                   UPDATE cl_store.tasks t SET done = least(greatest(t.done, %(done)s), t.size)
                   FROM cl_store.tasks before
                   WHERE t.task_id = %(task)s AND before.task_id = t.task_id
                   RETURNING t.job_id, t.step, t.done - before.done AS amount)
               UPDATE cl_store.job_steps s SET done = s.done + gain.amount, advanced_at = now()
               FROM gain WHERE (s.job_id, s.step) = (gain.job_id, gain.step)""",
            {"task": task.task_id, "done": done},
        )
    return running


def put_back(database: Database, task: Record, error: str | None) -> None:
    """End an attempt that did not finish. The next is sent when this one counts as lost."""
    database.execute(
        "UPDATE cl_store.jobs SET error = coalesce(%s, error) WHERE job_id = %s",
        [error, task.job_id],
    )
    database.execute("UPDATE cl_store.tasks SET sent_at = now() WHERE task_id = %s", [task.task_id])


def finish(database: Database, task: Record) -> None:
    """A step's last task opens the next step in the same transaction, so no job can stall."""
    with database.transaction():
        running = record_progress(database, task, task.size)
        removed = database.execute("DELETE FROM cl_store.tasks WHERE task_id = %s", [task.task_id])
        if running and removed and not first(database, task.job_id):
            move_on(database, task.job_id)


def finish_planning(database: Database, task: Record, plan: Plan) -> None:
    """Replace the task that plans a step by those that it came up with."""
    with database.transaction():
        if _lock_job(database, task.job_id) and plan.tasks and runnable(database, task.task_id):
            listed = [{"payload": payload, "size": size} for payload, size in plan.tasks]
            database.execute(
                """INSERT INTO cl_store.tasks (job_id, step, queue, payload, size)
                   SELECT %s, %s, %s, *
                   FROM jsonb_to_recordset(%s) t (payload jsonb, size integer)""",
                [task.job_id, task.step, plan.queue, Jsonb(listed)],
            )
            total = sum(size for _, size in plan.tasks)
            database.execute(
                """INSERT INTO cl_store.job_steps (job_id, number, step, title, unit, total)
                   SELECT job_id, begun, %s, %s, %s, %s FROM cl_store.jobs WHERE job_id = %s""",
                [task.step, plan.title, plan.unit, total, task.job_id],
            )
        finish(database, task)


def move_on(database: Database, job_id: int) -> None:
    """Add the task that plans the job's next step, or call the job done if there is none."""
    opened = database.execute(
        """WITH job AS (UPDATE cl_store.jobs SET begun = begun + 1
                        WHERE job_id = %s AND begun < cardinality(steps) RETURNING *)
           INSERT INTO cl_store.tasks (job_id, step, queue)
           SELECT job_id, steps[begun], 'plan' FROM job""",
        [job_id],
    )
    if not opened:
        database.execute(
            """UPDATE cl_store.jobs SET state = 'done', error = NULL, finished_at = now()
               WHERE job_id = %s""",
            [job_id],
        )


def next_for_workers(database: Database, per_job: int) -> Rows:
    """The first few unclaimed tasks of each job whose turn it is: `task_id` and `queue`."""
    return database.rows(
        f"""SELECT t.task_id, t.queue FROM cl_store.live_jobs j,
            LATERAL (SELECT * FROM cl_store.tasks WHERE job_id = j.job_id AND {_UNCLAIMED}
                     ORDER BY task_id LIMIT %s) t
            WHERE j.distributed AND j.ahead = 0""",
        [per_job],
    )


def mark_sent(database: Database, task_ids: list[int], lost_after: float | None) -> list[int]:
    """Of these tasks, those for the caller to send: unsent, or sent `lost_after` seconds ago."""
    marked = database.values(
        f"""UPDATE cl_store.tasks SET sent_at = now() WHERE task_id IN (
                SELECT task_id FROM cl_store.tasks
                WHERE task_id = ANY (%s::integer[]) AND {_UNCLAIMED}
                  AND (sent_at IS NULL OR sent_at < now() - make_interval(secs => %s))
                FOR UPDATE SKIP LOCKED)
            RETURNING task_id""",
        [task_ids, lost_after],
    )
    return sorted(marked)


def drop_unwanted(database: Database) -> None:
    """Delete the tasks of jobs that are over."""
    database.execute(
        """DELETE FROM cl_store.tasks WHERE task_id IN (
               SELECT task_id FROM cl_store.tasks
               WHERE job_id = ANY (ARRAY(SELECT job_id FROM cl_store.jobs
                                         WHERE state NOT IN ('running', 'done')))
               FOR UPDATE SKIP LOCKED)"""
    )


def _lock_job(database: Database, job_id: int) -> bool:
    """Whether the job is running, which holds until the transaction ends."""
    query = "SELECT state = 'running' FROM cl_store.jobs WHERE job_id = %s FOR NO KEY UPDATE"
    return bool(database.value(query, [job_id]))
