"""Whoever waits for a lock says for whom, and holds up no reader."""

import queue
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import cl_service
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.vectors import similarity_index

READ = "SELECT count(*) FROM sales, snapshot, cl.embeddings WHERE image_id = 1"


class Notes(Progress):
    def __init__(self):
        self.heard = queue.Queue()

    def note(self, text):
        self.heard.put(text)


@pytest.fixture
def files(shop, tmp_path):
    (tmp_path / "sales.csv").write_text("sku\n1\n")
    shop.service.import_table(tmp_path / "sales.csv")
    shop.service.backup(tmp_path / "b.dump")
    shop.service.sql("CREATE MATERIALIZED VIEW snapshot AS SELECT max(key) FROM cl.images")
    similarity_index.build_on_vectors(shop.service.database, shop.photos.record)
    return tmp_path


@pytest.mark.parametrize(
    ("held", "command"),
    [
        (READ, lambda service, files: service.import_table(files / "sales.csv", replace=True)),
        ("TABLE snapshot", lambda service, files: service.restore(files / "b.dump", replace=True)),
        (READ, lambda service, files: similarity_index.drop(service.database, 1)),
        (f"DELETE FROM cl_store.routines; COMMIT; BEGIN; {READ}", None),
        (
            "SELECT FROM cl_store.collections FOR UPDATE",
            lambda service, files: service.collection().judge("floral", {1: True}),
        ),
    ],
    ids=["import", "restore", "index", "upgrade", "judge"],
)
def test_a_wait_is_announced_and_readers_go_on(shop, files, held, command):
    notes, url = Notes(), shop.service.url

    def wait():
        with cl_service.connect(url, progress=notes) as service:
            return command and command(service, files)

    with ThreadPoolExecutor() as pool, psycopg.connect(url, application_name="pandas") as holder:
        holder.execute(held)
        waiting = pool.submit(wait)
        who = rf"{holder.info.user} \(pandas.*, server process {holder.info.backend_pid}\)"
        assert re.search(rf"{who}, idle .* since \d{{4}}-", notes.heard.get(timeout=30))
        with psycopg.connect(url, autocommit=True, options="-c lock_timeout=10s") as reader:
            for _ in range(5):
                assert reader.execute(READ).fetchone() == (1,)
                reader.execute("SELECT pg_sleep(0.1)")
        assert not waiting.done()
    waiting.result()
    assert notes.heard.empty()


def test_waiting_for_a_reader_who_waits_for_us_ends(shop, files):
    database = shop.service.database
    with ThreadPoolExecutor() as pool, psycopg.connect(shop.service.url) as other:
        other.execute(READ)
        with pytest.raises(cl_service.TransientError), collections.writing(database, 1):
            pool.submit(other.execute, "SELECT FROM cl_store.collections FOR UPDATE")
            similarity_index.drop(database, 1)
