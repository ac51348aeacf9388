"""Images under filters that combine, and what they have in common."""

import functools
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from psycopg import sql

from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.pages.details import NamedConcept

# A text ranks every image, so it filters by keeping this many.
BEST_FOR_A_TEXT = 500
# A collection of up to this size is counted in full. In a larger one, so many results are.
COUNTED_IN_FULL = 10_000
SAMPLE = 1_000

_MATCH = "SELECT FROM cl_store.matches m WHERE m.image_id = i.image_id AND m.present AND"
_CHOSEN = "image_id = ANY (%(ids)s::bigint[])"


@dataclass(frozen=True)
class Filters:
    text: str = ""
    required: list[NamedConcept] = field(default_factory=list)
    excluded: list[NamedConcept] = field(default_factory=list)
    category: str = ""
    """An image must match some visual concept of this category."""
    values: dict[str, str] = field(default_factory=dict)
    folder: str = ""
    since: date | None = None
    until: date | None = None
    filled: list[str] = field(default_factory=list)
    """The attributes whose values are those of `cl.item_attributes`, and not the manifest's."""


@dataclass(frozen=True)
class Hit:
    image_id: int
    score: float | None
    probability: float | None


@dataclass(frozen=True)
class Tally:
    group: str
    value: str
    images: int


@dataclass(frozen=True)
class Sample:
    image_ids: list[int]
    share: float
    """Of all the results."""


class Selection:
    """The images that pass the filters. With a text, `hits` are the ids that its search gave."""

    def __init__(
        self, database: Database, collection: CollectionRecord, filters: Filters, hits: list[int]
    ) -> None:
        self._database, self._collection = database, collection
        own = collection.collection_id
        conditions = [f"i.collection_id = {own}", "i.status = 'ready'"]
        conditions += _on_images(collection.name, filters)
        conditions += [f"EXISTS ({_MATCH} {_of(c, own)})" for c in filters.required[1:]]
        conditions += [f"NOT EXISTS ({_MATCH} {_of(c, own)})" for c in filters.excluded]
        if filters.category:
            conditions.append(
                f"""EXISTS ({_MATCH} m.concept_id IN (
                        SELECT concept_id FROM cl_store.answering_concepts WHERE visual
                        AND collection_id = {own} AND category = {_quoted(filters.category)}))"""
            )
        self._source, self._score, self._order = "cl_store.images i", "NULL::real", "image_id"
        self._is_narrow = filters.text or any(
            concept.positives < COUNTED_IN_FULL / 2 for concept in filters.required
        )
        if filters.required:
            self._source += " JOIN cl_store.matches m USING (image_id)"
            conditions += ["m.present", _of(filters.required[0], own)]
            self._score, self._order = "m.score", "m.score DESC, image_id"
        if filters.text:
            listed = _array(hits)
            self._source += (
                f" JOIN unnest({listed}) WITH ORDINALITY hit (image_id) USING (image_id)"
            )
            self._order = "hit.ordinality"
        self._where = " AND ".join(conditions)

    def first(self, k: int) -> list[Hit]:
        """The best `k`, with the `score` and `probability` of the first required concept."""
        return self._database.all(
            Hit,
            f"""SELECT image_id, {self._score} AS score,
                       cl_store.sigmoid({self._score}) AS probability
                FROM {self._source} WHERE {self._where} ORDER BY {self._order} LIMIT {k:d}""",
        )

    def sample(self) -> Sample:
        """All the results, or a random sample of them.

        Common results are sought among a fixed number of random images, whatever the collection's
        size. Rare ones need a search of all.
        """
        collection = self._collection
        if collection.images <= COUNTED_IN_FULL:
            return self._sample_of(self._source, COUNTED_IN_FULL)
        if not self._is_narrow:
            pool, share = _pool(
                self._database, collection.collection_id, collection.embeddings_stamp
            )
            joined = f"{self._source} JOIN unnest({pool}) pool (image_id) USING (image_id)"
            found = self._sample_of(joined, SAMPLE)
            if len(found.image_ids) >= SAMPLE * max(share, 0.1):
                return Sample(found.image_ids, found.share * share)
        return self._sample_of(self._source, SAMPLE)

    def _sample_of(self, source: str, size: int) -> Sample:
        rows = self._database.rows(
            f"""SELECT image_id AS id, count(*) OVER () AS total FROM {source} WHERE {self._where}
                ORDER BY hashint8(image_id) LIMIT {size:d}"""
        )
        return Sample([row.id for row in rows], len(rows) / rows[0].total if rows else 1)


@functools.lru_cache(maxsize=8)
def _pool(database: Database, collection_id: int, stamp: UUID) -> tuple[str, float]:
    """The ids of random images, as an array in SQL, and their share of those that are embedded."""
    own = "FROM cl_store.embeddings WHERE collection_id = %(collection)s"
    ids, total = database.row(
        f"""SELECT ARRAY(SELECT image_id {own} ORDER BY fingerprint LIMIT %(size)s),
                   (SELECT count(*) {own})""",
        {"collection": collection_id, "size": COUNTED_IN_FULL},
    )
    return _array(sorted(ids)), len(ids) / total if total else 1


def _array(ids: list[int]) -> str:
    return f"'{{{','.join(map(str, ids))}}}'::bigint[]"


