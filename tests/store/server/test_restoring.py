"""A restore keeps what users built on our schemas, and names what it cannot keep."""

import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

import cl_schema
from cl_service import ConfirmationError
from cl_service.store.server.binaries import program
from tests.commands import run
from tests.databases import contents

OLD_BACKUP = Path(__file__).parents[2] / "schema" / "formats" / "0001.dump"
BUILT = """
    GRANT USAGE ON SCHEMA cl TO {role}; GRANT SELECT ON cl.item_matches TO {role};
    ALTER DEFAULT PRIVILEGES IN SCHEMA cl GRANT SELECT ON SEQUENCES TO {role};
    CREATE SCHEMA "Our Reports"; GRANT ALL ON SCHEMA "Our Reports" TO {role};
    CREATE VIEW counts AS SELECT ''::text AS concept, 0::bigint AS n;
    CREATE VIEW report WITH (security_barrier) AS
        SELECT key, concept, '100%' AS note FROM cl.item_matches;
    CREATE OR REPLACE VIEW counts AS SELECT concept, count(*) AS n FROM report GROUP BY 1;
    COMMENT ON VIEW report IS 'It''s ours'; COMMENT ON COLUMN report.key IS 'The SKU';
    GRANT SELECT (key) ON report TO {role} WITH GRANT OPTION; GRANT SELECT ON counts TO PUBLIC;
    ALTER VIEW report ALTER note SET DEFAULT 'none';
    CREATE RULE ignored AS ON INSERT TO report DO INSTEAD NOTHING;
    CREATE MATERIALIZED VIEW "Our Reports".snapshot WITH (fillfactor = 50) AS
        SELECT key, concept FROM cl.item_matches;
    ALTER MATERIALIZED VIEW "Our Reports".snapshot OWNER TO {role};
    CREATE UNIQUE INDEX by_key ON "Our Reports".snapshot (key, concept);
    COMMENT ON INDEX "Our Reports".by_key IS 'For refreshing';
    CREATE STATISTICS pairs ON key, concept FROM "Our Reports".snapshot;
    CREATE MATERIALIZED VIEW unfilled AS SELECT * FROM counts WITH NO DATA;
    CREATE VIEW cl.mine AS SELECT key FROM cl.top_images('shirt');
    CREATE FUNCTION kinds() RETURNS bigint RETURN (SELECT count(*) FROM counts);
    REVOKE ALL ON FUNCTION kinds FROM PUBLIC;
    CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER skipped INSTEAD OF DELETE ON report FOR EACH ROW EXECUTE FUNCTION skip();
    CREATE TABLE picks (image_id bigint REFERENCES cl_store.images, n bigint DEFAULT kinds());
    COMMENT ON CONSTRAINT picks_image_id_fkey ON picks IS 'Only real images';
    INSERT INTO picks VALUES (1); ALTER TABLE picks ENABLE ROW LEVEL SECURITY;
    CREATE POLICY ready ON picks TO {role} USING (image_id IN (SELECT image_id FROM cl.images));
    CREATE VIEW sold AS SELECT * FROM sales; CREATE INDEX ON sales (sku);
    CREATE INDEX by_brand ON cl_store.images ((attributes ->> 'brand'));
    GRANT SELECT ON sales TO {role}"""


def definitions(service):
    """All of the database's definitions, as PostgreSQL's own tool tells them."""
    command = [program("pg_dump"), "--schema-only", "--restrict-key=x", service.url]
    return sorted(subprocess.check_output(command, text=True).splitlines())


@pytest.mark.parametrize("in_the_backup", [False, True])
def test_all_that_fits_is_kept(shop, server, tmp_path, in_the_backup):
    service, role, file = shop.service, f"analyst_{uuid.uuid4().hex}", tmp_path / "b.dump"
    server.run(f"CREATE ROLE {role}")
    service.sql("CREATE TABLE sales AS SELECT '0001' AS sku")
    service.backup(file)
    service.sql(BUILT.format(role=role))
    service.backup(file if in_the_backup else tmp_path / "unused.dump", replace=True)
    before = definitions(service), contents(service, "public", "cl")
    shop.photos.remove_images("0002")
    service.restore(file, replace=True)
    assert (definitions(service), contents(service, "public", "cl")) == before
    [[rows]] = service.sql('SELECT count(*) FROM "Our Reports".snapshot')
    assert rows == len(before[1]["cl.item_matches"])
    assert service.sql("SELECT ispopulated FROM pg_matviews ORDER BY 1") == [(False,), (True,)]


@pytest.mark.parametrize("kind", ["VIEW", "MATERIALIZED VIEW"])
def test_a_view_keeps_the_changes_made_since_the_backup(shop, tmp_path, kind):
    shop.service.sql(f"CREATE {kind} best AS SELECT key FROM cl.top_images('shirt', 3)")
    shop.service.backup(tmp_path / "b.dump")
    shop.service.sql(f"""DROP {kind} best;
                         CREATE {kind} best AS SELECT score FROM cl.top_images('shirt', 5)""")
    shop.service.restore(tmp_path / "b.dump", replace=True)
    assert len(shop.service.sql("SELECT score FROM best")) == 5


def test_every_loss_is_named_first(shop, tmp_path):
    service, file = shop.service, tmp_path / "b.dump"
    shop.photos.judge("floral", {1: True})
    service.sql("CREATE TABLE sales AS SELECT '0001' AS sku")
    service.backup(file)
    shop.photos.judge("floral", {2: True, 3: False})
    shop.photos.rename_label("floral", "flowery")
    service.collection("later").ingest(shop.manifest, embeddings=shop.embeddings)
    service.sql("""
        ALTER TABLE sales ADD price real; CREATE VIEW prices AS SELECT price FROM sales;
        CREATE VIEW dear AS SELECT max(price) FROM prices; CREATE VIEW fits AS TABLE cl.concepts;
        CREATE TABLE kept (n integer, seen cl.images)""")
    before = contents(service, "cl_store", "public")
    with pytest.raises(ConfirmationError) as refusal:
        service.restore(file, replace=True)
    assert sorted(line.strip() for line in refusal.value.cause.splitlines()[1:]) == [
        "2 judgements in default",
        "table column public.kept.seen",
        "table column public.sales.price",
        "the collection later",
        'view public.dear (relation "public.prices" does not exist)',
        'view public.prices (column "price" does not exist)',
    ]
    for typed in ("", "n\n"):
        assert "--yes" in run("db", "restore", file, "--replace", typed=typed, fails=True).err
    assert contents(service, "cl_store", "public") == before
    assert "view public.dear" in run("db", "restore", file, "--replace", typed="y\n").err
    assert set(contents(service, "public")) == {"public.sales", "public.fits", "public.kept"}


def test_readers_never_see_an_old_backup_before_its_upgrade(shop):
    shop.service.sql("CREATE VIEW mine AS SELECT DISTINCT collection FROM cl.concepts")
    query = "SELECT collection, version_num FROM mine, cl_store.alembic_version"
    with psycopg.connect(shop.service.url, autocommit=True) as reader, ThreadPoolExecutor() as pool:
        restoring = pool.submit(run, "db", "restore", OLD_BACKUP, "--replace", "--yes")
        seen = set()
        while not restoring.done():
            seen.update(reader.execute(query))
            reader.execute("SELECT pg_sleep(0.005)")
        restoring.result()
        seen.update(reader.execute(query))
    assert seen == {("default", cl_schema.REVISION), ("demo", cl_schema.REVISION)}
