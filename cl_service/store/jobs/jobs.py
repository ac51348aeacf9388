"""Jobs: making them, ending them and looking at them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Record, Rows
from cl_service.store.jobs import claims, tasks

_KEPT_DAYS = 30


@dataclass(frozen=True)
class JobRequest:
    """What a job is to do."""

    collection_id: int
    kind: str
    steps: list[str]
    options: dict[str, Any]


def create(database: Database, order: JobRequest) -> int:
    """A new job for the workers."""
    _tidy(database)
    return _insert(database, order, distributed=True)


@contextmanager
def owned(database: Database, order: JobRequest) -> Iterator[int]:
    """A new job that this thread is to run, and that is interrupted if the thread dies."""
    _tidy(database)
    with ExitStack() as held:
        with database.transaction():
            job_id = _insert(database, order, distributed=False)
            held.enter_context(claims.claim(database, "job", job_id))
        yield job_id


def _insert(database: Database, order: JobRequest, distributed: bool) -> int:
    with database.transaction():
        # Jobs take turns by id, so they must become visible in that order.
        database.execute(
            "SELECT pg_advisory_xact_lock(hashtext('cl.turn'), %s)", [order.collection_id]
        )
        job_id: int = database.value(
            """INSERT INTO cl_store.jobs (collection_id, kind, steps, options, distributed)
               VALUES (%s, %s, %s, %s, %s) RETURNING job_id""",
            [order.collection_id, order.kind, order.steps, order.options, distributed],
        )
        tasks.move_on(database, job_id)
    return job_id


def get(database: Database, job_id: int) -> Record:
    """The stored job, with `ahead`: how many must end before its turn, or None if it is over."""
    job = database.row(
        """SELECT j.*, live.ahead FROM cl_store.jobs j
           LEFT JOIN cl_store.live_jobs live USING (job_id) WHERE job_id = %s""",
        [job_id],
    )
    if job is None:
        raise NotFoundError(f"There is no job {job_id}. `conceptlearner jobs list` shows them.")
    return job


def first_in_line(database: Database, collection_id: int) -> int | None:
    query = "SELECT min(job_id) FROM cl_store.live_jobs WHERE collection_id = %s"
    job_id: int | None = database.value(query, [collection_id])
    return job_id


def overview(database: Database, collection: str | None, k: int | None) -> Rows:
    return database.rows(
        """SELECT * FROM cl.jobs WHERE collection = coalesce(%s, collection)
           ORDER BY job_id DESC LIMIT %s""",
        [collection, k],
    )


def summary(database: Database, job_id: int) -> Record:
    """The job's row of `cl.jobs`."""
    return database.row("SELECT * FROM cl.jobs WHERE job_id = %s", [job_id])


def steps(database: Database, job_id: int) -> Rows:
    """The steps that have found work so far, in order."""
    query = "SELECT * FROM cl_store.job_steps WHERE job_id = %s ORDER BY number"
    return database.rows(query, [job_id])


def note(database: Database, job_id: int, text: str) -> None:
    database.execute(
        """UPDATE cl_store.jobs SET notes = notes || %(text)s::text
           WHERE job_id = %(job)s AND %(text)s <> ALL (notes)""",
        {"job": job_id, "text": text},
    )


def stop(
    database: Database,
    job_id: int,
    state: Literal["failed", "cancelled", "interrupted"],
    error: str | None = None,
) -> bool:
    """End a job early. False if it had ended already."""
    stopped = database.execute(
        """UPDATE cl_store.jobs SET state = %s, error = %s, finished_at = now()
           WHERE job_id = %s AND state = 'running'""",
        [state, error, job_id],
    )
    tasks.drop_unwanted(database)
    return bool(stopped)


def _tidy(database: Database) -> None:
    database.execute(
        """UPDATE cl_store.jobs SET state = 'interrupted', finished_at = now()
           WHERE state = 'running' AND job_id NOT IN (SELECT job_id FROM cl_store.live_jobs)"""
    )
    database.execute(
        "DELETE FROM cl_store.jobs WHERE finished_at < now() - make_interval(days => %s)",
        [_KEPT_DAYS],
    )
    tasks.drop_unwanted(database)