def public_query(collection: str, filters: Filters) -> str:
    """The same images in the same order, from the public views."""
    own = _quoted(collection)

    def matching(condition: str, verb: str = "EXISTS") -> str:
        where = f"WHERE image_id = i.image_id AND {condition}"
        return f"{verb} (SELECT FROM cl.concept_matches\n    {where})"

    lines, order = ["SELECT i.image_id, i.key, i.path, i.caption", "FROM cl.images i"], ""
    if filters.required:
        lines[0] += ", m.probability"
        lines += ["JOIN cl.concept_matches m ON m.image_id = i.image_id"]
        lines += [f"  AND m.concept = {_quoted(filters.required[0].name)}"]
        order = "m.score DESC, "
    if filters.text:
        lines += [f"JOIN cl.search({_quoted(filters.text)}, {BEST_FOR_A_TEXT}, {own}) s"]
        lines += ["  ON s.image_id = i.image_id"]
        order = "s.score DESC, "
    conditions = [f"i.collection = {own}", "i.status = 'ready'"]
    conditions += _on_images(collection, filters)
    conditions += [matching(f"concept = {_quoted(c.name)}") for c in filters.required[1:]]
    conditions += [matching(f"concept = {_quoted(c.name)}", "NOT EXISTS") for c in filters.excluded]
    if filters.category:
        conditions.append(
            matching(
                "(concept_collection, concept) IN (\n      SELECT collection, concept FROM "
                f"cl.concepts\n      WHERE visual AND category = {_quoted(filters.category)})"
            )
        )
    lines += ["WHERE " + "\n  AND ".join(conditions), f"ORDER BY {order}i.image_id;"]
    return "\n".join(lines)


def _on_images(collection: str, filters: Filters) -> list[str]:
    """The conditions that hold alike for the table of images and for its view."""
    conditions = [
        f"i.key IN (SELECT key FROM cl.item_attributes WHERE collection = {_quoted(collection)}"
        f"\n    AND attribute = {_quoted(name)} AND value = {_quoted(value)})"
        if name in filters.filled
        else f"i.attributes ->> {_quoted(name)} = {_quoted(value)}"
        for name, value in filters.values.items()
    ]
    if filters.folder:
        conditions.append(f"starts_with(i.path, {_quoted(filters.folder.rstrip('/') + '/')})")
    if filters.since:
        conditions.append(f"i.taken_at >= date '{filters.since}'")
    if filters.until:
        conditions.append(f"i.taken_at < date '{filters.until}' + 1")
    return conditions


def _of(concept: NamedConcept, collection_id: int) -> str:
    return f"m.concept_id = {concept.concept_id} AND m.collection_id = {collection_id}"


def _quoted(text: str) -> str:
    return sql.quote(text).strip()


def count_concepts(database: Database, collection_id: int, ids: list[int], k: int) -> list[Tally]:
    """The `k` commonest visual concepts of each category, and with no value the category's own."""
    query = f"""
        WITH shown AS (
            SELECT image_id, category, name FROM cl_store.answering_concepts
            JOIN (SELECT image_id, concept_id FROM cl_store.matches
                  WHERE {_CHOSEN} AND present OFFSET 0) m USING (concept_id)
            WHERE collection_id = %(collection)s AND visual)
        SELECT category AS group, name AS value, images FROM (
            SELECT category, name, count(*) AS images,
                   row_number() OVER (PARTITION BY category ORDER BY count(*) DESC, name) AS place
            FROM shown GROUP BY category, name) counted WHERE place <= %(k)s
        UNION ALL
        SELECT category, '', count(DISTINCT image_id) FROM shown GROUP BY category
        ORDER BY images DESC, value"""
    return database.all(Tally, query, {"collection": collection_id, "ids": ids, "k": k})


def count_values(
    database: Database, collection: str, ids: list[int], filled: list[str]
) -> list[Tally]:
    """Each short value of the filled attributes and the manifest's others, the commonest first."""
    query = f"""
        SELECT name AS group, value, count(*) AS images FROM (
            SELECT a.key AS name, a.value FROM cl_store.images, jsonb_each_text(attributes) a
            WHERE {_CHOSEN} AND a.key <> ALL (%(filled)s::text[])
            UNION ALL
            SELECT attribute, value FROM cl_store.images JOIN cl.item_attributes USING (key)
            WHERE {_CHOSEN} AND collection = %(collection)s
              AND attribute = ANY (%(filled)s::text[])) v
        WHERE length(value) BETWEEN 1 AND 80 GROUP BY 1, 2 ORDER BY 3 DESC, 2"""
    return database.all(Tally, query, {"ids": ids, "collection": collection, "filled": filled})


def count_folders(database: Database, ids: list[int]) -> dict[str, int]:
    query = f"""SELECT left(path, -strpos(reverse(path), '/')), count(*) FROM cl_store.images
                WHERE {_CHOSEN} AND starts_with(path, '/') GROUP BY 1"""
    return dict(database.rows(query, {"ids": ids}))


def count_months(database: Database, ids: list[int]) -> dict[date, int]:
    """By each month's first day, the latest first."""
    query = f"""SELECT date_trunc('month', taken_at)::date, count(*) FROM cl_store.images
                WHERE {_CHOSEN} AND taken_at IS NOT NULL GROUP BY 1 ORDER BY 1 DESC"""
    return dict(database.rows(query, {"ids": ids}))
