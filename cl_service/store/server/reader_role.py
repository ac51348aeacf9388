"""The role `cl_reader`, which may read the schema `cl` and the imported tables, and no more."""

import secrets

from psycopg import errors, sql

from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.server.embedded import DATABASE, EmbeddedServer

ROLE = "cl_reader"
# Marks the tables that the role may read.
IMPORTED_COMMENT = "Imported by ConceptLearner."


def exists(database: Database) -> bool:
    return bool(database.value("SELECT to_regrole(%s) IS NOT NULL", [ROLE]))


def admit(database: Database) -> None:
    """Create the role and grant it access to `cl`. Where we may not create roles, do nothing."""
    try:
        with database.transaction():
            for statement in statements(database):
                database.execute(statement)
    except UserError as error:
        if not isinstance(error.__cause__, errors.InsufficientPrivilege):
            raise


def statements(database: Database) -> list[str]:
    """The SQL that sets the role up."""
    found = database.row(
        """SELECT ARRAY(SELECT format('%%I.%%I', n.nspname, c.relname)
                        FROM pg_description d JOIN pg_class c ON c.oid = d.objoid
                        JOIN pg_namespace n ON n.oid = c.relnamespace
                        WHERE d.classoid = 'pg_class'::regclass AND d.description = %s
                          AND pg_has_role(c.relowner, 'USAGE') ORDER BY 1) AS imported,
                  (SELECT extnamespace::regnamespace::text FROM pg_extension
                   WHERE extname = 'vector'
                     AND NOT has_schema_privilege('public', extnamespace, 'USAGE')
                  ) AS vector_schema""",
        [IMPORTED_COMMENT],
    )
    schemas = ", ".join(filter(None, ["cl", found.vector_schema]))
    return [
        *([] if exists(database) else [f"CREATE ROLE {ROLE} NOLOGIN;"]),
        f"GRANT USAGE ON SCHEMA {schemas} TO {ROLE};",
        f"GRANT SELECT ON ALL TABLES IN SCHEMA cl TO {ROLE};",
        *(f"GRANT SELECT ON {table} TO {ROLE};" for table in found.imported),
    ]


def open_port(database: Database, server: EmbeddedServer, port: int) -> str:
    """Let the role log in to the embedded server on loopback. Returns its URL, with password."""
    file = server.folder / "reader-password"
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(secrets.token_urlsafe(24))
    password = file.read_text()
    verifier = database.connection.pgconn.encrypt_password(
        password.encode(), ROLE.encode(), b"scram-sha-256"
    )
    grant = sql.SQL("ALTER ROLE {} LOGIN PASSWORD {}; REVOKE TEMPORARY ON DATABASE {} FROM PUBLIC")
    database.execute(
        grant.format(sql.Identifier(ROLE), verifier.decode(), sql.Identifier(DATABASE))
    )
    database.close()
    server.listen(port)
    return f"postgresql://{ROLE}:{password}@127.0.0.1:{port}/{DATABASE}"
