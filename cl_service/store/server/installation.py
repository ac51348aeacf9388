"""Opening a database: finding the server, and bringing our two schemas up to date."""

import os
import re
from pathlib import Path

from pgvector.psycopg import register_vector
from psycopg import errors, sql

import cl_schema
from cl_schema import routines
from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.server import reader_role
from cl_service.store.server.embedded import EmbeddedServer

_OLDEST_POSTGRES = 15
_OLDEST_PGVECTOR = (0, 8)


def server_url(url: str | None = None) -> str:
    """The URL given, else `CL_DATABASE_URL`, else the embedded server's, which is started."""
    if external := url or os.environ.get("CL_DATABASE_URL"):
        # SQLAlchemy's spelling, postgresql+psycopg://, is what many people have at hand.
        return re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", external)
    server = EmbeddedServer()
    server.start()
    return server.url


def database_on_demand(url: str | None = None) -> Database:
    """Connects only when first used."""
    return Database(lambda: server_url(url), _prepare)


def open_database(url: str | None = None) -> Database:
    database = database_on_demand(url)
    database.connection  # noqa: B018 (a bad URL should fail here, not at the first query)
    return database


def upgrade(database: Database) -> None:
    """Migrate the tables and replace the views and functions, all or nothing."""
    with database.exclusive("cl_store.upgrade"):
        _upgrade(database)


def install_pgvector(database: Database) -> None:
    """Check that the server will do, and create the extension if it is not there."""
    server = database.row(
        """SELECT current_setting('server_version_num')::integer / 10000 AS major,
                  current_setting('server_encoding') AS encoding,
                  v.installed_version AS installed, v.default_version AS available
           FROM (SELECT) one LEFT JOIN pg_available_extensions v ON v.name = 'vector'"""
    )
    if server.major < _OLDEST_POSTGRES:
        raise UserError(f"This is PostgreSQL {server.major}. Use {_OLDEST_POSTGRES} or later.")
    if server.encoding != "UTF8":
        raise UserError(
            f"The database's encoding is {server.encoding}. Use one made with ENCODING 'UTF8'."
        )
    version = server.installed or server.available
    if not version:
        raise UserError(
            "This server does not have pgvector. Install pgvector 0.8 or later on it (such as the "
            f"package postgresql-{server.major}-pgvector), or unset CL_DATABASE_URL."
        )
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise UserError(
            f"This database has pgvector {version}. Install pgvector 0.8 or later on the server, "
            "then run ALTER EXTENSION vector UPDATE."
        )
    if not server.installed:
        try:
            database.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        except UserError as error:
            if not isinstance(error.__cause__, errors.InsufficientPrivilege):
                raise
            raise UserError(
                "pgvector is not enabled in this database, and you may not enable it. "
                "Ask an administrator to run: CREATE EXTENSION vector;"
            ) from None


def _prepare(database: Database) -> None:
    if not _is_current(database):
        with database.exclusive("cl_store.upgrade"):
            if not _is_current(database):
                _upgrade(database)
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
            f"this one knows formats up to {cl_schema.REVISION}. Upgrade ConceptLearner."
        )
    return bool(installed == (cl_schema.REVISION, routines.digest()))


def _upgrade(database: Database) -> None:
    from alembic import command, config
    from sqlalchemy import StaticPool, create_engine
    from sqlalchemy.exc import DBAPIError

    install_pgvector(database)
    # SQLAlchemy changes the settings of a connection, so it gets one of its own.
    migrating = Database(lambda: database.url)
    connection = migrating.connection
    connection.autocommit = False
    engine = create_engine(
        "postgresql+psycopg://", creator=lambda: connection, poolclass=StaticPool
    )
    settings = config.Config()
    folder = Path(cl_schema.__file__).with_name("migrations")
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        with engine.begin() as transaction:
            vector_schema = migrating.value(
                "SELECT nspname FROM pg_namespace n JOIN pg_extension e ON e.extnamespace = n.oid "
                "WHERE extname = 'vector'"
            )
            path = sql.SQL("SET LOCAL search_path = pg_catalog, {}, pg_temp")
            migrating.execute(path.format(sql.Identifier(vector_schema)))
            migrating.execute(
                "CREATE SCHEMA IF NOT EXISTS cl; CREATE SCHEMA IF NOT EXISTS cl_store"
            )
            settings.attributes["connection"] = transaction
            command.upgrade(settings, "head")
            for definition in routines.definitions():
                migrating.execute(definition)
            migrating.execute("DELETE FROM cl_store.routines")
            migrating.execute("INSERT INTO cl_store.routines VALUES (%s)", [routines.digest()])
            reader_role.admit(migrating)
    except DBAPIError as error:
        raise UserError(
            f"The database could not be upgraded, and is unchanged: {error.orig}"
        ) from None
    finally:
        engine.dispose()
