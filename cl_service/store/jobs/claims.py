"""Claims on jobs, tasks and queues: advisory locks, which end when their holder dies."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

from psycopg.errors import InvalidParameterValue
from psycopg.pq import TransactionStatus

from cl_service.store.database import Database, Rows

# Every worker takes from `plan`, so a job needs `cpu` or `gpu` only if it finds work for them.
QUEUES = ("plan", "cpu", "gpu")
_WORKER = "cl-worker "


@contextmanager
def claim(database: Database, kind: Literal["job", "task", "queue"], number: int) -> Iterator[bool]:
    """Yields whether the claim succeeded. Any number of workers can claim a queue."""
    connection = database.connection
    mode = "_shared" if kind == "queue" else ""
    key = [f"cl.{kind}", number]
    taken = database.value(f"SELECT pg_try_advisory_lock{mode}(hashtext(%s), %s)", key)
    try:
        yield taken
    finally:
        if connection.info.transaction_status != TransactionStatus.IDLE:
            connection.close()
        elif taken:
            database.execute(f"SELECT pg_advisory_unlock{mode}(hashtext(%s), %s)", key)


def expire_promptly(database: Database) -> None:
    """Have the server notice in half a minute, not in hours, that this machine has vanished."""
    database.execute(
        """SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5;
           SET tcp_keepalives_count = 3"""
    )
    with suppress(InvalidParameterValue):  # A server on Windows refuses this setting.
        database.execute("SET client_connection_check_interval = '2s'")


@contextmanager
def listening(database: Database, queues: Iterable[str]) -> Iterator[None]:
    """Record that a worker on this host takes from these queues."""
    expire_promptly(database)
    database.execute("SELECT set_config('application_name', %s, false)", [_WORKER + host()])
    with ExitStack() as held:
        for queue in queues:
            held.enter_context(claim(database, "queue", QUEUES.index(queue)))
        yield


def host() -> str:
    """This machine's name, cut to what the server keeps of it."""
    return socket.gethostname()[: 63 - len(_WORKER)]


def listeners(database: Database) -> Rows:
    """Each `queue` and `host` with the number of its worker `processes`."""
    return database.rows(
        """SELECT (%s::text[])[c.id + 1] AS queue, substr(a.application_name, %s) AS host,
                  count(*) AS processes
           FROM cl_store.claims c JOIN pg_stat_activity a USING (pid)
           WHERE c.kind = 'cl.queue' GROUP BY 1, 2 ORDER BY 1, 2""",
        [list(QUEUES), len(_WORKER) + 1],
    )
