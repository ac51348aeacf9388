"""A worker process: it runs the tasks that it is sent, and resends lost or crashed ones."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from cl_service.errors import DatabaseUnavailableError, Error, TransientError, UserError
from cl_service.progress import Progress
from cl_service.store.database import Database
from cl_service.store.jobs import claims, lifecycle
from cl_service.store.jobs.tasks import Task
from cl_service.terminal import printable
from cl_service.workflows.jobs import attempts, dispatch
from cl_service.workflows.jobs.dispatch import Broker
from cl_service.workflows.jobs.following import JobFailedError

log = logging.getLogger("conceptlearner")


class _Notes(Progress):
    """Keeps a step's notes for whoever waits for the job."""

    def __init__(self, database: Database, job_id: int) -> None:
        self._database, self._job_id = database, job_id

    def note(self, text: str) -> None:
        lifecycle.note(self._database, self._job_id, text)


def receive(database: Database, broker: Broker, task_id: int) -> None:
    """Do the task if it is still to be done, and send what comes next."""
    # If the database or the broker is down, `keep_watch` logs it and resends the task.
    with suppress(Error):
        claims.expire_promptly(database)
        with attempts.claimed(database, task_id) as task:
            if task:
                _attempt(database, task)
        dispatch.send_due(database, broker)


def _attempt(database: Database, task: Task) -> None:
    name, start = f"Job {task.job_id}, {task.step}, task {task.task_id}", time.monotonic()
    try:
        attempts.attempt(database, task, _Notes(database, task.job_id), lambda amount: None)
    except DatabaseUnavailableError:
        raise
    except (UserError, JobFailedError) as error:  # Trying again would not help.
        log.error("%s: %s", name, printable(str(error)))
        lifecycle.stop(database, task.job_id, "failed", error)
    except TransientError as error:
        log.warning("%s: %s It will be tried again.", name, printable(error.cause))
    except Exception:
        log.exception("%s: attempt %d failed.", name, task.attempts + 1)
    else:
        level = logging.DEBUG if task.payload is None else logging.INFO
        log.log(level, "%s: %.1f s", name, time.monotonic() - start)


def keep_watch(
    database: Database, broker: Broker, queues: Sequence[str], seconds: float
) -> NoReturn:
    """Register as listening while the broker answers, and keep resending unclaimed tasks."""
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
            if trouble != (trouble := error.cause if isinstance(error, Error) else repr(error)):
                log.warning("%s Trying again.", trouble)
        time.sleep(seconds)
