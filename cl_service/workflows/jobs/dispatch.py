"""Telling workers of their tasks. The database knows what is left, so a message may get lost."""

import os
from collections import Counter, defaultdict
from importlib import metadata
from typing import Protocol

from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.jobs import claims, tasks


class Broker(Protocol):
    """Carries task ids. Its methods raise `UserError` while it cannot be reached."""

    def send(self, queue: str, task_id: int) -> None: ...

    def backlog(self, queue: str) -> int:
        """How many messages wait on the queue."""


def has_broker() -> bool:
    return bool(os.environ.get("CL_BROKER_URL"))


def open_broker() -> Broker:
    """The broker at `CL_BROKER_URL`, which has answered."""
    if not has_broker():
        raise UserError(
            "Workers and --detach need a broker. Set CL_BROKER_URL, such as to "
            "redis://localhost:6379/0."
        )
    # Found through the packaging, since the library does not import Celery.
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
    due = defaultdict(list)
    for task in tasks.next_for_workers(database, per_job=listeners(database)["plan"] + 2):
        due[task.queue].append(task.task_id)
    for queue, task_ids in due.items():
        short = lost_after is not None and broker.backlog(queue) < len(task_ids)
        for task_id in tasks.mark_sent(database, task_ids, lost_after if short else None):
            broker.send(queue, task_id)
