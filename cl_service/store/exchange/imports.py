"""Users' own tables, in the schema `public`."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
from psycopg import errors, sql

from cl_service.errors import ConflictError, UserError
from cl_service.store import bulk, table_locks
from cl_service.store.database import Database
from cl_service.store.server import reader_role
from cl_service.store.sql_errors import user_sql

LONGEST_NAME = 63
"""In bytes. Postgres cuts longer names short without a word."""
SYSTEM_COLUMNS = ("cmax", "cmin", "ctid", "tableoid", "xmax", "xmin")


def columns_of(database: Database, table: str) -> list[tuple[str, str]] | None:
    """The names and types of a table's columns; None if there is no such table."""
    relation = database.value("SELECT to_regclass(format('public.%%I', %s::text))::oid", [table])
    rows = database.rows(
        """SELECT attname::text, atttypid::regtype::text FROM pg_attribute
           WHERE attrelid = %s::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
        [relation],
    )
    return [tuple(row) for row in rows] if relation else None


def quoted(database: Database, name: str) -> str:
    """The name as a query must write it."""
    return str(database.value("SELECT quote_ident(%s)", [name]))


def require_absent(database: Database, table: str) -> None:
    if columns_of(database, table) is not None:
        raise ConflictError(
            f"The table {table} exists.", "Add --replace to overwrite it, or name another --table."
        )


def load(
    database: Database,
    table: str,
    types: Mapping[str, str],
    batches: Iterable[pa.RecordBatch],
    replace: bool,
) -> int:
    """Make and fill a table, all or nothing, and count its rows. `types` are SQL's, by column."""
    target = sql.Identifier("public", table).as_string()
    names = [sql.Identifier(name).as_string() for name in types]
    with user_sql(), database.transaction():
        spelt = database.values("SELECT unnest(%s::text[])::regtype::text", [list(types.values())])
        if replace and columns_of(database, table) is not None:
            table_locks.run_alone(database, [target], lambda: None)
        if replace and columns_of(database, table) == list(zip(types, spelt, strict=True)):
            database.execute(f"TRUNCATE {target}")  # The user's views and indexes on it stay.
        else:
            if replace:
                _drop(database, table, target)
            definitions = ", ".join(map(" ".join, zip(names, spelt, strict=True)))
            database.execute(f"CREATE TABLE {target} ({definitions})")
        named = (batch.rename_columns(names) for batch in batches)
        count = bulk.write_text(database, target, names, named)
        comment = sql.Literal(reader_role.IMPORTED_COMMENT).as_string()
        database.execute(f"COMMENT ON TABLE {target} IS {comment}; ANALYZE {target}")
        reader_role.admit(database)
    return count


def _drop(database: Database, table: str, target: str) -> None:
    try:
        database.execute(f"DROP TABLE IF EXISTS {target}")
    except errors.DependentObjectsStillExist as error:
        raise UserError(
            f"The file's columns differ from those of the table {table}, which a view or a "
            "constraint relies on.",
            "Drop that first, or name another --table.",
        ) from error
