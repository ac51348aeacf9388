"""Images' records: finding them, and moving them from `pending` to `ready` or `failed`."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex

from cl_service.errors import NotFoundError, UserError
from cl_service.image_ids import ImageId
from cl_service.store.database import Database, Record, Rows

_WAITING = {
    "embedding": "status = 'pending'",
    "words": "unparsed = 'words'",
    "phrases": "unparsed IS NOT NULL",
    "next embedding": """NOT EXISTS (SELECT FROM cl_store.next_embeddings n
                                     WHERE n.image_id = images.image_id)""",
}
Waiting = Literal["embedding", "words", "phrases", "next embedding"]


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


def runs(database: Database, collection_id: int, waiting_for: Waiting, length: int) -> Rows:
    """The waiting images in runs of `length`: each run's `first` and `last` id and its `size`."""
    return database.rows(
        f"""SELECT min(image_id) AS first, max(image_id) AS last, count(*) AS size
            FROM (SELECT image_id, (row_number() OVER (ORDER BY image_id) - 1) / %s AS run
                  FROM cl_store.images WHERE collection_id = %s AND {_WAITING[waiting_for]}) i
            GROUP BY run ORDER BY run""",
        [length, collection_id],
    )


def in_run(
    database: Database, collection_id: int, waiting_for: Waiting, first: int, last: int
) -> Rows:
    """The images of a run that are still waiting."""
    return database.rows(
        f"""SELECT image_id, key, path, caption, size, modified_ns, status FROM cl_store.images
            WHERE collection_id = %s AND {_WAITING[waiting_for]} AND image_id BETWEEN %s AND %s
            ORDER BY image_id""",
        [collection_id, first, last],
    )


def settle(database: Database, outcomes: Sequence[dict[str, Any]]) -> dict[int, str]:
    """Record what reading each pending file gave. Returns the keys of the images that took it.

    An outcome has `image_id`, the `path` and `modified_ns` that were read, and `digest` (in hex),
    `width`, `height`, `error` and `error_kind`. An image ingested anew meanwhile is left pending.
    """
    settled = database.rows(
        """UPDATE cl_store.images i
           SET status = CASE WHEN o.error IS NULL THEN 'ready' ELSE 'failed' END, error = o.error,
               error_kind = o.error_kind,
               digest = decode(o.digest, 'hex'), width = o.width, height = o.height,
               -- With no size on record, the next ingest that finds the file tries it again.
               size = CASE WHEN o.digest IS NOT NULL THEN i.size END
           FROM jsonb_to_recordset(%s -> 'outcomes') o (
               image_id bigint, path text, modified_ns bigint, digest text, width integer,
               height integer, error text, error_kind text)
           WHERE i.image_id = o.image_id AND i.status = 'pending'
             AND (i.path, i.modified_ns) IS NOT DISTINCT FROM (o.path, o.modified_ns)
           RETURNING i.image_id, i.key""",
        [{"outcomes": list(outcomes)}],
    )
    return dict(settled)


def set_ready(database: Database, image_ids: list[int]) -> None:
    database.execute(
        """UPDATE cl_store.images SET status = 'ready', error = NULL, error_kind = NULL
           WHERE image_id = ANY (%s::bigint[])""",
        [image_ids],
    )


def forget_contents(database: Database, image_ids: list[int]) -> None:
    """These images have been given other vectors, so what their files held may be out of date."""
    database.execute(
        """UPDATE cl_store.images
           SET digest = NULL, size = NULL, modified_ns = NULL, width = NULL, height = NULL
           WHERE image_id = ANY (%s::bigint[]) AND (digest IS NOT NULL OR width IS NOT NULL)""",
        [image_ids],
    )


def fail(database: Database, image_ids: list[int], reason: str) -> None:
    database.execute(
        """UPDATE cl_store.images SET status = 'failed', error = %s, error_kind = NULL
           WHERE image_id = ANY (%s::bigint[])""",
        [reason, image_ids],
    )


def reset(
    database: Database,
    collection_id: int,
    status: Literal["ready", "failed"],
    kind: str | None = None,
) -> int:
    """Make the images of this status pending again, or only those with one `error_kind`."""
    return database.execute(
        """UPDATE cl_store.images SET status = 'pending', error = NULL
           WHERE collection_id = %s AND status = %s AND (%s::text IS NULL OR error_kind = %s)""",
        [collection_id, status, kind, kind],
    )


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
