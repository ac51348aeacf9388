"""Migrations give the tables that the code declares, and old databases open whole."""

import json
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

import cl_schema
import cl_service
from cl_schema.tables import metadata
from tests.databases import contents

FORMATS = Path(__file__).with_name("formats")


def test_the_revision_is_the_newest_migration():
    scripts = ScriptDirectory(str(Path(cl_schema.__file__).with_name("migrations")))
    assert scripts.get_current_head() == cl_schema.REVISION


def test_migrated_tables_are_the_declared_ones(database_url):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    options = {
        "include_schemas": True,
        "version_table_schema": "cl_store",
        "compare_server_default": True,
    }
    with engine.connect() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )
    engine.dispose()


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("*.dump")), ids=lambda path: path.stem)
def test_a_database_of_each_format_opens_whole(dump, service):
    """Each dump is the demo's database, beside the answers that its own release gave."""
    service.restore(dump)
    for query, answer in json.loads(dump.with_suffix(".json").read_text()).items():
        assert [list(row) for row in service.sql(query)] == answer, query
    demo = service.collection("demo")
    assert demo.feedback(concept="floral").next(3)


def test_the_current_format_has_a_dump():
    assert (FORMATS / f"{cl_schema.REVISION}.dump").exists()


def test_a_newer_database_is_refused_untouched(shop):
    shop.service.sql("""UPDATE cl_store.alembic_version SET version_num = '9999';
                        UPDATE cl_store.routines SET digest = 'of a later release'""")
    before = contents(shop.service, "cl_store")
    with pytest.raises(cl_service.UserError, match="newer release"):
        cl_service.connect()
    assert contents(shop.service, "cl_store") == before


def test_changed_routines_are_replaced_under_a_users_view(shop):
    shop.service.sql("""
        CREATE VIEW mine AS SELECT key, probability FROM cl.item_scores WHERE concept = 'blue';
        CREATE VIEW best AS SELECT * FROM cl.top_images('blue')""")
    before = contents(shop.service, "public")
    shop.service.sql("""
        CREATE OR REPLACE FUNCTION cl_store.sigmoid(score real) RETURNS real RETURN 0;
        UPDATE cl_store.routines SET digest = 'of an earlier release'""")
    with cl_service.connect() as upgraded:
        assert contents(upgraded, "public") == before
