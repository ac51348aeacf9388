"""`cl.drivers` on a user's table. It needs no rights beyond those of `cl_reader`."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from cl_service.store.database import Database, Rows


@dataclass(frozen=True)
class UserTable:
    schema: str
    name: str
    columns: list[str]


def find_table(database: Database, name: str) -> UserTable | None:
    """The table or view called `name` or `schema.name`; in any letter case if none is exact."""
    return database.first(
        UserTable,
        """SELECT nspname::text AS schema, relname::text AS name, ARRAY(
                   SELECT attname::text FROM pg_attribute
                   WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
               ) AS columns
           FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
                unnest(ARRAY[nspname || '.' || relname,
                             CASE WHEN pg_table_is_visible(c.oid) THEN relname END]) written
           WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(written) = lower(%(name)s)
           ORDER BY written <> %(name)s, c.oid""",
        {"name": name},
    )


def attribute_names(database: Database, collection: str) -> list[str]:
    """The manifest's other columns."""
    query = """SELECT DISTINCT jsonb_object_keys(attributes) FROM cl.images
               WHERE collection = %s ORDER BY 1"""
    return database.values(query, [collection])


def of_table(
    database: Database,
    collection: str,
    table: UserTable,
    key: str,
    outcome: str,
    columns: Sequence[str],
    attributes: Sequence[str],
) -> Rows:
    """The stratum is made of these columns of the table and these attributes of the images."""
    parts = [sql.Identifier("t", column).as_string() for column in columns]
    source = f"{sql.Identifier(table.schema, table.name).as_string()} t"
    key, outcome = (sql.Identifier("t", name).as_string() for name in (key, outcome))
    if attributes:
        values = ", ".join(f"attributes ->> {sql.quote(name)}" for name in attributes)
        source += f""" LEFT JOIN (SELECT key, min(ARRAY[{values}]) AS listed FROM cl.images
                                  WHERE collection = {sql.quote(collection)} GROUP BY key) i
                       ON i.key = {key}::text"""
        parts.append("i.listed")
    stratum = ", ".join(parts) or "1"
    query = f"SELECT {key} AS key, {outcome} AS outcome, ({stratum}) AS stratum FROM {source}"
    return database.rows("SELECT * FROM cl.drivers(%s, %s)", [query, collection])
