"""A Celery worker: a supervisor, and processes that it replaces when they die.

The supervisor loads no model and keeps no connection to the database, so its forks are clean.
"""

import functools
import logging
import multiprocessing
import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any

from celery import shared_task, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from cl_jobs.broker import TASK, CeleryBroker, open_broker
from cl_service.cores import share_cores
from cl_service.store.database import Database
from cl_service.store.server import installation
from cl_service.workflows.jobs import dispatch, worker


def serve(queues: Sequence[str], processes: int, threads: int | None, watch_seconds: float) -> int:
    """Work until told to stop. Returns the exit code."""
    share_cores(processes, threads)
    dispatch.open_broker()
    installation.open_database().close()
    # Through the environment, since some platforms start the processes afresh and do not fork.
    os.environ["CL_WORKER_WATCH"] = " ".join([str(watch_seconds), *queues])
    app = _broker().app
    app.conf.imports = [__name__]
    # Celery warns against running as root because of pickle, but we accept only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    worker = app.Worker(
        queues=["plan", *queues],
        pool="prefork",
        concurrency=processes,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    # At each lost connection it also warns about a default that we have set explicitly.
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    worker.start()
    return int(worker.exitcode or 0)


@shared_task(name=TASK)  # type: ignore[untyped-decorator]
def receive(task_id: int) -> None:
    worker.receive(_database(), _broker(), task_id)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _set_up_logging(**_: Any) -> None:
    logging.basicConfig(format="%(asctime)s [%(process)d] %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    worker.log.setLevel(logging.INFO)


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _start_process(**_: Any) -> None:
    # A daemon may have no children, and parsing starts some when it has several cores.
    multiprocessing.current_process().daemon = False
    seconds, *queues = os.environ["CL_WORKER_WATCH"].split()
    arguments = (_database(), _broker(), queues, float(seconds))
    threading.Thread(target=worker.keep_watch, args=arguments, daemon=True).start()


@functools.cache
def _database() -> Database:
    return installation.database_on_demand()


def _broker() -> CeleryBroker:
    return open_broker(os.environ["CL_BROKER_URL"])
