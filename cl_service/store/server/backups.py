"""Backups: writing an archive with `pg_dump`, and running the SQL in one."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from psycopg.conninfo import make_conninfo

from cl_service.errors import UserError
from cl_service.files import written_whole
from cl_service.store.database import Database
from cl_service.store.server.binaries import client_command, program
from cl_service.store.server.embedded import CLUSTER_NAME

_ROWS_AT_ONCE = 512
# A command of psql's, and a setting that servers before PostgreSQL 17 do not know.
_NOT_FOR_THE_SERVER = re.compile(r"^(\\(un)?restrict \w+|SET transaction_timeout = 0;)$", re.M)


def write(database: Database, file: Path, replace: bool) -> None:
    """Write one consistent snapshot: all of the embedded database, or our schemas of another."""
    embedded = database.value("SHOW cluster_name") == CLUSTER_NAME
    scope = ["--exclude-extension=vector"] if embedded else ["--schema=cl", "--schema=cl_store"]
    url, connection = database.url, database.connection
    if connection.pgconn.ssl_in_use:  # Then pg_dump may not fall back on clear text.
        mode = connection.info.get_parameters().get("sslmode", "prefer")
        url = make_conninfo(url, sslmode="require" if mode in ("allow", "prefer") else mode)
    command, environment = client_command(
        program("pg_dump"), url, "--format=custom", "--compress=1", *scope
    )
    # pg_dump would wait for a restore or an upgrade too, but in silence.
    database.execute("SELECT FROM cl_store.collections LIMIT 0")
    with written_whole(file, replace) as partial:
        partial.touch(mode=0o600)
        done = subprocess.run([*command, f"--file={partial}"], env=environment, capture_output=True)
        if done.returncode:
            raise UserError(f"No backup was written: {_reason(done.stderr)}.")


def drop_statements(file: Path) -> list[str]:
    """The SQL that clears the way for the backup's objects. Schemas and extensions stay."""
    with _script(file, "--schema-only", "--clean", "--if-exists") as script:
        opening = script.read().decode().partition("\n-- Name: ")[0]
    drops = re.findall(r'^DROP (?!SCHEMA|EXTENSION)(?:[^;"]|"[^"]*")+', opening, re.M)
    return [f"{drop} CASCADE" for drop in drops]


def load(database: Database, file: Path, replace: bool) -> None:
    """Run the backup's SQL on this connection, so in its transaction and with its encryption."""
    _run_definitions(database, file, "pre-data")
    clean = ["--clean", "--if-exists"] if replace else []  # Here, that is for large objects.
    with _script(file, "--section=data", *clean) as script:
        statements = ""
        for line in map(bytes.decode, script):
            if line.startswith("COPY "):
                _run(database, statements)
                statements = ""
                while not line.endswith(" FROM stdin;\n"):  # A name may have a line break.
                    line += next(script).decode()
                rows = iter(script.readline, b"\\.\n")
                with database.cursor() as cursor, cursor.copy(line) as copy:
                    while data := b"".join(itertools.islice(rows, _ROWS_AT_ONCE)):
                        copy.write(data)
            elif line not in ("BEGIN;\n", "COMMIT;\n"):  # These surround large objects.
                statements += line
    _run(database, statements)
    _run_definitions(database, file, "post-data")
    database.execute("RESET row_security; RESET check_function_bodies")


def _run_definitions(database: Database, file: Path, section: str) -> None:
    with _script(file, f"--section={section}") as script:
        text = script.read().decode()
    _run(database, re.sub(r"(?<=\n--\n\nCREATE SCHEMA )", "IF NOT EXISTS ", text))


def _run(database: Database, statements: str) -> None:
    database.execute(_NOT_FOR_THE_SERVER.sub("", statements))


@contextmanager
def _script(file: Path, *options: str) -> Iterator[IO[bytes]]:
    """Part of an archive as SQL. Raises at the end if the archive was damaged."""
    command = [program("pg_restore"), "--no-owner", "--no-privileges", "--file=-", *options]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [*command, file.absolute()], bufsize=1 << 20, stdout=subprocess.PIPE, stderr=errors
        )
        try:
            with process:
                assert process.stdout
                yield process.stdout
        finally:
            # A damaged archive also explains any error in its SQL. A signal is our closed pipe.
            if process.returncode > 0:
                errors.seek(0)
                raise UserError(f"{_reason(errors.read())}.")
    if process.returncode:
        raise UserError("pg_restore was stopped.")


def _reason(output: bytes) -> str:
    lines = output.decode(errors="replace").splitlines() or ["the program was stopped"]
    line = next((line for line in lines if "error:" in line.lower()), lines[-1])
    return line.replace("ERROR:", "error:").rpartition("error:")[2].strip()
