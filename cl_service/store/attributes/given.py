"""The given values, from the manifest or from a user's table, and the words beside them."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from cl_service.store import bulk
from cl_service.store.analysis.drivers import UserTable, find_table
from cl_service.store.attributes.definitions import Definition
from cl_service.store.database import Database
from cl_service.store.server.reader_role import IMPORTED_COMMENT
from cl_service.store.sql_errors import user_sql


def in_manifest(database: Database, collection_id: int, column: str) -> bool:
    query = """SELECT EXISTS (SELECT FROM cl_store.images
                              WHERE collection_id = %s AND attributes ? %s)"""
    return bool(database.value(query, [collection_id, column]))


def imported_tables(database: Database) -> list[UserTable]:
    names = database.values(
        """SELECT nspname || '.' || relname FROM pg_description d JOIN pg_class c ON c.oid = objoid
           JOIN pg_namespace n ON n.oid = relnamespace
           WHERE classoid = 'pg_class'::regclass AND description = %s ORDER BY 1""",
        [IMPORTED_COMMENT],
    )
    return [table for name in names if (table := find_table(database, name))]


def keys_found(database: Database, collection_id: int, table: UserTable, column: str) -> int:
    """How many of the values in a table's column, among its first, are keys of the collection."""
    query = sql.SQL(
        """SELECT count(DISTINCT key) FROM (SELECT {}::text AS key FROM {} LIMIT 10000) t
           WHERE key IN (SELECT key FROM cl_store.images WHERE collection_id = {})"""
    ).format(sql.Identifier(column), sql.Identifier(table.schema, table.name), collection_id)
    with user_sql():
        return int(database.value(query))


def table_query(name: list[str]) -> str:
    return f"TABLE {sql.Identifier(*name).as_string()}"


def digests(database: Database, collection_id: int, attributes: Sequence[Definition]) -> list[str]:
    """For each attribute, a text that changes whenever a key or a given value does."""
    values, source = _source(collection_id, attributes)
    sums = (
        f"sum(hashtextextended(coalesce({value}, ''), hashtextextended(i.key, i.missing::int)))"
        for value in values
    )
    with user_sql():
        return list(map(str, database.row(f"SELECT {', '.join(sums)} FROM {source}")))


def read(
    database: Database, collection_id: int, attributes: Sequence[Definition], characters: int
) -> pa.Table:
    """A row for each image, in no order.

    The columns are `image_id`, `key`, `missing`, so many characters of the `caption`, `tags`, and
    for each attribute its number in the list. With no characters there are no tags either.
    """
    values, source = _source(collection_id, attributes)
    words = f"left(i.caption, {characters:d}), array_to_string(i.tags, chr(31))"
    columns = ["i.image_id, i.key, i.missing", words if characters else "NULL, NULL", *values]
    texts = dict.fromkeys(["caption", "tags", *map(str, range(len(values)))], pa.string())
    types = {"image_id": pa.int64(), "key": pa.string(), "missing": pa.bool_(), **texts}
    with user_sql():
        rows = bulk.read(database, f"SELECT {', '.join(columns)} FROM {source}", None, **types)
    written = pc.if_else(pc.equal(rows["tags"], ""), None, rows["tags"])
    return rows.set_column(4, "tags", pc.split_pattern(written, bulk.SEPARATOR))


def _source(collection_id: int, attributes: Sequence[Definition]) -> tuple[list[str], str]:
    """SQL for each attribute's value, and for the images `i` with whatever that needs."""
    values, source = [], "cl_store.images i"
    for number, attribute in enumerate(attributes):
        if not (attribute.table_name and attribute.key_column):
            values.append(f"i.attributes ->> {sql.quote(attribute.column_name)}")
            continue
        names = [attribute.key_column], [attribute.column_name], attribute.table_name
        key, column, table = (sql.Identifier(*name).as_string() for name in names)
        values.append(f"t{number}.value")
        source += f""" LEFT JOIN (
            SELECT {key}::text AS key, min(nullif(btrim({column}::text), '')) AS value
            FROM {table} GROUP BY 1) t{number} ON t{number}.key = i.key"""
    return values, f"{source} WHERE i.collection_id = {collection_id:d}"
