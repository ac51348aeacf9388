"""One attempt at one task, the same in a command's own process and on a worker."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from cl_service.errors import Error, UserError
from cl_service.progress import Advance, Progress
from cl_service.store.database import Database
from cl_service.store.jobs import claims, jobs, lifecycle, tasks
from cl_service.store.jobs.tasks import Task
from cl_service.workflows.jobs.following import JobFailedError
from cl_service.workflows.jobs.steps import Job

MAX_ATTEMPTS = 5
_SECONDS_BETWEEN_REPORTS = 1.0


class _JobEndedError(UserError):
    """Stops a task whose job has been cancelled, or has failed elsewhere."""


@contextmanager
def claimed(database: Database, task_id: int) -> Iterator[Task | None]:
    """Lock the task for this thread. Yields None if it is done, taken or not yet due."""
    with claims.claim(database, "task", task_id) as taken:
        yield tasks.runnable(database, task_id) if taken else None


def attempt(database: Database, task: Task, progress: Progress, advance: Advance) -> None:
    """Run a claimed task. If it raises an error or crashes, it is left for another attempt."""
    from cl_service.workflows import pipeline  # Too heavy for the workers' supervisor.

    if task.attempts >= MAX_ATTEMPTS:
        died = "Its process died or was cut off; it may have run out of memory."
        cause = jobs.get(database, task.job_id).error or died
        raise JobFailedError(
            f"Gave up on the step {task.step} after {MAX_ATTEMPTS} attempts. {cause}"
        )
    tasks.begin(database, task)
    job, step = Job(database, task.collection_id, task.options, progress), pipeline.named(task.step)
    try:
        if task.payload is None:
            planned, queue = list(step.plan(job)), step.queue_for(job.options)
            tasks.finish_planning(database, task, planned, queue, step.title, step.unit)
        else:
            with _reporting(database, task, advance) as report:
                step.run(job, task.payload, report)
            tasks.finish(database, task)
    except _JobEndedError:
        pass
    except Exception as error:
        with suppress(Error):
            tasks.postpone(database, task)
            if not isinstance(error, UserError):
                lifecycle.record_error(database, task.job_id, error)
        raise


@contextmanager
def _reporting(database: Database, task: Task, advance: Advance) -> Iterator[Advance]:
    """An `advance` that also stores the progress, and stops the task if its job has ended."""
    done, reported_at = task.done, time.monotonic()
    # A second connection, since the step may be inside a transaction.
    with closing(Database(lambda: database.url)) as second:

        def report(amount: int) -> None:
            nonlocal done, reported_at
            advance(amount)
            done += amount
            if time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
                reported_at = time.monotonic()
                if not tasks.record_progress(second, task, done):
                    raise _JobEndedError("The job has ended.")

        yield report
