"""Following a job that other processes run."""

import time
from collections.abc import Iterator

from cl_service.errors import DatabaseUnavailableError, Error, UserError
from cl_service.progress import Progress
from cl_service.store.database import Database
from cl_service.store.jobs import jobs
from cl_service.store.jobs.jobs import StepProgress, StoredJob
from cl_service.workflows.jobs import dispatch

_SECONDS_BETWEEN_POLLS = 0.2
# Replacing a dead worker process takes less, and needs no warning.
_SECONDS_WITHOUT_WORKER = 3.0
_SECONDS_WITHOUT_DATABASE = 60.0


class JobFailedError(Error):
    """A job failed through no mistake of the user's: its tasks kept crashing or raising errors."""


def follow(database: Database, job_id: int, progress: Progress) -> None:
    """Show the job's progress until it is done. Raises an error if it ends otherwise."""
    polls = _poll(database, job_id, progress)
    shown = 0
    for job, steps in polls:
        while shown < len(steps):
            step = steps[shown]
            if step.done:  # Kept out of the bar, where it would distort the rate.
                progress.note(f"{step.title}: {step.done:,} of {step.total:,} {step.unit} done")
            if step.done < step.total:
                with progress.bar(step.title, step.total - step.done, step.unit) as advance:
                    while job.begun <= step.number and job.state != "done":
                        before = steps[shown].done
                        job, steps = next(polls)
                        advance(steps[shown].done - before)
            shown += 1
        if job.state == "done":
            return


def require_alive(job: StoredJob) -> None:
    """Raise an error if the job has failed, or was cancelled or interrupted."""
    resume = f"`conceptlearner jobs retry {job.job_id}` resumes it."
    if job.state == "failed":
        kind = JobFailedError if job.remedy is None else UserError
        raise kind(f"Job {job.job_id} failed: {job.error}", f"{job.remedy or ''} {resume}".strip())
    if job.state == "cancelled":
        raise UserError(f"Job {job.job_id} was cancelled. Finished work is kept.")
    if job.state != "done" and not job.live:
        raise UserError(f"Job {job.job_id} was interrupted.", resume)


def explain_wait(job_id: int) -> str:
    return (
        f"Waiting for job {job_id}, which is working on this collection. "
        f"`conceptlearner jobs cancel {job_id}` would stop it."
    )


def explain_silence(queue: str) -> str:
    where, option = ("", "") if queue == "plan" else (f" on the {queue} queue", f" --queue {queue}")
    return (
        f"No worker is listening{where}. Start `conceptlearner worker{option}` with the same "
        "CL_DATABASE_URL and CL_BROKER_URL, or check that the broker runs."
    )


def queue_without_worker(database: Database, job_id: int) -> str | None:
    """The queue that the job waits on, if no worker listens there."""
    queue = jobs.next_queue(database, job_id)
    return queue if queue and not dispatch.listeners(database)[queue] else None


def _poll(
    database: Database, job_id: int, progress: Progress
) -> Iterator[tuple[StoredJob, list[StepProgress]]]:
    """Keep yielding the state of the job and its steps, and show each new message once."""
    said: list[str] = []
    seen_at = heard_at = time.monotonic()
    while True:
        try:
            job = jobs.get(database, job_id)
            if not job.live:  # It may have finished between the reads of its row and its lock.
                job = jobs.get(database, job_id)
            steps = jobs.steps(database, job_id)
            news = list(job.notes)
            if job.waits_for:
                news.append(explain_wait(job.waits_for))
            if job.error and job.state == "running":
                news.append(f"A task failed, and will be tried again: {job.error}")
            queue = queue_without_worker(database, job_id)
        except DatabaseUnavailableError:
            if time.monotonic() - seen_at > _SECONDS_WITHOUT_DATABASE:
                raise
            heard_at = time.monotonic()
            time.sleep(1)
            continue
        seen_at = time.monotonic()
        if not queue:
            heard_at = seen_at
        elif seen_at - heard_at > _SECONDS_WITHOUT_WORKER:
            news.append(explain_silence(queue))
        for text in news:
            if text not in said:
                progress.note(text)
        said = news
        require_alive(job)
        yield job, steps
        time.sleep(_SECONDS_BETWEEN_POLLS)
