"""Sending task ids to workers. A lost message does no harm: the database knows what is left."""

import os
from collections import Counter
from importlib import metadata
from typing import Protocol

from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.jobs import claims


class Broker(Protocol):
    """Carries task ids. Its methods raise `UserError` while it cannot be reached."""

    def send(self, queue: str, task_id: int) -> None: ...

    def backlog(self, queue: str) -> int:
        """How many messages wait on the queue."""


def has_broker() -> bool:
    return bool(os.environ.get("CL_BROKER_URL"))


def open_broker() -> Broker:
    """Connect to the broker at `CL_BROKER_URL`, and check that it answers."""
    if not has_broker():
        raise UserError(
            "Workers and detached jobs need a broker.",
            "Set CL_BROKER_URL, for example to redis://localhost:6379/0.",
        )
    # Found through an entry point, since the library does not import Celery.
    entries = metadata.entry_points(group="conceptlearner.brokers")
    broker: Broker = entries["celery"].load()(os.environ["CL_BROKER_URL"])
    broker.backlog("plan")
    return broker


def listeners(database: Database) -> Counter[str]:
    """How many worker processes take from each queue."""
    counts: Counter[str] = Counter()
    for found in claims.listeners(database):
        counts[found.queue] += found.processes
    return counts


def send_due(database: Database, broker: Broker, lost_after: float | None = None) -> None:
    """Keep a few tasks of each job on the queues: enough for every worker, however large the job.

    With `lost_after`, those sent so many seconds ago go again if their queue has too few messages.
    """
    from cl_service.store.jobs import tasks

    due = tasks.next_for_workers(database, per_job=listeners(database)["plan"] + 2)
    for queue, task_ids in due.items():
        short = lost_after is not None and broker.backlog(queue) < len(task_ids)
        for task_id in tasks.mark_sent(database, task_ids, lost_after if short else None):
            broker.send(queue, task_id)
