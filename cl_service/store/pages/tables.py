"""The user's own tables and views, as a page offers them."""

from dataclasses import dataclass

from cl_service.store.database import Database
from cl_service.store.server.reader_role import IMPORTED_COMMENT


@dataclass(frozen=True)
class OwnTable:
    name: str
    """With its schema, unless the name alone finds it."""
    imported: bool
    """Whether an import made it in `public`, so that another may replace it."""
    columns: list[str]
    numbers: list[str]
    booleans: list[str]


def readable(database: Database) -> list[OwnTable]:
    """All that we may read, other than the system's and our own."""
    query = """
        SELECT CASE WHEN pg_table_is_visible(c.oid) THEN relname::text
                    ELSE nspname || '.' || relname END AS name,
               nspname = 'public' AND obj_description(c.oid, 'pg_class') IS NOT DISTINCT FROM %s
                   AS imported, a.*
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
            SELECT array_agg(name) AS columns,
                   coalesce(array_agg(name) FILTER (WHERE kind = 'N'), '{}') AS numbers,
                   coalesce(array_agg(name) FILTER (WHERE kind = 'B'), '{}') AS booleans
            FROM (SELECT attname::text AS name, typcategory AS kind
                  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                  WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum) listed) a
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND a.columns IS NOT NULL
          AND nspname NOT IN ('cl', 'cl_store', 'information_schema') AND nspname !~ '^pg_'
          AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        ORDER BY 1"""
    return database.all(OwnTable, query, [IMPORTED_COMMENT])
