"""Backups, in the archive format of `pg_dump`."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import cl_schema
from cl_service.errors import UserError
from cl_service.files import written_whole
from cl_service.store.database import Database
from cl_service.store.server import installation
from cl_service.store.server.binaries import client_command, program
from cl_service.store.server.embedded import CLUSTER_NAME

_BEFORE = b"""
BEGIN;
-- For the similarity indexes. The server does not tell its memory, but this is about a quarter.
SELECT set_config('maintenance_work_mem', least(setting::bigint * 4, 2147483647) || 'kB', true)
FROM pg_settings WHERE name = 'effective_cache_size';
DROP SCHEMA cl, cl_store CASCADE;
"""
_AFTER = f"""
DO $$ BEGIN
    IF (SELECT version_num FROM cl_store.alembic_version) > '{cl_schema.REVISION}' THEN
        RAISE 'It comes from a newer release of ConceptLearner. Upgrade, and try again';
    END IF;
END $$;
COMMIT;
""".encode()


def write(database: Database, file: Path, replace: bool) -> None:
    """Write one consistent snapshot: all of the embedded database, or our schemas of another."""
    embedded = database.value("SHOW cluster_name") == CLUSTER_NAME
    scope = ["--exclude-extension=vector"] if embedded else ["--schema=cl", "--schema=cl_store"]
    command, environment = client_command(
        program("pg_dump"), database.url, "--format=custom", "--compress=1", *scope
    )
    with written_whole(file, replace) as partial:
        partial.touch(mode=0o600)
        done = subprocess.run([*command, f"--file={partial}"], env=environment, capture_output=True)
        if done.returncode:
            raise UserError(f"No backup was written: {_reason(done.stderr)}.")


def restore(database: Database, file: Path, replace: bool) -> None:
    """Put a backup in place of our schemas, all or nothing. Tables that it lacks are left alone."""
    if not file.is_file():
        raise UserError(f"There is no file {file}.")
    if not replace and database.value("SELECT EXISTS (SELECT FROM cl_store.collections)"):
        raise UserError(
            "The database has collections, which the backup's would replace. Add --replace, or "
            "restore into another CL_HOME."
        )
    unpack = [program("pg_restore"), "--no-owner", "--no-privileges", "--file=-"]
    unpack += [*(["--clean", "--if-exists"] if replace else []), os.fspath(file.absolute())]
    load, environment = client_command(
        program("psql"), database.url, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"
    )
    # Through psql rather than straight from pg_restore, to have the DROP in the same transaction.
    with tempfile.TemporaryFile() as errors:
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(
                load,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            ) as loader,
            subprocess.Popen(unpack, stdout=subprocess.PIPE, stderr=errors) as unpacker,
        ):
            assert loader.stdin and unpacker.stdout
            _relay(unpacker.stdout, loader.stdin)
            if unpacker.wait() == 0:
                loader.stdin.write(_AFTER)
        if loader.wait() or unpacker.wait():
            errors.seek(0)
            raise UserError(
                f"{file} was not restored, and nothing was changed: {_reason(errors.read())}."
            )
    database.close()  # Its prepared statements name tables that have been replaced.
    installation.upgrade(database)
    database.execute("ANALYZE")


def _relay(script: IO[bytes], server: IO[bytes]) -> None:
    server.write(_BEFORE)
    # The script opens with its settings, one of which servers before PostgreSQL 17 do not know.
    server.write(script.read(4096).replace(b"SET transaction_timeout = 0;", b""))
    shutil.copyfileobj(script, server)


def _reason(output: bytes) -> str:
    lines = output.decode(errors="replace").splitlines() or ["the program was stopped"]
    line = next((line for line in lines if "error:" in line.lower()), lines[-1])
    return line.replace("ERROR:", "error:").rpartition("error:")[2].strip()
