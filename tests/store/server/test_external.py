"""A server of the user's own: the oldest PostgreSQL and pgvector that we support."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

import cl_service
from tests.certificates import certificate
from tests.commands import run
from tests.data import require
from tests.databases import Server, contents
from tests.jobs.processes import free_port
from tests.shop import make_shop

SERVICES = Path(__file__).parents[3] / ".tools" / "services"


@pytest.fixture(scope="module")
def oldest():
    require((SERVICES / "lib" / "vector.so").exists(), "PostgreSQL 15 (see .ci/services)")
    from cl_service.store.server.binaries import as_server_owner, server_owner

    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, *server_owner())

        def control(name, *arguments):
            command = as_server_owner([SERVICES / "bin" / name, "-D", f"{folder}/data", *arguments])
            subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL)

        control("initdb", "-U", "admin", "-E", "UTF8", "--locale=C", "-A", "trust", "--no-sync")
        public, key = certificate(Path(folder), "localhost")
        os.chown(key, *server_owner())
        Path(folder, "data", "pg_hba.conf").write_text(
            "local all all trust\nhost all remote 127.0.0.1/32 scram-sha-256\n"
        )
        port = free_port()
        options = f"-k {folder} -h 127.0.0.1 -p {port} -F -l --log_connections=on"
        options += f" --ssl_cert_file={public} --ssl_key_file={key}"
        control("pg_ctl", "-o", options, "-l", f"{folder}/log", "start")
        try:
            yield Server(f"postgresql://admin@/postgres?host={folder}&port={port}")
        finally:
            control("pg_ctl", "-m", "immediate", "stop")


def test_the_sql_tests_pass_there_too(oldest):
    tests = Path(__file__).parents[2]
    chosen = ["schema/test_rankings.py", "schema/test_plans.py", "schema/test_cookbook.py"]
    chosen += ["schema/test_drivers.py", "schema/test_search.py", "schema/test_upgrade.py"]
    chosen += ["workflows/ingest/test_identity.py", "workflows/training/test_meaning.py"]
    chosen += ["schema/test_reader.py", "workflows/ingest/test_manifest_sync.py"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen],
        cwd=tests,
        env=os.environ | {"CL_TEST_SERVER": oldest.url},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:]


def test_a_plain_owner_with_pgvector_in_another_schema(oldest, tmp_path, monkeypatch):
    oldest.run("DROP ROLE IF EXISTS plain; CREATE ROLE plain LOGIN")
    with oldest.database(empty=True) as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO plain")
        admin.execute("ALTER ROLE plain SET search_path = ''")
        monkeypatch.setenv("CL_DATABASE_URL", url.replace("admin@", "plain@"))
        assert "CREATE EXTENSION vector" in run("status", fails=True).err

        admin.execute("""CREATE SCHEMA "My Extensions";
                         CREATE EXTENSION vector SCHEMA "My Extensions";
                         GRANT USAGE ON SCHEMA "My Extensions" TO PUBLIC""")
        shop = make_shop(tmp_path, products=60)
        run("learn", shop.manifest, "--embeddings", shop.embeddings)
        with psycopg.connect(os.environ["CL_DATABASE_URL"]) as owner:
            for query in ("top_images('shirt', 200)", "similar_images(1, 200)", "item_scores"):
                assert owner.execute(f"SELECT count(*) FROM cl.{query}").fetchone()[0] > 60
        made = "SELECT nspname FROM pg_namespace WHERE nspowner = 'plain'::regrole ORDER BY 1"
        assert admin.execute(made).fetchall() == [("cl",), ("cl_store",)]
        assert not admin.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_an_administrator_gets_the_sql_for_the_reader(oldest, monkeypatch):
    with oldest.database(empty=True) as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"""CREATE ROLE modest LOGIN; CREATE EXTENSION vector;
                          ALTER DATABASE {admin.info.dbname} OWNER TO modest""")
        if admin.execute("SELECT to_regrole('cl_reader')").fetchone()[0]:
            admin.execute("ALTER ROLE cl_reader RENAME TO earlier_reader")
        monkeypatch.setenv("CL_DATABASE_URL", url.replace("admin@", "modest@"))
        admin.execute(run("db", "upgrade").out)
        admin.execute("SET ROLE cl_reader")
        assert admin.execute("SELECT count(*) FROM cl.concepts").fetchone() == (0,)


def test_a_backup_of_the_embedded_database_restores_there(oldest, shop, tmp_path):
    shop.service.backup(tmp_path / "moving.dump")
    with oldest.database() as url, cl_service.connect(url) as other:
        other.restore(tmp_path / "moving.dump")
        assert contents(other, "cl")["cl.detectors"] == contents(shop.service, "cl")["cl.detectors"]
        other.backup(tmp_path / "back.dump")
    shop.service.restore(tmp_path / "back.dump", replace=True)
    assert shop.photos.status().images == len(shop.rows)


@pytest.mark.parametrize("tls", ["", "sslmode=verify-full&channel_binding=require&sslrootcert={}"])
def test_a_plain_owners_backup_and_restore_use_tls(oldest, tmp_path, tls):
    oldest.run("DROP ROLE IF EXISTS remote; CREATE ROLE remote LOGIN PASSWORD 'hunter2'")
    with oldest.database(empty=True) as url, psycopg.connect(url, autocommit=True) as admin:
        name, folder, shop = admin.info.dbname, Path(admin.info.host), make_shop(tmp_path, 60)
        admin.execute(f"CREATE EXTENSION vector; ALTER DATABASE {name} OWNER TO remote")
        address = f"remote:hunter2@localhost:{admin.info.port}/{name}"
        query = tls.format(folder / "localhost.crt")
        with cl_service.connect(f"postgresql://{address}?{query}") as service:
            service.collection().ingest(shop.manifest, embeddings=shop.embeddings)
            service.sql("CREATE MATERIALIZED VIEW mine AS SELECT key FROM cl.images")
            service.backup(tmp_path / "b.dump")
            service.restore(tmp_path / "b.dump", replace=True)
            assert len(service.sql("TABLE mine")) == len(shop.rows)
    log = (folder / "log").read_text().splitlines()
    logins = [line for line in log if f"authorized: user=remote database={name}" in line]
    assert any("pg_dump" in line for line in logins)
    assert all("SSL enabled" in line for line in logins)


def test_too_old_a_pgvector_is_named(oldest):
    with oldest.database(empty=True) as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute("""CREATE EXTENSION vector;
                         UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'""")
        with pytest.raises(cl_service.UserError, match=r"pgvector 0\.7\.4\. Install pgvector 0\.8"):
            cl_service.connect(url)


def test_a_server_without_pgvector_is_told_what_to_install(oldest, tmp_path):
    control = next(SERVICES.glob("share/**/vector.control"))
    with oldest.database(empty=True) as url:
        shutil.move(control, tmp_path)
        try:
            with pytest.raises(cl_service.UserError, match="postgresql-15-pgvector"):
                cl_service.connect(url)
        finally:
            shutil.move(tmp_path / control.name, control)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host=/nonexistent",
        "postgresql://me:hunter2%zz@/db?host=/nonexistent",
        "postgresql://me:a@hunter2@localhost/db",
        "postgresql://localhost:hunter2/x@localhost/db",
        "mysql://me:hunter2@localhost/db",
    ],
)
def test_a_bad_url_never_shows_its_password(url, monkeypatch):
    monkeypatch.setenv("CL_DATABASE_URL", url)
    message = run("status", fails=True).err
    assert "hunter2" not in message
    assert len(message.splitlines()) <= 2
