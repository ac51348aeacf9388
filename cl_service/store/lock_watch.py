"""Telling the user whom a statement is waiting for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import psycopg
from psycopg.rows import class_row

from cl_service.errors import Error

SECONDS_BETWEEN_LOOKS = 0.2
_SLOW_SECONDS = 1
_SECONDS_AFTER_FAILURE = 10
_BLOCKERS = """
    SELECT pid, coalesce(usename, 'the server') AS role, host(client_addr) AS host, state,
           coalesce(nullif(application_name, ''), nullif(backend_type, 'client backend'),
                    'an unnamed application') AS application,
           coalesce(xact_start, state_change) AS since,
           (SELECT relation FROM pg_locks WHERE pid = %(waiter)s AND NOT granted) AS relation
    FROM pg_stat_activity WHERE pid = ANY (pg_blocking_pids(%(waiter)s))
"""


@dataclass
class Watched:
    """A statement, or a series of attempts at one."""

    started: float = field(default_factory=time.monotonic)
    relation: int | None = None
    """The OID of the table or view that it was last seen waiting for."""
    named: set[int] = field(default_factory=set)
    """The server processes that the user has been told of."""


@dataclass(frozen=True)
class _Blocker:
    pid: int
    role: str
    application: str
    relation: int | None
    # The server shows these only to the same role, and to those with pg_read_all_stats.
    host: str | None
    state: str | None
    since: datetime | None

    def __str__(self) -> str:
        place = f" on {self.host}" if self.host else ""
        who = f"{self.role} ({self.application}{place}, server process {self.pid})"
        if not self.since:
            return who
        doing = "idle in an open transaction" if self.state == "idle in transaction" else "busy"
        return f"{who}, {doing} since {self.since.astimezone():%Y-%m-%d %H:%M:%S}"


class LockWatch:
    """A thread that looks at slow statements from a second connection. It ends when none runs."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._watched: dict[int, Watched] = {}
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    @contextmanager
    def watching(
        self, pid: int, connect: Callable[[], psycopg.Connection[Any]]
    ) -> Iterator[Watched]:
        """Watch this server process. `connect` opens another connection to the same server."""
        with self._lock:
            nested = pid in self._watched
            watched = self._watched.setdefault(pid, Watched())
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, args=[connect], daemon=True)
                self._thread.start()
        try:
            yield watched
        finally:
            if not nested:
                with self._lock:
                    del self._watched[pid]

    def _run(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            with self._lock:
                if not self._watched:
                    self._thread = None
                    return
            if self._slow():
                # The statement may do well although the server has no connection to spare.
                with suppress(Error, psycopg.Error), connect() as connection:
                    self._report(connection.cursor(row_factory=class_row(_Blocker)))
                    continue
                time.sleep(_SECONDS_AFTER_FAILURE)

    def _report(self, cursor: psycopg.Cursor[_Blocker]) -> None:
        while slow := self._slow():
            for pid, watched in slow.items():
                for blocker in cursor.execute(_BLOCKERS, {"waiter": pid}):
                    watched.relation = blocker.relation
                    if blocker.pid not in watched.named:
                        watched.named.add(blocker.pid)
                        self._notify(f"Waiting for a lock held by {blocker}.")
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def _slow(self) -> dict[int, Watched]:
        with self._lock:
            limit = time.monotonic() - _SLOW_SECONDS
            return {pid: each for pid, each in self._watched.items() if each.started < limit}
