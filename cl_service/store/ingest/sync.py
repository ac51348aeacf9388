"""Bringing a collection's images in line with the staged rows, once those are paired with them."""

import itertools
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from cl_service.store import bulk, collections
from cl_service.store.database import Database
from cl_service.store.ingest.pairing import Reading
from cl_service.store.ingest.staging import FREE_IMAGE, FREE_ROW, TAGS
from cl_service.store.training import matches


@dataclass(frozen=True)
class Updates:
    moved: int
    changed: int
    relabelled: int
    vanished: int
    """Rows whose files were there before, and are not now."""


class Sync:
    def __init__(
        self, database: Database, reading: Reading, sources: list[int], ready: bool
    ) -> None:
        """`sources` are those that this one takes the place of, itself included.

        With `ready`, the rows' vectors are about to be stored as their images' embeddings.
        """
        self._database, self._collection_id = database, reading.collection_id
        self._parameters: dict[str, Any] = asdict(reading) | {"sources": sources, "ready": ready}

    def present(self) -> int:
        """How many images the source has that are not missing."""
        return self._count(f"FROM cl_store.images WHERE {_OWN} AND NOT missing")

    def other_keys(self) -> int:
        """How many rows give their image another key than it has."""
        return self._count("FROM paired p JOIN staged s USING (row) WHERE p.key <> s.key")

    def shared_keys(self) -> int:
        """How many unpaired rows have a key that an image of another source has."""
        others = f"""SELECT key FROM cl_store.images
                     WHERE collection_id = %(collection_id)s AND NOT ({_OWN})"""
        return self._count(f"FROM staged s WHERE {FREE_ROW} AND key IN ({others})")

    def take_keys(self) -> None:
        """Give the paired images their rows' keys."""
        items = self._database.rows(
            """WITH changed AS (
                   SELECT image_id, p.key AS old, s.key FROM paired p JOIN staged s USING (row)
                   WHERE p.key <> s.key),
               pairs AS (
                   UPDATE paired p SET key = c.key FROM changed c WHERE p.image_id = c.image_id),
               vectors AS (
                   UPDATE cl_store.embeddings e SET key = c.key FROM changed c
                   WHERE e.image_id = c.image_id),
               answers AS (
                   UPDATE cl_store.attribute_answers a SET key = c.key FROM changed c
                   WHERE a.collection_id = %(collection_id)s AND a.key = c.old
                     AND NOT EXISTS (  -- Unless some of the item's images stay.
                         SELECT FROM cl_store.images i
                         WHERE (i.collection_id, i.key) = (a.collection_id, a.key)
                           AND i.image_id NOT IN (SELECT image_id FROM changed))),
               images AS (
                   UPDATE cl_store.images i SET key = c.key FROM changed c
                   WHERE i.image_id = c.image_id)
               SELECT %(collection_id)s AS collection_id, unnest(ARRAY[old, key]) AS key
               FROM changed""",
            self._parameters,
        )
        matches.elect(self._database, items)
        collections.restamp(self._database, self._collection_id, "labels")

    def make_keys_distinct(self, folder: str) -> None:
        """Where file names are the keys, give each new image one that no other has.

        A name that another source has gets its `folder` in front, and any other a number behind.
        """
        others = "SELECT key FROM cl_store.images WHERE collection_id = %(collection_id)s"
        self._parameters["folder"] = folder
        changed = self._run(
            f"""UPDATE staged s SET key = %(folder)s || '/' || key
                WHERE {FREE_ROW} AND key IN ({others} AND NOT ({_OWN}))"""
        )
        # Counting every key takes seconds at ten million rows, so that waits for a reason.
        among = "staged" if changed else "staged JOIN repeated_keys USING (key)"
        for number in itertools.count(2):
            if not self._run(
                f"""UPDATE staged s SET key = name || ' (' || {number} + taken.place || ')'
                    FROM (SELECT row, rank() OVER (PARTITION BY name ORDER BY row) - 1 AS place
                          FROM staged s WHERE {FREE_ROW} AND (
                              key IN ({others})
                              OR row IN (SELECT unnest((array_agg(row ORDER BY row))[2:])
                                         FROM (SELECT * FROM {among}) s WHERE {FREE_ROW}
                                         GROUP BY key))) taken
                    WHERE s.row = taken.row"""
            ):
                return
            among = "staged"

    def update(self) -> Updates:
        """Carry the rows over to their images."""
        [counts] = self._database.all(Updates, _UPDATE, self._parameters)
        if counts.relabelled:
            collections.restamp(self._database, self._collection_id, "labels")
        return counts

    def mark_missing(self, unlisted: bool) -> int:
        """Mark the images whose file now holds another, and with `unlisted` all that have no row.

        A refused row still lists its image. Returns how many were not missing before.
        """
        self._run(
            f"""UPDATE cl_store.images SET source_id = %(source_id)s
                WHERE {_OWN} AND source_id <> %(source_id)s AND cardinality(%(sources)s) > 1"""
        )
        displaced = self._database.values(
            f"""UPDATE cl_store.images i SET path = NULL
                WHERE {_OWN} AND NOT %(keyed)s AND {FREE_IMAGE}
                  AND path IN (SELECT path FROM staged)
                RETURNING image_id""",
            self._parameters,
        )
        return self._database.execute(
            f"""UPDATE cl_store.images i SET missing = true
                WHERE {_OWN} AND NOT missing AND {FREE_IMAGE}
                  AND (%(unlisted)s OR image_id = ANY (%(displaced)s::bigint[]))
                  AND NOT EXISTS (SELECT FROM refused r WHERE r.name = i.name)
                  AND NOT EXISTS (SELECT FROM refused r WHERE r.key = i.key)""",
            self._parameters | {"unlisted": unlisted, "displaced": displaced},
        )

    def replaced_vectors(self) -> list[int]:
        """The images whose rows bring another vector than they have."""
        return self._database.values("SELECT image_id FROM paired WHERE NOT same_content")

    def insert(self) -> int:
        """Add an image for each unpaired row. Returns how many."""
        added = self._run(_INSERT)
        collections.count_images(self._database, self._collection_id, added)
        return added

    def images_without_their_vectors(self) -> pa.Table:
        """Each `row` whose vector is not known to be stored, with its `image_id` and `key`."""
        columns = {"row": pa.int64(), "image_id": pa.int64(), "key": pa.string()}
        query = "SELECT row, image_id, key FROM paired WHERE same_content IS NOT TRUE"
        return bulk.read(self._database, query, None, **columns)

    def _count(self, rows: str) -> int:
        return int(self._database.value(f"SELECT count(*) {rows}", self._parameters))

    def _run(self, statement: str) -> int:
        return self._database.execute(statement, self._parameters)


