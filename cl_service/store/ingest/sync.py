"""Bringing a collection's images in line with the rows of a source.

All of it happens in the caller's transaction, through two temporary tables: `staged` has the
source's rows, and `paired` says which image each row is.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from cl_service.store import bulk, collections
from cl_service.store.database import Database, Record, Rows


@dataclass(frozen=True)
class SourceFacts:
    origin: str
    keyed: bool
    has_tags: bool
    has_captions: bool
    attributes: list[str]
    with_embeddings: bool
    """The vectors come with the rows, so the files are not looked at."""


class Sync:
    def __init__(self, database: Database, collection_id: int, source: SourceFacts) -> None:
        self._database = database
        self._source = source
        self._collection_id = collection_id
        self._parameters: dict[str, Any] = asdict(source) | {"collection_id": collection_id}
        self._parameters["source_id"] = database.value(_FIND_OR_ADD_SOURCE, self._parameters)
        self._parameters["sources"] = [self._parameters["source_id"]]
        self._same_key = "s.key = i.key" if source.keyed else "NOT source.keyed"

    def stage(self, batches: Iterable[pa.RecordBatch]) -> int:
        """Load the rows, merging those of one key and file. Returns how many remain."""
        self._database.execute(_CREATE_TABLES)
        staged = bulk.write_text(self._database, "staged", _STAGED_COLUMNS, batches)
        self._run("ANALYZE staged (row, key, name, path)")
        return staged - self._run(_MERGE_REPEATED_ROWS)

    def pair_evident(self) -> None:
        """Pair rows with the images that are where they were, or that moved with their source."""
        self._pair(f"{self._same_key} AND s.path = i.path")
        self._pair(
            f"""{self._same_key} AND s.name = i.name
                AND (%(with_embeddings)s OR i.size IS NULL
                     OR (s.size, s.modified_ns) = (i.size, i.modified_ns))"""
        )

    def possible_moves(self) -> tuple[Rows, Rows]:
        """The unpaired rows, and the unpaired images, that share a file size with the others."""
        rows = f"SELECT row, key, name, path, size, modified_ns FROM staged s WHERE {_FREE_ROW}"
        images = f"""SELECT image_id, key, name, path, size, modified_ns, digest FROM {_IMAGES}
                     WHERE collection_id = %(collection_id)s AND keyed = %(keyed)s
                       AND {_FREE_IMAGE}"""
        sharing = "SELECT * FROM ({}) one WHERE size IN (SELECT size FROM ({}) other) ORDER BY 1"
        return (
            self._database.rows(sharing.format(rows, images), self._parameters),
            self._database.rows(sharing.format(images, rows), self._parameters),
        )

    def pair_moved(self, image_of_row: dict[int, int]) -> None:
        self._database.execute(
            "INSERT INTO paired SELECT *, true FROM unnest(%s::bigint[], %s::bigint[])",
            [list(image_of_row), list(image_of_row.values())],
        )

    def former_sources(self) -> Rows:
        """The other sources that some of the paired images came from."""
        return self._database.rows(
            f"""SELECT DISTINCT source_id, origin FROM {_IMAGES} JOIN paired USING (image_id)
                WHERE source_id <> %(source_id)s""",
            self._parameters,
        )

    def pair_rest(self, moved_sources: list[int]) -> None:
        """Within this source, and those that it was before a move, a name or a key is enough."""
        self._parameters["sources"] += moved_sources
        within = f"{self._same_key} AND source_id = ANY (%(sources)s)"
        self._pair(f"{within} AND s.name = i.name")
        if self._source.keyed:
            # Where no file can be compared, the key has to do.
            self._pair(
                """s.key = i.key AND (s.path IS NULL OR i.path IS NULL
                   OR %(with_embeddings)s AND source_id = ANY (%(sources)s))"""
            )

    def update(self) -> Record:
        """Carry the rows over to their images. Counts the `moved`, `changed` and `relabelled`."""
        counts = self._database.row(_UPDATE, self._parameters)
        if counts.relabelled:
            collections.restamp(self._database, self._collection_id, "labels")
        self._run(
            f"""UPDATE cl_store.images i SET missing = true, source_id = %(source_id)s
                WHERE collection_id = %(collection_id)s AND source_id = ANY (%(sources)s)
                  AND NOT (missing AND source_id = %(source_id)s) AND {_FREE_IMAGE}"""
        )
        return counts

    def insert(self) -> int:
        """Add an image for each unpaired row. Returns how many."""
        added = self._run(_INSERT)
        collections.count_images(self._database, self._collection_id, added)
        return added

    def images_of_rows(self) -> pa.Table:
        """Each `row` with its `image_id` and `key`."""
        columns = {"row": pa.int64(), "image_id": pa.int64(), "key": pa.string()}
        query = "SELECT row, image_id, key FROM paired"
        return bulk.read(self._database, query, None, **columns)

    def _pair(self, condition: str) -> None:
        paired = self._run(
            f"""INSERT INTO paired
                SELECT DISTINCT ON (image_id) row, image_id, false, key FROM (
                    SELECT DISTINCT ON (s.row) s.row, i.image_id, i.key FROM staged s, {_IMAGES}
                    WHERE collection_id = %(collection_id)s AND {condition}
                      AND {_FREE_ROW} AND {_FREE_IMAGE}
                    ORDER BY s.row, i.image_id) found
                ORDER BY image_id, row"""
        )
        if paired:
            self._run("ANALYZE paired (row, image_id)")

    def _run(self, statement: str) -> int:
        return self._database.execute(statement, self._parameters)


_STAGED_COLUMNS = (
    *("row", "key", "name", "path", "size", "modified_ns"),
    *("tags", "caption", "attributes", "taken_at"),
)
_CREATE_TABLES = """
    SET LOCAL work_mem = '256MB';
    CREATE TEMPORARY TABLE staged (
        row bigint, key text, name text, path text, size bigint, modified_ns bigint,
        tags text, caption text, attributes jsonb, taken_at timestamp) ON COMMIT DROP;
    CREATE TEMPORARY TABLE paired (
        row bigint, image_id bigint, same_content boolean, key text) ON COMMIT DROP"""

_IMAGES = """cl_store.images i
    JOIN (SELECT source_id, origin, keyed FROM cl_store.sources) source USING (source_id)"""
_FREE_ROW = "NOT EXISTS (SELECT FROM paired p WHERE p.row = s.row)"
_FREE_IMAGE = "NOT EXISTS (SELECT FROM paired p WHERE p.image_id = i.image_id)"
_TAGS = "string_to_array(coalesce(s.tags, ''), chr(31))"
_FILE_IS_ABSENT = "(NOT %(with_embeddings)s AND s.size IS NULL AND starts_with(s.path, '/'))"

_FIND_OR_ADD_SOURCE = """
    WITH found AS (
        SELECT source_id FROM cl_store.sources
        WHERE collection_id = %(collection_id)s AND origin = %(origin)s AND keyed = %(keyed)s),
    added AS (
        INSERT INTO cl_store.sources (collection_id, origin, keyed)
        SELECT %(collection_id)s, %(origin)s, %(keyed)s WHERE NOT EXISTS (SELECT FROM found)
        RETURNING source_id)
    TABLE found UNION ALL TABLE added"""

# The first row of each key and file gets the labels of all, and the others go.
_MERGE_REPEATED_ROWS = f"""
    WITH repeated AS (
        SELECT s.*, min(row) OVER (PARTITION BY key, path) AS first FROM staged s
        WHERE key IN (SELECT key FROM staged GROUP BY key HAVING count(*) > 1)),
    later AS (SELECT row, first FROM repeated WHERE row <> first),
    parts AS (SELECT * FROM repeated WHERE first IN (SELECT first FROM later)),
    tags AS (
        SELECT first, string_agg(DISTINCT tag, chr(31)) AS tags
        FROM parts s, unnest({_TAGS}) tag GROUP BY first),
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

