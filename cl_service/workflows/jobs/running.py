"""Running a job: on the workers if `CL_BROKER_URL` is set, else in this process.

Look-ups import this module, so whatever needs SQLAlchemy or the steps is imported late.
"""

from contextlib import suppress

from cl_service.errors import ConflictError, Error
from cl_service.progress import Progress
from cl_service.store.database import Database
from cl_service.store.jobs import jobs
from cl_service.store.jobs.jobs import JobRequest
from cl_service.workflows.jobs import dispatch, following


def carry_out(
    database: Database, request: JobRequest, progress: Progress, detach: bool = False
) -> int:
    """Run a job after any other on its collection, or only hand it to workers. Returns its id."""
    from cl_service.store.jobs import lifecycle
    from cl_service.workflows import pipeline
    from cl_service.workflows.jobs import in_process

    lifecycle.tidy(database)
    if not detach and not dispatch.has_broker():
        return in_process.run(database, request, progress)
    broker = dispatch.open_broker()
    job_id = lifecycle.create(database, request)
    with suppress(Error):  # The job is stored, so the workers will find it.
        dispatch.send_due(database, broker)
    if detach:
        listening = set(dispatch.listeners(database))
        needed = {pipeline.named(name).queue_for(request.options) for name in request.steps}
        for queue in sorted(needed - listening) if listening else ["plan"]:
            progress.note(following.explain_silence(queue))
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
    from cl_service.store.jobs import lifecycle

    if not jobs.get(database, job_id).live or not lifecycle.stop(database, job_id, "cancelled"):
        state = jobs.summary(database, job_id).state
        raise ConflictError(f"Job {job_id} is over already: {state}.")


def retry(database: Database, job_id: int, progress: Progress, detach: bool) -> int:
    """Steps derive their work from the data, so the same request again does just what is left."""
    if (job := jobs.get(database, job_id)).live:
        raise ConflictError(f"Job {job_id} is not over.", "Wait for it, or cancel it first.")
    request = JobRequest(job.collection_id, job.kind, job.steps, job.options)
    return carry_out(database, request, progress, detach)
