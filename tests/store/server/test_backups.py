import psycopg
import pytest

import cl_service
from tests.commands import rows, run
from tests.databases import contents


@pytest.fixture
def backup(shop, tmp_path):
    shop.photos.judge("floral", {1: True, 2: False})
    shop.photos.rename_label("bag", "handbag")
    shop.service.sql("""CREATE TABLE notes AS SELECT 'é\\' AS note, lo_from_bytea(0, 'x') AS lo;
                        CREATE VIEW mine AS SELECT key FROM cl.item_matches""")
    run("db", "backup", tmp_path / "all.dump")
    return tmp_path / "all.dump"


def test_everything_comes_back_in_another_database(shop, backup, server):
    with server.database() as url, cl_service.connect(url) as other:
        other.restore(backup)
        assert contents(other, "cl_store", "public") == contents(shop.service, "cl_store", "public")
        assert other.collection().top_images("bag") == shop.photos.top_images("handbag")
        assert other.collection().learn(shop.manifest, embeddings=shop.embeddings).learnt <= 1
    assert backup.stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten_unasked(shop, backup):
    assert "--replace" in run("db", "backup", backup, fails=True).err
    shop.photos.remove_images("0001")
    shop.service.sql("DELETE FROM notes; CREATE TABLE later AS SELECT 1 AS n")
    assert "--replace" in run("db", "restore", backup, fails=True).err
    run("db", "restore", backup, "--replace")
    assert rows("status")[0]["images"] == len(shop.rows)
    assert rows("sql", "SELECT note, lo_get(lo), n FROM notes, later") == [
        {"note": "é\\", "lo_get": "78", "n": 1}
    ]


@pytest.mark.parametrize("kept", [0.0, 0.5, 0.98])
def test_a_cut_off_backup_changes_nothing(shop, backup, kept):
    backup.write_bytes(backup.read_bytes()[: int(backup.stat().st_size * kept)])
    shop.photos.remove_images("0001")
    before = contents(shop.service, "cl_store", "public")
    assert "nothing was changed" in run("db", "restore", backup, "--replace", fails=True).err
    assert contents(shop.service, "cl_store", "public") == before


def test_a_backup_from_a_newer_release_is_refused(shop, tmp_path, server):
    shop.service.sql("UPDATE cl_store.alembic_version SET version_num = '9999'")
    shop.service.backup(tmp_path / "newer.dump")
    with server.database() as url, cl_service.connect(url) as other:
        with pytest.raises(cl_service.UserError, match="newer release"):
            other.restore(tmp_path / "newer.dump")
        assert other.collections() == []


def test_a_full_disk_gets_a_plain_message_and_rolls_back(shop):
    with psycopg.connect(shop.service.url) as connection:
        connection.execute("""
            CREATE FUNCTION no_room() RETURNS trigger
            LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_room BEFORE INSERT ON cl_store.matches EXECUTE FUNCTION no_room()""")
    before = contents(shop.service, "cl")["cl.concept_matches"]
    assert "disk is full" in run("train", "--seed", 1, fails=True).err
    assert contents(shop.service, "cl")["cl.concept_matches"] == before
    shop.service.sql("DROP TRIGGER no_room ON cl_store.matches")
    assert shop.photos.train(seed=1).learnt == shop.photos.status().concepts
