"""A source's rows in the temporary table `staged`, for one transaction.

The rows that were refused are in `refused`, and `paired` is to say which image each row is.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from cl_service.store import bulk
from cl_service.store.database import Database

TAGS = "string_to_array(coalesce(s.tags, ''), chr(31))"
FREE_ROW = "NOT EXISTS (SELECT FROM paired p WHERE p.row = s.row)"
FREE_IMAGE = "NOT EXISTS (SELECT FROM paired p WHERE p.image_id = i.image_id)"

_COLUMNS = (
    *("row", "key", "name", "path", "size", "modified_ns", "touched", "fingerprint", "refused"),
    *("tags", "caption", "attributes", "taken_at"),
)


@contextmanager
def staged(database: Database, batches: Iterable[pa.RecordBatch]) -> Iterator[int]:
    """Load the rows, merging those of one key and file. Yields how many good ones remain."""
    database.execute(_CREATE_TABLES)
    count = bulk.write_text(database, "staged", _COLUMNS, batches)
    database.execute("ANALYZE staged (row, key, name, path)")
    count -= database.execute(
        """WITH gone AS (DELETE FROM staged WHERE refused RETURNING key, name)
           INSERT INTO refused TABLE gone"""
    )
    if database.execute(
        "INSERT INTO repeated_keys SELECT key FROM staged GROUP BY key HAVING count(*) > 1"
    ):
        database.execute("ANALYZE repeated_keys")
        count -= database.execute(_MERGE_REPEATS)
    yield count
    database.execute("DROP TABLE staged, refused, repeated_keys, paired")


_CREATE_TABLES = """
    SET LOCAL work_mem = '256MB';
    CREATE TEMPORARY TABLE staged (
        row bigint, key text, name text, path text, size bigint, modified_ns bigint,
        touched boolean, fingerprint bigint, refused boolean, tags text, caption text,
        attributes jsonb, taken_at timestamp);
    CREATE TEMPORARY TABLE refused (key text, name text);
    CREATE TEMPORARY TABLE repeated_keys (key text);
    CREATE TEMPORARY TABLE paired (row bigint, image_id bigint, same_content boolean, key text)"""

# The first row of each key and file gets the labels of all, and the others go.
_MERGE_REPEATS = f"""
    WITH repeated AS (
        SELECT s.*, min(row) OVER (PARTITION BY key, path) AS first FROM staged s
        WHERE key IN (TABLE repeated_keys) AND path IS NOT NULL),
    later AS (SELECT row, first FROM repeated WHERE row <> first),
    parts AS (SELECT * FROM repeated WHERE first IN (SELECT first FROM later)),
    tags AS (
        SELECT first, string_agg(DISTINCT tag, chr(31)) AS tags
        FROM parts s, unnest({TAGS}) tag GROUP BY first),
    captions AS (
        SELECT first, string_agg(caption, chr(10) ORDER BY row) AS caption
        FROM (SELECT first, caption, min(row) AS row FROM parts GROUP BY 1, 2) c GROUP BY first),
    attributes AS (
        SELECT first, jsonb_object_agg(a.key, a.value ORDER BY row DESC) AS attributes
        FROM parts, jsonb_each(attributes) a GROUP BY first),
    merged AS (
        UPDATE staged s
        SET tags = tags.tags, caption = captions.caption, taken_at = times.taken_at,
            attributes = coalesce(attributes.attributes, '{{}}')
        FROM (SELECT first, min(taken_at) AS taken_at FROM parts GROUP BY first) times
        LEFT JOIN tags USING (first) LEFT JOIN captions USING (first)
        LEFT JOIN attributes USING (first)
        WHERE s.row = first)
    DELETE FROM staged WHERE row IN (SELECT row FROM later)"""
