"""What a worker process does: the tasks that it is sent, and a watch for those that got lost."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from cl_service.errors import DatabaseUnavailableError, UserError
from cl_service.progress import Progress
from cl_service.store.database import Database, Record
from cl_service.store.jobs import claims, jobs
from cl_service.terminal import printable
from cl_service.workflows.jobs import attempts, dispatch
from cl_service.workflows.jobs.dispatch import Broker

log = logging.getLogger("conceptlearner")


class _Notes(Progress):
    """Keeps a step's notes for whoever waits for the job."""

    def __init__(self, database: Database, job_id: int) -> None:
        self._database, self._job_id = database, job_id

    def note(self, text: str) -> None:
        jobs.note(self._database, self._job_id, text)


def receive(database: Database, broker: Broker, task_id: int) -> None:
    """Do the task if it is still to be done, and send what comes next."""
    # With the database or the broker away, the watch says so and sends the task again.
    with suppress(UserError):
        claims.expire_promptly(database)
        with attempts.claimed(database, task_id) as task:
            if task:
                _attempt(database, task)
        dispatch.send_due(database, broker)


def _attempt(database: Database, task: Record) -> None:
    name, start = f"Job {task.job_id}, {task.step}, task {task.task_id}", time.monotonic()
    try:
        attempts.attempt(database, task, _Notes(database, task.job_id))
    except DatabaseUnavailableError:
        raise
    except UserError as error:  # It names a remedy, and trying again is not it.
        log.error("%s: %s", name, printable(str(error)))
        jobs.stop(database, task.job_id, "failed", str(error))
    except Exception:
        log.exception("%s: attempt %d failed.", name, task.attempts + 1)
    else:
        level = logging.DEBUG if task.payload is None else logging.INFO
        log.log(level, "%s: %.1f s", name, time.monotonic() - start)


def keep_watch(
    database: Database, broker: Broker, queues: Sequence[str], seconds: float
) -> NoReturn:
    """Show as listening while the broker answers, and send lost tasks again every few seconds."""
    trouble = None
    while True:
        try:
            broker.backlog("plan")
            with claims.listening(database, ["plan", *queues]):
                log.info("Listening on %s.", " and ".join(queues))
                while True:
                    dispatch.send_due(database, broker, lost_after=seconds)
                    trouble = None
                    time.sleep(seconds)
                    broker.backlog("plan")
        except Exception as error:  # Nothing may end the watch.
            if trouble != (trouble := attempts.described(error).splitlines()[0]):
                log.warning("%s Trying again.", trouble)
        time.sleep(seconds)
