"""The role `cl_reader` reads what is public, and nothing else."""

import psycopg
import pytest

from tests.commands import run


@pytest.fixture
def reader(shop, tmp_path):
    (tmp_path / "sales.csv").write_text("sku,price\n0001,5\n")
    run("db", "import", tmp_path / "sales.csv")
    shop.service.sql("CREATE TABLE salaries AS SELECT 1 AS amount")
    with psycopg.connect(shop.service.url, autocommit=True) as connection:
        connection.execute("SET ROLE cl_reader")
        yield connection


def test_it_reads_views_functions_and_imported_tables(reader):
    for (view,) in reader.execute(
        "SELECT viewname FROM pg_views WHERE schemaname = 'cl'"
    ).fetchall():
        reader.execute(f"SELECT * FROM cl.{view} LIMIT 5")
    for source in (
        "sales JOIN cl.item_scores ON key = sku",
        "cl.top_images('blue')",
        "cl.top_concepts(1)",
        "cl.probability(1, 'blue')",
        "cl.match('{blue}', '{floral}')",
        "cl.similar_images(1)",
        "cl.find_concepts('blu')",
        "cl.related_concepts('blue')",
    ):
        assert reader.execute(f"SELECT * FROM {source}").fetchall()


def test_it_can_do_nothing_else(reader):
    for statement in (
        "TABLE salaries",
        "TABLE cl_store.images",
        "SELECT cl_store.collection_id('default')",
        "DELETE FROM sales",
        "CREATE TABLE public.own ()",
        "CREATE TABLE cl.own ()",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(statement)
    writable = """SELECT count(*) FROM pg_class
                  WHERE relkind IN ('r', 'v') AND relnamespace <> 'pg_catalog'::regnamespace
                    AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE')"""
    assert reader.execute(writable).fetchone() == (0,)