_OWN = "collection_id = %(collection_id)s AND source_id = ANY (%(sources)s)"
_FILE_IS_ABSENT = "(NOT %(with_embeddings)s AND s.size IS NULL AND starts_with(s.path, '/'))"
# These parameters of an address are secrets on some servers, and choose the picture on others.
_SELECTOR = "substring({}.path from '(?i)[?&]((?:key|hash|s)=[^&#]*)')"

# What the source is silent on stays as it is. A file that looks changed keeps its old embedding
# until `extract` has read it, and that costs nothing if the content turns out to be the same.
_UPDATE = f"""
    WITH wanted AS (
        SELECT i.image_id, i AS was,
               CASE WHEN s.path IS NULL THEN i.name ELSE s.name END AS name,
               coalesce(s.path, i.path) AS path,
               coalesce(s.size, i.size) AS size,
               coalesce(s.modified_ns, i.modified_ns) AS modified_ns,
               -- An image that came with its vector may never have had a file here.
               coalesce({_FILE_IS_ABSENT} AND (i.size IS NOT NULL OR i.status <> 'ready'), false)
                   AS missing,
               CASE WHEN %(has_tags)s THEN {TAGS} ELSE i.tags END AS tags,
               CASE WHEN %(has_captions)s THEN s.caption ELSE i.caption END AS caption,
               (i.attributes - %(attributes)s::text[]) || s.attributes AS attributes,
               CASE WHEN p.same_content IS FALSE AND NOT %(keyed)s THEN s.taken_at
                    ELSE coalesce(s.taken_at, i.taken_at) END AS taken_at,
               CASE WHEN %(ready)s THEN 'ready'
                    WHEN %(with_embeddings)s OR p.same_content THEN i.status
                    WHEN s.path <> i.path AND (s.name <> i.name OR
                         {_SELECTOR.format("s")} IS DISTINCT FROM {_SELECTOR.format("i")})
                        THEN 'pending'
                    WHEN s.size IS NULL THEN i.status
                    WHEN i.size IS NULL AND i.status = 'ready' THEN 'ready'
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
        RETURNING cl_store.public_path(w.path) <> cl_store.public_path((w.was).path) AS moved,
                  w.missing AND NOT (w.was).missing AS vanished,
                  w.status = 'pending' AND (w.was).status <> 'pending' AS changed,
                  (w.tags, w.caption) IS DISTINCT FROM ((w.was).tags, (w.was).caption)
                      AS relabelled)
    SELECT count(*) FILTER (WHERE moved) AS moved, count(*) FILTER (WHERE changed) AS changed,
           count(*) FILTER (WHERE relabelled) AS relabelled,
           count(*) FILTER (WHERE vanished) AS vanished
    FROM updated"""

_INSERT = f"""
    WITH fresh AS (
        SELECT nextval('cl_store.images_image_id_seq') AS image_id, s.* FROM staged s
        WHERE {FREE_ROW} ORDER BY row),
    noted AS (
        INSERT INTO paired SELECT row, image_id, NULL, key FROM fresh WHERE %(with_embeddings)s)
    INSERT INTO cl_store.images (
        image_id, collection_id, source_id, key, name, path, size, modified_ns, missing, status,
        tags, caption, unparsed, attributes, taken_at)
    SELECT image_id, %(collection_id)s, %(source_id)s, key, name, path, size, modified_ns,
           coalesce({_FILE_IS_ABSENT}, false),
           CASE WHEN %(ready)s THEN 'ready' ELSE 'pending' END,
           {TAGS}, caption, CASE WHEN caption IS NOT NULL THEN 'words' END, attributes, taken_at
    FROM fresh s"""
