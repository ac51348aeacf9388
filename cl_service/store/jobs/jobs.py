"""Looking at jobs. In SQL text, because `status` must not import SQLAlchemy."""

from dataclasses import dataclass
from typing import Any

from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Record, Rows


@dataclass(frozen=True)
class JobRequest:
    """What a job is to do."""

    collection_id: int
    kind: str
    steps: list[str]
    options: dict[str, Any]


@dataclass(frozen=True)
class StoredJob(JobRequest):
    """Columns of `cl_store.jobs`, and the job's place in its collection's line."""

    job_id: int
    state: str
    begun: int
    error: str | None
    remedy: str | None
    notes: list[str]
    live: bool
    """False once it has ended, or the process that ran it has died."""
    waits_for: int | None
    """The job whose turn it is, if that is another."""


@dataclass(frozen=True)
class StepProgress:
    number: int
    step: str
    title: str
    unit: str
    done: int
    total: int


def get(database: Database, job_id: int) -> StoredJob:
    query = """SELECT j.collection_id, kind, steps, options, job_id, state, begun, error, remedy,
                      notes, l.job_id IS NOT NULL AS live,
                      CASE WHEN l.ahead > 0 THEN l.first_job_id END AS waits_for
               FROM cl_store.jobs j LEFT JOIN cl_store.live_jobs l USING (job_id)
               WHERE job_id = %s"""
    if job := database.first(StoredJob, query, [job_id]):
        return job
    raise NotFoundError(f"There is no job {job_id}.", "`conceptlearner jobs list` shows them.")


def overview(database: Database, collection: str | None, k: int | None) -> Rows:
    return database.rows(
        """SELECT * FROM cl.jobs WHERE collection = coalesce(%s, collection)
           ORDER BY job_id DESC LIMIT %s""",
        [collection, k],
    )


def summary(database: Database, job_id: int) -> Record:
    """The job's row of `cl.jobs`."""
    return database.row("SELECT * FROM cl.jobs WHERE job_id = %s", [job_id])


def steps(database: Database, job_id: int) -> list[StepProgress]:
    """The steps that have found work so far, in order."""
    query = """SELECT number, step, title, unit, done, total FROM cl_store.job_steps
               WHERE job_id = %s ORDER BY number"""
    return database.all(StepProgress, query, [job_id])


def next_queue(database: Database, job_id: int) -> str | None:
    """The queue of the job's next task, if workers run the job."""
    query = """SELECT queue FROM cl_store.tasks JOIN cl_store.jobs USING (job_id)
               WHERE job_id = %s AND distributed ORDER BY task_id LIMIT 1"""
    return next(iter(database.values(query, [job_id])), None)
