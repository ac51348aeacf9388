"""Finding images. Look-ups run these, so they are SQL text."""

import operator
from collections.abc import Iterable
from typing import SupportsIndex

from cl_service.errors import NotFoundError, UserError
from cl_service.image_ids import ImageId
from cl_service.store.database import Database, Record, Rows


def get(database: Database, image_id: int) -> Record:
    """The row of `cl.images`, or None."""
    return database.row("SELECT * FROM cl.images WHERE image_id = %s", [image_id])


def location(database: Database, image_id: int) -> str | None:
    """Where to read the file. Unlike the public `path`, an address keeps its password."""
    query = "SELECT path FROM cl_store.images WHERE image_id = %s"
    return database.value(query, [image_id])  # type: ignore[no-any-return]


def existing(database: Database, image_ids: list[int]) -> set[int]:
    query = "SELECT image_id FROM cl_store.images WHERE image_id = ANY (%s::bigint[])"
    return set(database.values(query, [image_ids]))


def require_in(database: Database, collection_id: int, image_ids: list[int]) -> None:
    strangers = database.values(
        """SELECT id FROM unnest(%s::bigint[]) id WHERE NOT EXISTS (
               SELECT FROM cl_store.images WHERE image_id = id AND collection_id = %s)""",
        [image_ids, collection_id],
    )
    if strangers:
        raise NotFoundError(f"The collection has no image {strangers[0]}.")


def require_unambiguous(
    database: Database, collection_id: int, given: Iterable[SupportsIndex]
) -> None:
    """Refuse a plain integer that is an image's key, unless it is that image's id as well."""
    plain = [str(operator.index(number)) for number in given if not isinstance(number, ImageId)]
    query = """SELECT key FROM cl_store.images WHERE collection_id = %s AND key = ANY (%s)
               GROUP BY key HAVING NOT bool_or(image_id::text = key) LIMIT 1"""
    if plain and (key := database.value(query, [collection_id, plain])):
        raise UserError(
            f"{key} could be a key or an image_id. Give {key!r} for the key, or "
            f"cl_service.ImageId({key}) for the id."
        )


def with_key(database: Database, collection_id: int, key: str) -> list[int]:
    """The item's images, the embedded ones first."""
    return database.values(
        """SELECT image_id FROM cl_store.images WHERE collection_id = %s AND key = %s
           ORDER BY status <> 'ready', image_id""",
        [collection_id, key],
    )


def with_file(database: Database, collection_id: int, path: str, digest: bytes) -> int | None:
    """The embedded image whose file this is."""
    # By digest, which has an index. Only images whose files were never read need a scan.
    for condition in ("digest = %(digest)s", "digest IS NULL"):
        image_id: int | None = database.value(
            f"""SELECT min(image_id) FROM cl_store.images WHERE collection_id = %(collection)s
                AND path = %(path)s AND status = 'ready' AND {condition}""",
            {"collection": collection_id, "path": path, "digest": digest},
        )
        if image_id:
            return image_id
    return None


def failures(
    database: Database,
    collection: str | None,
    k: int | None,
    if_private: str = "If you trust the source, pass --allow-private-hosts.",
) -> Rows:
    """The failed images. `if_private` is the remedy to add where an address was refused."""
    return database.rows(
        """SELECT collection, image_id, i.key, i.path,
                  concat_ws(' ', i.error, CASE error_kind WHEN 'private_host' THEN %s END) AS error
           FROM cl.images i JOIN cl_store.images USING (image_id)
           WHERE collection = coalesce(%s, collection) AND i.status = 'failed'
           ORDER BY image_id LIMIT %s""",
        [if_private, collection, k],
    )


def refresh_statistics(database: Database, *tables: str) -> None:
    """After a bulk change: the planner's figures would lag by a minute, and mislead it."""
    names = ", ".join(f"cl_store.{name}" for name in tables)
    # A fifth of the usual sample is enough until autovacuum takes a whole one.
    database.execute(f"SET LOCAL default_statistics_target = 20; ANALYZE (SKIP_LOCKED) {names}")
