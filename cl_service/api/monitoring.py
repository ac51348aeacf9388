"""Jobs and workers."""

from cl_service.api.base import ServicePart
from cl_service.store import collections
from cl_service.store.database import Record, Rows
from cl_service.store.jobs import claims
from cl_service.store.jobs import jobs as stored_jobs
from cl_service.workflows.jobs import following, running


class Monitoring(ServicePart):
    """Jobs and workers. Every long method makes a job, with or without a broker."""

    def jobs(self, collection: str | None = None, k: int | None = 20) -> Rows:
        """The latest rows of `cl.jobs`, newest first."""
        if collection:
            collections.named(self.database, collection)
        return stored_jobs.overview(self.database, collection, k)

    def wait(self, job_id: int) -> Record:
        """Follow a job until it is done, and return its row. Any other end raises an error."""
        following.follow(self.database, job_id, self.progress)
        return stored_jobs.summary(self.database, job_id)

    def cancel(self, job_id: int) -> None:
        """Stop a job, wherever it runs. Finished work is kept."""
        running.cancel(self.database, job_id)

    def retry(self, job_id: int, *, detach: bool = False) -> Record:
        """Resume a job that did not finish, as a new job. Returns the new job's row."""
        new_id = running.retry(self.database, job_id, self.progress, detach)
        return stored_jobs.summary(self.database, new_id)

    def workers(self) -> Rows:
        """The workers that are listening: each `queue` and `host`, with its `processes`."""
        found = claims.listeners(self.database)
        return Rows(found.columns, (row for row in found if row.queue != "plan"))
