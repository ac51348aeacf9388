"""One attempt at one task, the same in a command's own process and on a worker."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from cl_service.errors import DatabaseUnavailableError, UserError
from cl_service.progress import Advance, Progress
from cl_service.store.database import Database, Record
from cl_service.store.jobs import claims, jobs, tasks
from cl_service.workflows.jobs.steps import Job, Step

MAX_ATTEMPTS = 5
_SECONDS_BETWEEN_REPORTS = 1.0


class _JobOver(UserError):
    """Stops a task whose job has been cancelled, or has failed elsewhere."""


@contextmanager
def claimed(database: Database, task_id: int) -> Iterator[Record]:
    """The task, for this thread alone. None if it is done, taken, unwanted or not yet due."""
    with claims.claim(database, "task", task_id) as taken:
        yield tasks.runnable(database, task_id) if taken else None


def attempt(
    database: Database, task: Record, progress: Progress, advance: Advance = lambda amount: None
) -> None:
    """Do a claimed task. If that raises an error, the task is left for another attempt."""
    if task.attempts >= MAX_ATTEMPTS:
        cause = jobs.get(database, task.job_id).error
        if not cause:
            cause = "Its process died or was cut off; it may have run out of memory."
        raise UserError(f"Gave up on the step {task.step} after {task.attempts} attempts. {cause}")
    tasks.begin(database, task)
    job = Job(database, task.collection_id, task.options, progress)
    try:
        (_plan if task.payload is None else _work)(job, task, advance)
    except BaseException as error:
        with suppress(DatabaseUnavailableError):
            tasks.put_back(database, task, None if isinstance(error, UserError) else repr(error))
        if not isinstance(error, _JobOver):
            raise


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else repr(error)


def _step(name: str) -> Step:
    from cl_service.workflows import pipeline  # Its steps start jobs, and so import this module.

    return pipeline.named(name)


def _plan(job: Job, task: Record, advance: Advance) -> None:
    step = _step(task.step)
    queue, planned = step.queue_for(job.options), list(step.plan(job))
    plan = tasks.Plan(step.title, step.unit, queue, planned)
    tasks.finish_planning(job.database, task, plan)


def _work(job: Job, task: Record, advance: Advance) -> None:
    step = _step(task.step)
    with _reporting(job.database, task, advance) as report:
        step.run(job, task.payload, report)
    tasks.finish(job.database, task)


@contextmanager
def _reporting(database: Database, task: Record, advance: Advance) -> Iterator[Advance]:
    """An `advance` that also records the progress, and stops the task if its job is over."""
    done, reported_at = task.done, time.monotonic()
    # On a connection of its own, since the step may be deep in a transaction.
    with closing(Database(lambda: database.url)) as aside:

        def report(amount: int) -> None:
            nonlocal done, reported_at
            advance(amount)
            done += amount
            if time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
                reported_at = time.monotonic()
                if not tasks.record_progress(aside, task, done):
                    raise _JobOver("The job is over.")

        yield report
