"""Commands that run and watch jobs."""

from typing import TYPE_CHECKING

import click

from cl_cli.output import remark

if TYPE_CHECKING:
    from cl_service.api.service import Service


def remark_on_jobs(service: "Service", collection: str | None) -> None:
    """What `status` says of jobs."""
    for job in service.sql("SELECT * FROM cl.jobs WHERE state = 'running'"):
        if collection in (None, job.collection):
            remark(f"Job {job.job_id}, {job.kind}: {job.step}, {job.done:,} of {job.total:,}.")


COMMANDS: list[click.Command] = []
