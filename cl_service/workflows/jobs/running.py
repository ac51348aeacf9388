"""Running a job: on the workers if `CL_BROKER_URL` is set, else in this process."""

import time
from contextlib import suppress

from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.store.database import Database
from cl_service.store.jobs import claims, jobs
from cl_service.store.jobs import tasks as stored_tasks
from cl_service.store.jobs.jobs import JobRequest
from cl_service.workflows.jobs import attempts, dispatch, following


def carry_out(
    database: Database, order: JobRequest, progress: Progress, detach: bool = False
) -> int:
    """Run a job after any other on its collection, or only hand it to workers. Returns its id."""
    if not detach and not dispatch.has_broker():
        return _run_here(database, order, progress)
    broker = dispatch.open_broker()
    job_id = jobs.create(database, order)
    with suppress(UserError):  # The job is stored, so the workers will find it.
        dispatch.send_due(database, broker)
    if detach:
        _warn_of_silence(database, order, progress)
        return job_id
    try:
        following.follow(database, job_id, progress)
    except KeyboardInterrupt:
        progress.note(f"Job {job_id} goes on. `conceptlearner jobs cancel {job_id}` stops it.")
        raise
    return job_id


def amounts(database: Database, job_id: int) -> dict[str, int]:
    """How much each step has done."""
    return {step.step: step.done for step in jobs.steps(database, job_id)}


def cancel(database: Database, job_id: int) -> None:
    if jobs.get(database, job_id).ahead is None or not jobs.stop(database, job_id, "cancelled"):
        raise UserError(f"Job {job_id} is over already: {jobs.summary(database, job_id).state}.")


def retry(database: Database, job_id: int, progress: Progress, detach: bool) -> int:
    """Work is derived from the data, so a new job with the same order does just what is left."""
    job = jobs.get(database, job_id)
    if job.ahead is not None:
        raise UserError(f"Job {job_id} is not over. Wait for it, or cancel it first.")
    order = JobRequest(job.collection_id, job.kind, job.steps, job.options)
    return carry_out(database, order, progress, detach)


def _warn_of_silence(database: Database, order: JobRequest, progress: Progress) -> None:
    from cl_service.workflows import pipeline

    listening = dispatch.listeners(database)
    needed = {"plan"}
    if listening:
        needed = {pipeline.named(name).queue_for(order.options) for name in order.steps}
    for queue in sorted(needed - set(listening)):
        progress.note(following.explain_silence(queue))


def _run_here(database: Database, order: JobRequest, progress: Progress) -> int:
    claims.expire_promptly(database)
    with jobs.owned(database, order) as job_id:
        try:
            _await_turn(database, job_id, progress)
            while (job := jobs.get(database, job_id)).ahead is not None:
                _run_step(database, job_id, job.begun, progress)
        except BaseException as error:
            with suppress(UserError):
                if isinstance(error, Exception):
                    jobs.stop(database, job_id, "failed", attempts.described(error))
                else:
                    jobs.stop(database, job_id, "interrupted")
            raise
    following.require_alive(job)
    return job_id


def _await_turn(database: Database, job_id: int, progress: Progress) -> None:
    if (job := jobs.get(database, job_id)).ahead:
        progress.note(following.explain_wait(database, job))
        while jobs.get(database, job_id).ahead:
            time.sleep(0.1)


def _run_step(database: Database, job_id: int, number: int, progress: Progress) -> None:
    def run_next(advance: Advance = lambda amount: None) -> None:
        if waiting := stored_tasks.first(database, job_id):
            with attempts.claimed(database, waiting.task_id) as task:
                if task:
                    attempts.attempt(database, task, progress, advance)

    run_next()  # The task that plans the others.
    for step in jobs.steps(database, job_id):
        if step.number == number:
            with progress.bar(step.title, step.total, step.unit) as advance:
                while (job := jobs.get(database, job_id)).begun == number and job.state != "done":
                    following.require_alive(job)
                    run_next(advance)
