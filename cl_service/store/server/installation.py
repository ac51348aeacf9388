"""Opening a database: finding the server, and bringing our two schemas up to date."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pgvector.psycopg import register_vector
from psycopg import errors

import cl_schema
from cl_schema import routines
from cl_service.errors import UserError
from cl_service.store import table_locks
from cl_service.store.database import Database
from cl_service.store.server import reader_role
from cl_service.store.server.embedded import EmbeddedServer
from cl_service.store.sql_errors import explained

if TYPE_CHECKING:
    import sqlalchemy

_OLDEST_POSTGRES = 15
_OLDEST_PGVECTOR = (0, 8)
_VECTOR_SCHEMA = (
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
)


def server_url(url: str | None = None) -> str:
    """The URL given, else `CL_DATABASE_URL`, else the embedded server's, which is started."""
    if external := url or os.environ.get("CL_DATABASE_URL"):
        # SQLAlchemy's spelling, postgresql+psycopg://, is what many people have at hand.
        return re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", external)
    server = EmbeddedServer()
    server.start()
    return server.url


def database_on_demand(
    url: str | None = None, notify: Callable[[str], None] | None = None
) -> Database:
    """Connects only when first used."""
    return Database(lambda: server_url(url), _prepare, notify)


def open_database(url: str | None = None, notify: Callable[[str], None] | None = None) -> Database:
    database = database_on_demand(url, notify)
    database.connection  # noqa: B018 (a bad URL should fail here, not at the first query)
    return database


def upgrade(database: Database) -> None:
    """Migrate the tables and replace the views and functions, all or nothing."""
    with schema_change(database) as change:
        change.upgrade()


@dataclass(frozen=True)
class SchemaChange:
    """An open transaction, as we use it and as Alembic does."""

    database: Database
    _connection: "sqlalchemy.Connection"

    def relations(self) -> list[str]:
        """Our views and then our tables, which is the order in which readers lock them."""
        return self.database.values(
            """SELECT format('%I.%I', nspname, relname)
               FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
               WHERE nspname IN ('cl', 'cl_store') AND relkind IN ('r', 'v')
               ORDER BY relkind DESC, c.oid DESC"""
        )

    def upgrade(self) -> None:
        """Bring the two schemas to this release's format."""
        from alembic import command, config
        from sqlalchemy.exc import DBAPIError

        database, settings = self.database, config.Config()
        folder = Path(cl_schema.__file__).with_name("migrations")
        settings.set_main_option("script_location", str(folder).replace("%", "%%"))
        settings.attributes["connection"] = self._connection
        _install_pgvector(database)
        table_locks.run_alone(database, self.relations(), lambda: None)
        database.set_local("search_path", f"pg_catalog, {database.value(_VECTOR_SCHEMA)}, pg_temp")
        database.execute("CREATE SCHEMA IF NOT EXISTS cl; CREATE SCHEMA IF NOT EXISTS cl_store")
        try:
            with explained():
                try:
                    command.upgrade(settings, "head")
                except DBAPIError as error:
                    raise error.orig or error from None
            for definition in routines.definitions():
                database.execute(definition)
        except errors.Error as error:  # As when a user's view relies on a column that has to go.
            raise UserError(
                f"The database could not be upgraded, and is unchanged: {error}"
            ) from error
        database.execute("DELETE FROM cl_store.routines")
        database.execute("INSERT INTO cl_store.routines VALUES (%s)", [routines.digest()])
        reader_role.admit(database)


@contextmanager
def schema_change(database: Database) -> Iterator[SchemaChange]:
    """A transaction in which nobody else upgrades or restores the database."""
    from sqlalchemy import StaticPool, create_engine

    # SQLAlchemy and a backup's script change a connection's settings, so it is a separate one.
    with closing(Database(lambda: database.url, notify=database.notify)) as own:
        engine = create_engine(
            "postgresql+psycopg://", creator=lambda: own.connection, poolclass=StaticPool
        )
        # Inside `begin()`, Alembic leaves the commit to us.
        with engine.begin() as connection, own.transaction():
            own.set_local("statement_timeout", "0")
            own.execute("SELECT pg_advisory_xact_lock(hashtextextended('cl_store.upgrade', 0))")
            yield SchemaChange(own, connection)


def _install_pgvector(database: Database) -> None:
    """Check that the server will do, and create the extension if it is not there."""
    server = database.row(
        """SELECT current_setting('server_version_num')::integer / 10000 AS major,
                  current_setting('server_encoding') AS encoding,
                  v.installed_version AS installed, v.default_version AS available
           FROM (SELECT) one LEFT JOIN pg_available_extensions v ON v.name = 'vector'"""
    )
    if server.major < _OLDEST_POSTGRES:
        raise UserError(f"This is PostgreSQL {server.major}.", f"Use {_OLDEST_POSTGRES} or later.")
    if server.encoding != "UTF8":
        raise UserError(
            f"The database's encoding is {server.encoding}.", "Use one made with ENCODING 'UTF8'."
        )
    version = server.installed or server.available
    if not version:
        raise UserError(
            "This server does not have pgvector.",
            "Install pgvector 0.8 or later on it (such as the "
            f"package postgresql-{server.major}-pgvector), or unset CL_DATABASE_URL.",
        )
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise UserError(
            f"This database has pgvector {version}.",
            "Install pgvector 0.8 or later on the server, then run ALTER EXTENSION vector UPDATE.",
        )
    if not server.installed:
        try:
            database.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        except UserError as error:
            if not isinstance(error.__cause__, errors.InsufficientPrivilege):
                raise
            raise UserError(
                "pgvector is not enabled in this database, and you may not enable it.",
                "Ask an administrator to run: CREATE EXTENSION vector;",
            ) from None


def _prepare(database: Database) -> None:
    if not _is_current(database):
        with schema_change(database) as change:
            if not _is_current(change.database):  # Another process may have been first.
                change.upgrade()
    database.execute(
        """SELECT set_config('search_path',
                             concat_ws(', ', nullif(current_setting('search_path'), '""'),
                                       extnamespace::regnamespace), false)
           FROM pg_extension WHERE extname = 'vector'"""
    )
    register_vector(database.connection)


def _is_current(database: Database) -> bool:
    readable = database.row(
        """SELECT has_schema_privilege(n.oid, 'USAGE') FROM pg_namespace n
           JOIN pg_class c ON c.relnamespace = n.oid
           WHERE n.nspname = 'cl_store' AND c.relname = 'routines'"""
    )
    if readable is None:
        return False
    if not readable[0]:
        return True  # A reader can use the public views, and can upgrade nothing.
    installed = database.row(
        """SELECT (SELECT version_num FROM cl_store.alembic_version),
                  (SELECT digest FROM cl_store.routines)"""
    )
    # Revisions are numbered in order, to four digits.
    if installed[0] > cl_schema.REVISION:
        raise UserError(
            f"This database is in format {installed[0]}, from a newer release of ConceptLearner; "
            f"this one knows formats up to {cl_schema.REVISION}.",
            "Upgrade ConceptLearner.",
        )
    return bool(installed == (cl_schema.REVISION, routines.digest()))
