"""Starting jobs, and ending them early."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import all_, func, select

from cl_schema.addresses import without_secrets
from cl_schema.tables.jobs import jobs, live_jobs, tasks
from cl_service.errors import Error, UserError
from cl_service.store.database import Database
from cl_service.store.jobs import claims
from cl_service.store.jobs.jobs import JobRequest
from cl_service.store.jobs.tasks import start_next_step, update_job

_KEPT = timedelta(days=30)


def create(database: Database, request: JobRequest, distributed: bool = True) -> int:
    """Add a job at the end of its collection's line, and return its id."""
    with database.transaction():
        # Jobs take turns by id, so they must become visible in that order.
        database.execute(
            "SELECT pg_advisory_xact_lock(hashtext('cl.turn'), %s)", [request.collection_id]
        )
        row = jobs.insert().values(**asdict(request), distributed=distributed)
        job_id: int = database.value(row.returning(jobs.c.job_id))
        start_next_step(database, job_id)
    return job_id


@contextmanager
def owned(database: Database, request: JobRequest) -> Iterator[int]:
    """A new job for this thread to run. It counts as interrupted if the thread dies."""
    with ExitStack() as held:
        with database.transaction():
            job_id = create(database, request, distributed=False)
            held.enter_context(claims.claim(database, "job", job_id))
        yield job_id


def note(database: Database, job_id: int, text: str) -> None:
    row = update_job(job_id).where(all_(jobs.c.notes) != text)
    database.execute(row.values(notes=jobs.c.notes + [text]))  # noqa: RUF005


def record_error(database: Database, job_id: int, error: Exception | None, **values: object) -> int:
    """Store a running job's latest error, and any other `values`. Returns the rows changed."""
    cause = error and without_secrets(error.cause if isinstance(error, Error) else repr(error))
    remedy = error.remedy if isinstance(error, UserError) else None
    row = update_job(job_id).where(jobs.c.state == "running")
    return database.execute(row.values(error=cause, remedy=remedy, **values))


def stop(database: Database, job_id: int, state: str, error: Exception | None = None) -> bool:
    """End a job as `failed`, `cancelled` or `interrupted`. False if it had ended already."""
    stopped = record_error(database, job_id, error, state=state, finished_at=func.now())
    tidy(database)
    return bool(stopped)


def tidy(database: Database) -> None:
    """End the jobs whose process died, and delete old jobs and the tasks of ended ones."""
    dead = (jobs.c.state == "running") & jobs.c.job_id.not_in(select(live_jobs.c.job_id))
    database.execute(jobs.update().where(dead).values(state="interrupted", finished_at=func.now()))
    database.execute(jobs.delete().where(jobs.c.finished_at < func.now() - _KEPT))
    ended = select(jobs.c.job_id).where(jobs.c.state.not_in(["running", "done"]))
    left = select(tasks.c.task_id).where(tasks.c.job_id.in_(ended)).correlate(None)
    unlocked = left.with_for_update(skip_locked=True)
    database.execute(tasks.delete().where(tasks.c.task_id.in_(unlocked)))
