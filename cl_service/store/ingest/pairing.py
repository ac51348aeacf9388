"""Which stored image each staged row is. Content decides, and names only break ties.

Each pass pairs some of the rows and images that the passes before it left over. `paired` gets a
row for each pair, with the image's key as it was and whether the content is known to be the same.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from cl_service.store.database import Database
from cl_service.store.ingest.staging import FREE_IMAGE, FREE_ROW, TAGS


@dataclass(frozen=True)
class Reading:
    """What is known of the source that is being read."""

    collection_id: int
    source_id: int
    keyed: bool
    has_tags: bool
    has_captions: bool
    attributes: list[str]
    with_embeddings: bool
    """The vectors come with the rows, so the files are not looked at."""
    add: bool
    """The rows are only some of the source's, so an image without one has not gone."""


@dataclass(frozen=True)
class FileFacts:
    id: int
    """A row's number, or an image's id."""
    key: str
    name: str
    path: str | None
    size: int
    modified_ns: int
    digest: bytes | None


@dataclass(frozen=True)
class Trades:
    """The rows that bring their image a vector which another image has."""

    rows: int
    reordered: bool
    """Whether they come in another order than when they were first read."""
    with_image: int
    """How many have their image's labels, and not those of the vector's."""
    with_vector: int
    """How many have the labels of the vector's image, and not their own image's."""


class Pairing:
    def __init__(self, database: Database, reading: Reading, gone: list[int]) -> None:
        """`gone` are the sources that no longer exist."""
        self._database, self._reading = database, reading
        self._parameters: dict[str, Any] = asdict(reading) | {"gone": gone}
        self.sources = self._parameters["sources"] = [reading.source_id]
        """The source, and those that it was before it moved."""
        # Rows with keys go with images of those keys, and others with images that were given none.
        self._key = ["key"] if reading.keyed else []
        self._alike = "true" if reading.keyed else f"({_OWN} OR NOT keyed)"
        self._images = _IMAGES if reading.with_embeddings else _IMAGES_WITHOUT_VECTORS
        self._left = 0

    def pair_unchanged(self) -> int:
        """Pair equal content at the same path, or under the same name. Counts the rows left."""
        same_key = "s.key = i.key" if self._reading.keyed else self._alike
        self._run(
            f"""INSERT INTO paired
                SELECT DISTINCT ON (image_id) * FROM (
                    SELECT DISTINCT ON (s.row) s.row, i.image_id, {_SAME_CONTENT}, i.key
                    FROM staged s JOIN ({self._images}) i ON s.path = i.path AND {same_key}
                    WHERE ({_SAME_CONTENT}) IS NOT FALSE
                    ORDER BY s.row, i.missing, i.image_id) found
                ORDER BY image_id, row"""
        )
        self._run("ANALYZE paired (row, image_id)")
        self._left = self._run(
            f"""CREATE TEMPORARY TABLE free_rows AS
                SELECT row, touched, {_FACTS} FROM staged s WHERE {FREE_ROW}"""
        )
        self._run(
            f"""CREATE TEMPORARY TABLE free_images AS
                SELECT image_id, {_FACTS}, digest, missing, status, source_id, keyed
                FROM ({self._images}) i WHERE {FREE_IMAGE} AND EXISTS (TABLE free_rows)"""
        )
        self._run("ANALYZE free_rows, free_images")
        contents = ["fingerprint"] if self._reading.with_embeddings else ["size", "modified_ns"]
        self._pair([*self._key, "name", *contents], self._alike, "touched IS NOT TRUE")
        return self._left

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM paired"))

    def trades(self) -> Trades:
        """Ask after `pair_unchanged`."""
        return self._database.all(Trades, _TRADES, self._parameters)[0]

    def pair_by_vector(self) -> None:
        """Pair equal vectors under other names."""
        if self._reading.keyed:
            self._pair(["key", "fingerprint"])
        else:  # A copy beside its original is an image of its own.
            left = f"{_OWN} AND (NOT %(add)s OR path IN (SELECT path FROM free_rows))"
            self._pair(
                ["fingerprint"],
                f"{self._alike} AND ({left} OR source_id = ANY (%(gone)s::integer[]))",
            )

    def possible_moves(self) -> tuple[list[FileFacts], list[FileFacts]]:
        """The unpaired rows, and the unpaired images, that share a file size with the others."""
        facts = "key, name, path, size, modified_ns"
        rows = f"SELECT row AS id, {facts}, NULL AS digest FROM free_rows"
        images = f"SELECT image_id AS id, {facts}, digest FROM free_images WHERE {self._alike}"
        sharing = "SELECT * FROM ({}) one WHERE size IN (SELECT size FROM ({}) other) ORDER BY 1"
        return (
            self._database.all(FileFacts, sharing.format(rows, images), self._parameters),
            self._database.all(FileFacts, sharing.format(images, rows), self._parameters),
        )

    def pair_moved(self, image_of_row: Mapping[int, int]) -> None:
        self._parameters |= {"rows": [*image_of_row], "images": [*image_of_row.values()]}
        self._take(
            """SELECT row, image_id, true, key FROM free_images JOIN
               unnest(%(rows)s::bigint[], %(images)s::bigint[]) moved (row, image_id)
               USING (image_id)"""
        )

    def pair_by_name(self, manifests: Collection[int]) -> None:
        """Pair what content could not: changed files, renewed addresses, other columns.

        `manifests` are the other manifests, which this one may be a new export of.
        """
        self._parameters["manifests"] = list(manifests)
        self.sources += self._database.values(
            """SELECT DISTINCT source_id FROM cl_store.images JOIN paired USING (image_id)
               WHERE source_id = ANY (%(gone)s::integer[]) AND %(gone)s::integer[] <> '{}'""",
            self._parameters,
        )
        key, alike, whole = self._key, self._alike, not self._reading.add
        self._pair([*key, "path"], alike)
        # An address is the same everywhere. A file that was never seen has only its name.
        unseen = (
            "size IS NULL AND NOT %(with_embeddings)s AND source_id = ANY (%(gone)s::integer[])"
        )
        named = f"{alike} AND ({_OWN} OR strpos(name, '://') > 0 OR {unseen})"
        self._pair([*key, "name"], named, "true" if whole or key else "path IS NOT NULL")
        if whole:
            self._pair(["name"], f"{_OWN} AND path IS NOT NULL")
            self._pair(["fingerprint"], _OWN)
        self._pair(
            ["path"], "source_id = ANY (%(manifests)s::integer[]) AND NOT (keyed AND %(keyed)s)"
        )
        if key:
            readable = "%(with_embeddings)s OR size IS NOT NULL OR NOT starts_with(path, '/')"
            self._pair(key, _OWN, readable if whole else "path IS NULL")
            # Vectors for known files, or files for known vectors.
            if self._reading.with_embeddings:
                self._pair(key, "status <> 'ready'", "path IS NULL")
            else:
                self._pair(key, "path IS NULL AND NOT missing")
        self._run("DROP TABLE free_rows, free_images")
        self._run("ANALYZE paired (row, image_id)")

    def _pair(self, columns: list[str], images: str = "true", rows: str = "true") -> None:
        """Pair those that are equal in these columns; if several are, in their order."""
        alike = ", ".join(columns)
        place = f"row_number() OVER (PARTITION BY {alike} ORDER BY {{}}) AS place"
        self._take(
            f"""SELECT row, image_id, {_SAME_CONTENT}, i.key
                FROM (SELECT *, {place.format("row")} FROM free_rows WHERE {rows}) s
                JOIN (SELECT *, {place.format(f"NOT {_OWN}, missing, image_id")}
                      FROM free_images WHERE ({images})
                       AND ({alike}) IN (SELECT {alike} FROM free_rows)) i USING ({alike}, place)"""
        )

    def _take(self, pairs: str) -> None:
        if self._left:
            self._left -= self._run(
                f"""WITH found AS (INSERT INTO paired {pairs} RETURNING row, image_id),
                    taken AS (DELETE FROM free_images i USING found f WHERE i.image_id = f.image_id)
                    DELETE FROM free_rows WHERE row IN (SELECT row FROM found)"""
            )

    def _run(self, statement: str) -> int:
        return self._database.execute(statement, self._parameters)


