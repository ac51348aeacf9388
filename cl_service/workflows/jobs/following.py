"""Following a job that other processes run."""

import time
from collections.abc import Iterator

from cl_service.errors import DatabaseUnavailableError, UserError
from cl_service.progress import Progress
from cl_service.store.database import Database, Record, Rows
from cl_service.store.jobs import jobs, tasks
from cl_service.workflows.jobs import dispatch

_SECONDS_BETWEEN_LOOKS = 0.2
# A worker process that dies is replaced in less, and that is not worth a remark.
_SECONDS_UNHEARD = 3.0
_SECONDS_WITHOUT_DATABASE = 60.0


def follow(database: Database, job_id: int, progress: Progress) -> None:
    """Show the job's progress until it is done. Raises an error if it ends otherwise."""
    looks = _looks(database, job_id, progress)
    shown = 0
    for job, steps in looks:
        while shown < len(steps):
            step = steps[shown]
            if step.done:  # Left out of the bar, whose rate and time to go it would falsify.
                progress.note(f"{step.title}: {step.done:,} of {step.total:,} {step.unit} done")
            if step.done < step.total:
                with progress.bar(step.title, step.total - step.done, step.unit) as advance:
                    while job.begun <= step.number and job.state != "done":
                        before = steps[shown].done
                        job, steps = next(looks)
                        advance(steps[shown].done - before)
            shown += 1
        if job.state == "done":
            return


def require_alive(job: Record) -> None:
    """Raise the reason why a job will never be done, if there is one."""
    if job.state == "failed":
        raise UserError(
            f"Job {job.job_id} failed: {job.error}\n"
            f"`conceptlearner jobs retry {job.job_id}` goes on from there."
        )
    if job.state == "cancelled":
        raise UserError(f"Job {job.job_id} was cancelled. Finished work is kept.")
    if job.state != "done" and job.ahead is None:
        raise UserError(
            f"Job {job.job_id} was interrupted. `conceptlearner jobs retry {job.job_id}` goes on."
        )


def explain_wait(database: Database, job: Record) -> str:
    first = jobs.first_in_line(database, job.collection_id)
    return (
        f"Waiting for job {first}, which is working on this collection. "
        f"`conceptlearner jobs cancel {first}` would stop it."
    )


def explain_silence(queue: str) -> str:
    where, option = ("", "") if queue == "plan" else (f" on the {queue} queue", f" --queue {queue}")
    return (
        f"No worker is listening{where}. Start `conceptlearner worker{option}` with the same "
        "CL_DATABASE_URL and CL_BROKER_URL, or check that the broker runs."
    )


def unheard_queue(database: Database, job_id: int) -> str | None:
    """The queue that a job of the workers waits on, if no worker listens there."""
    task = tasks.first(database, job_id) if jobs.get(database, job_id).distributed else None
    return task.queue if task and not dispatch.listeners(database)[task.queue] else None


def _looks(database: Database, job_id: int, progress: Progress) -> Iterator[tuple[Record, Rows]]:
    """The job and its steps as they stand, again and again. Says each new thing once."""
    said: list[str] = []
    seen_at = heard_at = time.monotonic()
    while True:
        try:
            job = jobs.get(database, job_id)
            if job.ahead is None:  # It may have let go of its claim an instant after being read.
                job = jobs.get(database, job_id)
            steps = jobs.steps(database, job_id)
            news = list(job.notes)
            if job.ahead:
                news.append(explain_wait(database, job))
            if job.error and job.state == "running":
                news.append(f"A task failed, and will be tried again: {job.error}")
            queue = unheard_queue(database, job_id)
        except DatabaseUnavailableError:
            if time.monotonic() - seen_at > _SECONDS_WITHOUT_DATABASE:
                raise
            heard_at = time.monotonic()
            time.sleep(1)
            continue
        seen_at = time.monotonic()
        if not queue:
            heard_at = seen_at
        elif seen_at - heard_at > _SECONDS_UNHEARD:
            news.append(explain_silence(queue))
        for text in news:
            if text not in said:
                progress.note(text)
        said = news
        require_alive(job)
        yield job, steps
        time.sleep(_SECONDS_BETWEEN_LOOKS)