# What the source is silent on stays as it is. A file that looks changed keeps its old embedding
# until `extract` has read it, and that costs nothing if the content turns out to be the same.
_UPDATE = f"""
    WITH wanted AS (
        SELECT i.image_id, i AS was,
               CASE WHEN s.path IS NULL THEN i.name ELSE s.name END AS name,
               coalesce(s.path, i.path) AS path,
               coalesce(s.size, i.size) AS size,
               coalesce(s.modified_ns, i.modified_ns) AS modified_ns,
               coalesce({_FILE_IS_ABSENT}, false) AS missing,
               CASE WHEN %(has_tags)s THEN {_TAGS} ELSE i.tags END AS tags,
               CASE WHEN %(has_captions)s THEN s.caption ELSE i.caption END AS caption,
               (i.attributes - %(attributes)s::text[]) || s.attributes AS attributes,
               coalesce(s.taken_at, i.taken_at) AS taken_at,
               CASE WHEN %(with_embeddings)s THEN 'ready'
                    WHEN p.same_content OR s.size IS NULL THEN i.status
                    WHEN i.size IS NULL AND i.status = 'ready' THEN 'ready'
                    WHEN (s.size, s.modified_ns) = (i.size, i.modified_ns) THEN i.status
                    ELSE 'pending' END AS status
        FROM paired p JOIN staged s USING (row) JOIN cl_store.images i USING (image_id)),
    updated AS (
        UPDATE cl_store.images i
        SET (source_id, name, path, size, modified_ns, missing, tags, caption, attributes,
             taken_at, status) =
            (%(source_id)s, w.name, w.path, w.size, w.modified_ns, w.missing, w.tags, w.caption,
             w.attributes, w.taken_at, w.status),
            error = CASE WHEN w.status = 'failed' THEN i.error END,
            words = CASE WHEN w.caption = i.caption THEN i.words ELSE '{{}}' END,
            phrases = CASE WHEN w.caption = i.caption THEN i.phrases ELSE '{{}}' END,
            unparsed = CASE WHEN w.caption = i.caption THEN i.unparsed
                            WHEN w.caption IS NOT NULL THEN 'words' END
        FROM wanted w
        WHERE i.image_id = w.image_id
          AND ((w.was).source_id, (w.was).name, (w.was).path, (w.was).size, (w.was).modified_ns,
               (w.was).missing, (w.was).tags, (w.was).caption, (w.was).attributes,
               (w.was).taken_at, (w.was).status) IS DISTINCT FROM
              (%(source_id)s, w.name, w.path, w.size, w.modified_ns, w.missing, w.tags, w.caption,
               w.attributes, w.taken_at, w.status)
        RETURNING w.path <> (w.was).path AS moved,
                  w.status = 'pending' AND (w.was).status <> 'pending' AS changed,
                  (w.tags, w.caption) IS DISTINCT FROM ((w.was).tags, (w.was).caption)
                      AS relabelled)
    SELECT count(*) FILTER (WHERE moved) AS moved, count(*) FILTER (WHERE changed) AS changed,
           count(*) FILTER (WHERE relabelled) AS relabelled
    FROM updated"""

_INSERT = f"""
    WITH fresh AS (
        SELECT nextval('cl_store.images_image_id_seq') AS image_id, s.* FROM staged s
        WHERE {_FREE_ROW} ORDER BY row),
    noted AS (
        INSERT INTO paired SELECT row, image_id, false, key FROM fresh WHERE %(with_embeddings)s)
    INSERT INTO cl_store.images (
        image_id, collection_id, source_id, key, name, path, size, modified_ns, missing, status,
        tags, caption, unparsed, attributes, taken_at)
    SELECT image_id, %(collection_id)s, %(source_id)s, key, name, path, size, modified_ns,
           coalesce({_FILE_IS_ABSENT}, false),
           CASE WHEN %(with_embeddings)s THEN 'ready' ELSE 'pending' END,
           {_TAGS}, caption, CASE WHEN caption IS NOT NULL THEN 'words' END, attributes, taken_at
    FROM fresh s"""
