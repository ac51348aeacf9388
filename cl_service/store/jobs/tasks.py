"""The tasks that jobs have left to do. To avoid deadlocks, lock the job before its tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb
from sqlalchemy import Update, func, select

from cl_schema.tables.jobs import job_steps, jobs, live_jobs, tasks
from cl_service.store.database import Database

_UNCLAIMED = "task_id NOT IN (SELECT id FROM cl_store.claims WHERE kind = 'cl.task')"


@dataclass(frozen=True)
class Task:
    """A row of `cl_store.tasks`, with its job's `collection_id`, `options` and `begun`."""

    task_id: int
    job_id: int
    step: str
    payload: dict[str, Any] | None
    size: int
    done: int
    attempts: int
    collection_id: int
    options: dict[str, Any]
    begun: int


def update_job(job_id: int) -> Update:
    return jobs.update().where(jobs.c.job_id == job_id)


def first(database: Database, job_id: int) -> int | None:
    """The id of the job's oldest task."""
    oldest: int | None = database.value(select(func.min(tasks.c.task_id)).filter_by(job_id=job_id))
    return oldest


def runnable(database: Database, task_id: int) -> Task | None:
    """The task, if it is its job's turn."""
    own = tasks.c["task_id", "job_id", "step", "payload", "size", "done", "attempts"]
    query = select(*own, *jobs.c["collection_id", "options", "begun"]).join_from(tasks, jobs)
    its_turn = jobs.c.job_id.in_(select(live_jobs.c.job_id).filter_by(ahead=0))
    return database.first(Task, query.where(tasks.c.task_id == task_id, its_turn))


def begin(database: Database, task: Task) -> None:
    """Count an attempt before it is made, so that one which kills its process counts too."""
    attempts = task.attempts + 1
    with database.transaction():
        most = func.greatest(jobs.c.attempts, attempts)
        database.execute(update_job(task.job_id).values(attempts=most))
        unstarted = _update_step(task).filter_by(started_at=None)
        database.execute(unstarted.values(started_at=func.now()))
        database.execute(_update_task(task).values(attempts=attempts, sent_at=None))


def record_progress(database: Database, task: Task, done: int) -> bool:
    """Record how much of the task is done in all. False if its job has ended."""
    with database.transaction():
        running = _lock_job(database, task.job_id)
        before = database.value(select(tasks.c.done).filter_by(task_id=task.task_id))
        if before is not None:
            gain = max(min(done, task.size) - before, 0)
            database.execute(_update_task(task).values(done=before + gain))
            total = job_steps.c.done + gain
            database.execute(_update_step(task).values(done=total, advanced_at=func.now()))
    return running


def postpone(database: Database, task: Task) -> None:
    """Have the workers get the task again only when they next look for lost ones."""
    database.execute(_update_task(task).values(sent_at=func.now()))


def finish(database: Database, task: Task) -> None:
    """Delete the task. A step's last one starts the next step at once, so no job can stall."""
    with database.transaction():
        running = record_progress(database, task, task.size)
        removed = database.execute(tasks.delete().filter_by(task_id=task.task_id))
        if running and removed and not first(database, task.job_id):
            start_next_step(database, task.job_id)


def finish_planning(
    database: Database,
    task: Task,
    planned: Sequence[tuple[dict[str, Any], int]],
    queue: str,
    title: str,
    unit: str,
) -> None:
    """Replace the task that plans a step by the payloads and sizes that it planned."""
    with database.transaction():
        if _lock_job(database, task.job_id) and planned and runnable(database, task.task_id):
            database.execute(
                """INSERT INTO cl_store.tasks (job_id, step, queue, payload, size)
                   SELECT %s, %s, %s, t -> 0, (t -> 1)::integer FROM jsonb_array_elements(%s) t""",
                [task.job_id, task.step, queue, Jsonb(planned)],
            )
            step = job_steps.insert().values(job_id=task.job_id, number=task.begun, step=task.step)
            total = sum(size for _, size in planned)
            database.execute(step.values(title=title, unit=unit, total=total))
        finish(database, task)


def start_next_step(database: Database, job_id: int) -> None:
    """Add the task that plans the job's next step, or mark the job done if there is none."""
    unfinished = update_job(job_id).where(jobs.c.begun < func.cardinality(jobs.c.steps))
    advanced = unfinished.values(begun=jobs.c.begun + 1).returning(jobs.c.steps[jobs.c.begun])
    if step := database.value(advanced):
        database.execute(tasks.insert().values(job_id=job_id, step=step, queue="plan"))
    else:
        done = update_job(job_id).values(state="done", error=None, finished_at=func.now())
        database.execute(done)


def next_for_workers(database: Database, per_job: int) -> dict[str, list[int]]:
    """By queue, the first few unclaimed tasks of each job whose turn it is."""
    query = f"""SELECT t.queue, array_agg(t.task_id) FROM cl_store.live_jobs j,
                LATERAL (SELECT * FROM cl_store.tasks WHERE job_id = j.job_id AND {_UNCLAIMED}
                         ORDER BY task_id LIMIT %s) t
                WHERE j.distributed AND j.ahead = 0 GROUP BY 1"""
    return dict(database.rows(query, [per_job]))


def mark_sent(database: Database, task_ids: list[int], lost_after: float | None) -> list[int]:
    """Of these tasks, those for the caller to send: unsent, or sent `lost_after` seconds ago."""
    query = f"""UPDATE cl_store.tasks SET sent_at = now() WHERE task_id IN (
                    SELECT task_id FROM cl_store.tasks
                    WHERE task_id = ANY (%s::integer[]) AND {_UNCLAIMED}
                      AND (sent_at IS NULL OR sent_at < now() - make_interval(secs => %s))
                    FOR UPDATE SKIP LOCKED)
                RETURNING task_id"""
    return sorted(database.values(query, [task_ids, lost_after]))


def _update_task(task: Task) -> Update:
    return tasks.update().filter_by(task_id=task.task_id)


def _update_step(task: Task) -> Update:
    return job_steps.update().filter_by(job_id=task.job_id, step=task.step)


def _lock_job(database: Database, job_id: int) -> bool:
    """Whether the job is running, which holds until the transaction ends."""
    running = select(jobs.c.state == "running").where(jobs.c.job_id == job_id)
    return bool(database.value(running.with_for_update(key_share=True)))
