"""Results of any size, streamed out of the database."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv
from psycopg import sql
from sqlalchemy import select

from cl_schema.tables.judgements import label_rules
from cl_service.errors import NotFoundError
from cl_service.store.database import Database
from cl_service.store.sql_errors import user_sql

_BATCH_BYTES = 1 << 23


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """Its name in `pg_type`; for an array, its members'."""
    is_array: bool


@dataclass(frozen=True)
class Result:
    columns: list[Column]
    batches: Iterator[pa.RecordBatch]
    """Every value as text; an array as JSON."""


def view_query(database: Database, view: str, collection: str) -> str:
    """The query for a collection's rows of a public view."""
    views = database.values(
        """SELECT table_name::text FROM information_schema.columns
           WHERE table_schema = 'cl' AND column_name = 'collection' ORDER BY 1"""
    )
    if (name := view.lower().removeprefix("cl.")) not in views:
        raise NotFoundError(f"There is no view {view}. The views are: {', '.join(views)}.")
    query = sql.SQL("SELECT * FROM {} WHERE collection = {}")
    return query.format(sql.Identifier("cl", name), collection).as_string()


def hidden_labels(database: Database, collection_id: int) -> list[str]:
    rules = label_rules.c
    return database.values(
        select(rules.label).where(rules.collection_id == collection_id, rules.target.is_(None))
    )


def tags_query(collection_id: int, min_probability: float | None) -> str:
    """A row per file: its name, the labels said to be `present`, and those judged `absent`."""
    query = sql.SQL(
        """WITH said (image_id, label, verdict) AS (
               SELECT image_id, label, 'tag' FROM cl.labels
               WHERE kind = 'tag' AND collection = {collection}
               UNION ALL
               SELECT image_id, concept, 'tag' FROM cl.concept_matches
               WHERE probability >= {least}::real AND collection = {collection}
               UNION ALL
               SELECT image_id, concept, present::text FROM cl.judgements
               WHERE collection = {collection})
           SELECT CASE WHEN count(*) OVER (PARTITION BY min(i.name)) = 1 THEN min(i.name)
                       ELSE coalesce(i.path, i.name) END AS name,
                  array_agg(label) FILTER (WHERE verdict <> 'false') AS present,
                  array_agg(label) FILTER (WHERE verdict = 'false') AS absent
           FROM said JOIN cl_store.images i USING (image_id)
           GROUP BY coalesce(i.path, i.name)"""
    )
    collection = sql.SQL("(SELECT name FROM cl_store.collections WHERE collection_id = {})")
    return query.format(
        collection=collection.format(collection_id), least=min_probability
    ).as_string()


@contextmanager
def stream(database: Database, query: str) -> Iterator[Result]:
    """Run one query, which may change nothing."""
    inner = f"(\n{query.strip().rstrip(';')}\n) q"
    with user_sql(), database.transaction():
        database.execute("SET TRANSACTION READ ONLY; SET LOCAL datestyle = ISO")
        columns = _describe(database, inner)
        aliases = [f"c{position}" for position in range(len(columns))]
        values = [
            f"to_json({alias})" if column.is_array else f"{alias}::text"
            for alias, column in zip(aliases, columns, strict=True)
        ]
        as_text = f"SELECT {', '.join(values)} FROM {inner} ({', '.join(aliases)})"
        batches = _copy_out(database, as_text, aliases)
        try:
            yield Result(columns, batches)
        finally:
            batches.close()  # A copy that is under way would block the transaction's end.


def _describe(database: Database, inner: str) -> list[Column]:
    with database.cursor() as cursor:
        # Prepared, so that the server refuses several statements.
        described = cursor.execute(f"SELECT * FROM {inner} LIMIT 0", prepare=True).description or []
    types = database.rows(
        """SELECT coalesce(member.typname, t.typname)::text, member.oid IS NOT NULL
           FROM unnest(%s::oid[]) WITH ORDINALITY given (oid, position)
           JOIN pg_type t USING (oid) LEFT JOIN pg_type member ON member.typarray = t.oid
           ORDER BY position""",
        [[column.type_code for column in described]],
    )
    return [Column(column.name, *kind) for column, kind in zip(described, types, strict=True)]


def _copy_out(
    database: Database, query: str, names: list[str]
) -> Generator[pa.RecordBatch, None, None]:
    def parsed(rows: bytearray) -> list[pa.RecordBatch]:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(rows)),
            pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return list(table.to_batches())

    rows = bytearray()
    copy_out = f"COPY ({query}) TO STDOUT (FORMAT csv, FORCE_QUOTE *)"
    with database.cursor() as cursor, cursor.copy(copy_out) as copy:
        for row in copy:
            rows += row
            if len(rows) > _BATCH_BYTES:
                yield from parsed(rows)
                rows = bytearray()
    if rows:
        yield from parsed(rows)
