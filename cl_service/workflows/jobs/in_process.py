"""Running a job in the calling process."""

import time
from contextlib import suppress

from cl_service.errors import Error, TransientError
from cl_service.progress import Advance, Progress
from cl_service.store.database import Database
from cl_service.store.jobs import claims, jobs, lifecycle, tasks
from cl_service.workflows.jobs import attempts, following


def run(database: Database, request: jobs.JobRequest, progress: Progress) -> int:
    claims.expire_promptly(database)
    with lifecycle.owned(database, request) as job_id:
        try:
            if other := jobs.get(database, job_id).waits_for:
                progress.note(following.explain_wait(other))
                while jobs.get(database, job_id).waits_for:
                    time.sleep(0.1)
            while (job := jobs.get(database, job_id)).live:
                _run_step(database, job_id, job.begun, progress)
        except BaseException as error:
            failure = error if isinstance(error, Exception) else None
            with suppress(Error):
                lifecycle.stop(database, job_id, "failed" if failure else "interrupted", failure)
            raise
    following.require_alive(job)
    return job_id


def _run_step(database: Database, job_id: int, number: int, progress: Progress) -> None:
    def run_next(advance: Advance) -> None:
        with attempts.claimed(database, tasks.first(database, job_id) or 0) as task:
            if task:
                try:
                    attempts.attempt(database, task, progress, advance)
                except TransientError:
                    if task.attempts + 1 == attempts.MAX_ATTEMPTS:
                        raise
                    time.sleep(0.1 * 2**task.attempts)  # The caller's loop runs it again.

    run_next(lambda amount: None)  # The task that plans the others.
    for step in jobs.steps(database, job_id):
        if step.number == number:
            with progress.bar(step.title, step.total, step.unit) as advance:
                while (job := jobs.get(database, job_id)).begun == number and job.state != "done":
                    following.require_alive(job)
                    run_next(advance)