_OWN = "source_id = ANY (%(sources)s)"
_FACTS = "key, name, path, size, modified_ns, fingerprint"
# Files of one size and time may have changed places, which shows only in their being `touched`.
_SAME_CONTENT = """coalesce(s.fingerprint = i.fingerprint,
                            s.size = i.size AND s.modified_ns = i.modified_ns
                            AND (s.touched IS NOT TRUE OR i.digest IS NULL))"""
_IMAGES = """
    SELECT i.*, source.keyed, e.fingerprint FROM cl_store.images i
    JOIN cl_store.sources source USING (source_id) LEFT JOIN cl_store.embeddings e USING (image_id)
    WHERE i.collection_id = %(collection_id)s"""
# The planner drops a join whose columns nobody uses, and this one reads every vector.
_IMAGES_WITHOUT_VECTORS = _IMAGES.replace("e.fingerprint", "NULL::bigint AS fingerprint")

# What a row and an image may both be known by, the surest first.
_NAMES = """unnest(ARRAY[CASE WHEN %(keyed)s THEN key || '/' || name ELSE name END,
                         substring(path from '[^/]*$'), CASE WHEN %(keyed)s THEN key END])
            WITH ORDINALITY names (known_as, rank)"""
_TRADES = f"""
    WITH repeats AS (
        SELECT row, fingerprint, known_as, rank FROM free_rows r, {_NAMES}
        WHERE EXISTS (SELECT FROM cl_store.embeddings e
                      WHERE (e.collection_id, e.fingerprint) = (%(collection_id)s, r.fingerprint))),
    bearers AS (
        SELECT known_as, rank, (array_agg(image_id ORDER BY NOT {_OWN}))[1] AS image_id,
               (array_agg(fingerprint ORDER BY NOT {_OWN}))[1] AS had
        FROM free_images, {_NAMES}
        WHERE EXISTS (TABLE repeats) AND (known_as, rank) IN (SELECT known_as, rank FROM repeats)
        GROUP BY known_as, rank HAVING 1 IN (count(*), count(*) FILTER (WHERE {_OWN}))),
    named AS (
        SELECT DISTINCT ON (row) * FROM repeats JOIN bearers USING (known_as, rank)
        ORDER BY row, rank),
    traded AS (
        SELECT r.image_id < lag(r.image_id) OVER (ORDER BY s.row) AS reordered,
               given = (own.tags, own.caption)::text AS as_image,
               given = (other.tags, other.caption)::text AS as_vector
        FROM named r JOIN staged s USING (row)
        JOIN cl_store.images own ON own.image_id = r.image_id AND r.had <> r.fingerprint,
        LATERAL (SELECT tags, caption
                 FROM cl_store.embeddings e JOIN cl_store.images USING (image_id)
                 WHERE (e.collection_id, e.fingerprint) = (%(collection_id)s, r.fingerprint)
                 LIMIT 1) other,
        LATERAL (SELECT ({TAGS}, s.caption)::text) labels (given))
    SELECT count(*) AS rows, coalesce(bool_or(reordered), false) AS reordered,
           count(*) FILTER (WHERE as_image AND NOT as_vector) AS with_image,
           count(*) FILTER (WHERE as_vector AND NOT as_image) AS with_vector
    FROM traded"""
