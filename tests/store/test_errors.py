"""Only a user's mistake is a `UserError`."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest

from cl_service import ConfirmationError, NotFoundError, TransientError, UserError
from tests.commands import run


@pytest.mark.parametrize("query", ["SELEC 1", "SELECT 1 / 0", "SELECT nope FROM cl.images"])
def test_bad_sql_is_a_mistake_only_if_the_user_wrote_it(service, tmp_path, query):
    with pytest.raises(psycopg.Error):
        service.database.rows(query)
    with pytest.raises(UserError):
        service.sql(query)
    with pytest.raises(UserError):
        service.export(tmp_path / "out.csv", query)


def test_what_our_functions_raise_and_impossible_values_are_mistakes(service):
    with pytest.raises(NotFoundError, match="nope"):
        service.database.rows("SELECT cl_store.collection_id('nope')")
    for query, value in (("SELECT %s::text", "a\0"), ("SELECT %s::integer", 2**40)):
        with pytest.raises(UserError):
            service.database.rows(query, [value])


def test_a_deadlock_is_transient(service):
    database, both = service.database, Barrier(2)

    def lock(first, second):
        with database.transaction():
            database.execute("SET LOCAL deadlock_timeout = 20")
            database.execute("SELECT pg_advisory_xact_lock(%s)", [first])
            both.wait()
            database.execute("SELECT pg_advisory_xact_lock(%s)", [second])

    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(lock, 1, 2), pool.submit(lock, 2, 1)]
    assert {type(attempt.exception()) for attempt in attempts} == {TransientError, type(None)}


def test_a_lock_timeout_gets_one_line(service):
    service.sql("SELECT pg_advisory_lock(1)")
    message = run("sql", "SET lock_timeout = 1; SELECT pg_advisory_lock(1)", fails=True).err
    assert message.endswith("lock timeout. Try again.\n")


def test_a_remedy_is_worded_for_python():
    assert str(ConfirmationError("--yes is lost.")) == "--yes is lost. To go ahead, add yes=True."
