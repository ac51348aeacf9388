"""Commands that run and watch jobs."""

import sys
from typing import TYPE_CHECKING

import click

from cl_cli.options import connect, detach_option, limit, prints_rows
from cl_cli.output import remark
from cl_service.errors import UserError

if TYPE_CHECKING:
    from cl_service.api.service import Service
    from cl_service.store.database import Record, Rows

_job_argument = click.argument("job_id", metavar="JOB", type=click.IntRange(1, 2**31 - 1))


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice(["gpu", "cpu"]),
    multiple=True,
    help="Take only this kind of task.  [default: both]",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Processes, each with its own copy of the model.  [default: 1]",
)
@click.option(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="Cores for each process.  [default: an equal share]",
)
@click.option(
    "--watch-seconds",
    type=click.FloatRange(0.05, 3600),
    default=5,
    metavar="S",
    help="How often to look for lost tasks.  [default: 5]",
)
@click.option("--check", is_flag=True, help="Only test whether a worker on this host is listening.")
def worker(
    queues: tuple[str, ...],
    concurrency: int,
    threads: int | None,
    watch_seconds: float,
    check: bool,
) -> None:
    """Run the tasks that come through CL_BROKER_URL.

    Start any number, on any machines. Ctrl-C or SIGTERM lets the running task finish.

    Example: conceptlearner worker --queue gpu --concurrency 2
    """
    if check:
        _check(queues)
        return
    from cl_jobs.worker import serve

    chosen = sorted(set(queues)) or ["cpu", "gpu"]
    sys.exit(serve(chosen, concurrency, threads, watch_seconds))


def _check(queues: tuple[str, ...]) -> None:
    from cl_service.store.jobs.claims import host

    here = {row.queue for row in connect().workers() if row.host == host()}
    if not here or not here.issuperset(queues):
        raise UserError("No such worker is listening on this host.")


@click.group()
def jobs() -> None:
    """List, wait for, cancel and retry jobs."""


@jobs.command("list")
@click.option("--collection", metavar="NAME", help="Only this collection's.")
@limit(20)
@prints_rows
def list_jobs(collection: str | None, k: int) -> "Rows":
    """Show the latest jobs, with state, rate, attempts and errors.

    Example: conceptlearner jobs list --collection archive
    """
    return connect().jobs(collection, k)


@jobs.command()
@_job_argument
def wait(job_id: int) -> None:
    """Show a job's progress until it ends. Fails if the job does.

    Example: conceptlearner jobs wait 12
    """
    remark(_described(connect().wait(job_id)))


@jobs.command()
@_job_argument
def cancel(job_id: int) -> None:
    """Stop a job. Finished work is kept.

    Example: conceptlearner jobs cancel 12
    """
    connect().cancel(job_id)
    remark(f"Job {job_id} is cancelled.")


@jobs.command()
@_job_argument
@detach_option
def retry(job_id: int, detach: bool) -> None:
    """Resume a job that did not finish, as a new job.

    Images that failed are tried again by `extract --retry-failed`.

    Example: conceptlearner jobs retry 12
    """
    job = connect().retry(job_id, detach=detach)
    if detach:
        report_detached(job.job_id)
    else:
        remark(_described(job))


@jobs.command("workers")
@prints_rows
def list_workers() -> "Rows":
    """Show the workers that are listening.

    Example: conceptlearner jobs workers
    """
    return connect().workers()


def report_detached(job_id: int) -> None:
    """The id alone goes to standard output, for scripts."""
    remark(f"Job {job_id} is with the workers. `conceptlearner jobs wait {job_id}` follows it.")
    click.echo(job_id)


def remark_on_jobs(service: "Service", collection: str | None) -> None:
    """For `status`: print the running jobs, and each collection's latest if it had trouble."""
    from cl_service.workflows.jobs import following

    seen = set()
    for job in service.jobs(collection, k=None):
        under_way = job.state in ("queued", "running")
        troubled = job.state != "done" or job.attempts > 1
        if under_way or (troubled and job.collection not in seen):
            remark(_described(job))
        if under_way and (queue := following.queue_without_worker(service.database, job.job_id)):
            remark(following.explain_silence(queue))
        seen.add(job.collection)


def _described(job: "Record") -> str:
    facts = [f"Job {job.job_id}, {job.kind} in {job.collection}: {job.state}"]
    if job.step:
        rate = f" at {job.rate:,.1f}/s" if job.rate else ""
        facts.append(f"{job.step}, {job.done:,} of {job.total:,} {job.unit}{rate}")
    if job.attempts > 1:
        facts.append(f"a task had {job.attempts} attempts")
    return "; ".join(facts) + "." + (f" {job.error}" if job.error else "")


COMMANDS = [worker, jobs]
