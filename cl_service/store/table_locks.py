"""Getting tables to ourselves without making readers queue behind us.

A statement that waits for an exclusive lock blocks every reader that comes after it. So we ask
for a moment at a time, and let go in between.
"""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from psycopg import errors

from cl_service.errors import TransientError
from cl_service.store.database import Database
from cl_service.store.lock_watch import SECONDS_BETWEEN_LOOKS

Result = TypeVar("Result")

_SECONDS_IN_QUEUE = 1.25 * SECONDS_BETWEEN_LOOKS  # Long enough for the watch to see who is ahead.
_SECONDS_ASIDE = 0.5
# This lock stops no reader or writer, so we can wait in its queue until autovacuum gives way.
_STOP_VACUUM = """
    SELECT format('LOCK %%s IN SHARE UPDATE EXCLUSIVE MODE', oid::regclass) FROM pg_class
    WHERE oid = ANY (%s::oid[]) AND relkind = 'r' AND pg_has_role(relowner, 'USAGE') ORDER BY oid"""
# Changes nothing, but takes the lock. LOCK itself refuses a materialized view, and with a view
# locks all that it reads, even the server's catalogues.
_LOCK = """
    SELECT format('ALTER TABLE %%s OWNER TO %%s', oid::regclass, relowner::regrole)
    FROM unnest(%s::oid[]) WITH ORDINALITY wanted (oid, place) JOIN pg_class USING (oid)
    WHERE pg_has_role(relowner, 'USAGE') ORDER BY place"""
# The server finds a deadlock only among those that have waited for a second.
_DEADLOCKED = """
    WITH RECURSIVE ahead (pid) AS (
        SELECT pid FROM pg_locks
        WHERE relation = ANY (%s::oid[]) AND granted AND pid <> pg_backend_pid()
        UNION SELECT unnest(pg_blocking_pids(pid)) FROM ahead)
    SELECT pg_backend_pid() IN (SELECT pid FROM ahead)"""


def run_alone(database: Database, tables: Sequence[str], action: Callable[[], Result]) -> Result:
    """Lock these tables or views, given as SQL names, and run `action`, all in one transaction.

    If `action` has to wait for further locks, it is rolled back and run again.
    """
    with database.transaction(), database.watched() as watched:
        oids = database.values("SELECT unnest(%s::text[])::regclass::oid", [list(tables)])
        database.execute(";".join(database.values(_STOP_VACUUM, [oids])))
        usual = database.value("SHOW lock_timeout")
        while True:
            try:
                with database.transaction():
                    database.set_local("lock_timeout", f"{_SECONDS_IN_QUEUE}s")
                    database.execute(";".join(database.values(_LOCK, [oids])))
                    result = action()
                    database.set_local("lock_timeout", usual)
                    return result
            except TransientError as error:
                timed_out = isinstance(error.__cause__, errors.LockNotAvailable)
                if not timed_out or database.value(_DEADLOCKED, [oids]):
                    raise
            # Next time that one first, or a busy reader who starts with it would always get in.
            if watched.relation:
                oids = [*dict.fromkeys([watched.relation, *oids])]
            time.sleep(_SECONDS_ASIDE)
