"""Whether the demo's collection and table hold anything but what it generated."""

from psycopg import sql

from cl_service.store.database import Database
from cl_service.store.exchange import imports


def has_other_images(database: Database, collection: str, origin: str) -> bool:
    query = """SELECT EXISTS (SELECT FROM cl.images WHERE collection = %s
                              AND attributes ->> 'origin' IS DISTINCT FROM %s)"""
    return bool(database.value(query, [collection, origin]))


def has_other_rows(database: Database, table: str, origin: str) -> bool:
    columns = imports.columns_of(database, table)
    if columns is None or ("origin", "text") not in columns:
        return columns is not None
    query = sql.SQL("SELECT EXISTS (SELECT FROM {} WHERE origin IS DISTINCT FROM %s)")
    return bool(database.value(query.format(sql.Identifier("public", table)), [origin]))
