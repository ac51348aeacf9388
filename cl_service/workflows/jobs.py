"""Running a job: its steps in order, and each step's tasks."""

from contextlib import suppress
from typing import Any

from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.store import jobs
from cl_service.store.database import Database
from cl_service.workflows import steps
from cl_service.workflows.steps import Job


def run(
    database: Database,
    collection_id: int,
    kind: str,
    step_names: list[str],
    options: dict[str, Any],
    progress: Progress,
) -> dict[str, int]:
    """Run a job to its end, after any other on the collection. Returns each step's amount."""

    def explain_wait() -> None:
        progress.note("Another command is working on this collection. Waiting for it to finish.")

    with database.exclusive(f"cl_store.jobs.{collection_id}", explain_wait):
        job_id = jobs.create(database, collection_id, kind, step_names, options)
        try:
            for name in step_names:
                _run_step(Job(database, collection_id, options, progress), job_id, name)
        except Exception as error:
            with suppress(UserError):
                jobs.finish(database, job_id, "failed", str(error))
            raise
        jobs.finish(database, job_id, "done")
    return jobs.amounts(database, job_id)


def _run_step(job: Job, job_id: int, name: str) -> None:
    step = steps.named(name)
    tasks = jobs.add_tasks(job.database, job_id, name, step.plan(job))
    if not tasks:
        return
    with job.progress.bar(step.title, sum(task.size for task in tasks), step.unit) as advance:
        for task in tasks:
            step.run(job, task.payload, advance)
            jobs.finish_task(job.database, task.task_id)
