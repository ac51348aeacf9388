"""What images are waiting for, and moving them from `pending` to `ready` or `failed`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import ARRAY, BigInteger, ColumnElement, cast, exists, func, or_, select

from cl_schema.tables.images import images, next_embeddings
from cl_service.store.database import Database

Waiting = Literal["embedding", "words", "phrases", "next embedding"]

_WAITING = {
    "embedding": images.c.status == "pending",
    "words": images.c.unparsed == "words",
    "phrases": images.c.unparsed.is_not(None),
    "next embedding": ~exists().where(next_embeddings.c.image_id == images.c.image_id),
}


@dataclass(frozen=True)
class Run:
    """The waiting images from one id to another."""

    first: int
    last: int
    size: int


@dataclass(frozen=True)
class WaitingImage:
    image_id: int
    key: str
    path: str | None
    caption: str
    modified_ns: int | None
    status: str


def runs(database: Database, collection_id: int, waiting_for: Waiting, length: int) -> list[Run]:
    place = func.row_number().over(order_by=images.c.image_id) - 1
    waiting = (
        select(images.c.image_id, (place // length).label("run"))
        .where(images.c.collection_id == collection_id, _WAITING[waiting_for])
        .subquery()
    )
    ids, run = waiting.c
    query = select(
        func.min(ids).label("first"), func.max(ids).label("last"), func.count().label("size")
    )
    return database.all(Run, query.group_by(run).order_by(run))


def in_run(
    database: Database, collection_id: int, waiting_for: Waiting, first: int, last: int
) -> list[WaitingImage]:
    """The images of a run that are still waiting."""
    query = select(*(images.c[field.name] for field in fields(WaitingImage))).where(
        images.c.collection_id == collection_id,
        _WAITING[waiting_for],
        images.c.image_id.between(first, last),
    )
    return database.all(WaitingImage, query.order_by(images.c.image_id))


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
    _update(database, _among(image_ids), status="ready", error=None, error_kind=None)


def fail(database: Database, image_ids: list[int], reason: str) -> None:
    _update(database, _among(image_ids), status="failed", error=reason, error_kind=None)


def reset(
    database: Database,
    collection_id: int,
    status: Literal["ready", "failed"],
    kind: str | None = None,
) -> None:
    """Make the images of this status pending again, or only those with one `error_kind`."""
    chosen = (images.c.collection_id == collection_id) & (images.c.status == status)
    chosen &= images.c.error_kind == kind if kind else True
    _update(database, chosen, status="pending", error=None)


def forget_contents(database: Database, image_ids: list[int]) -> None:
    """These images have been given other vectors, so what their files held may be out of date."""
    read = or_(images.c.digest.is_not(None), images.c.width.is_not(None))
    unknown = dict.fromkeys(["digest", "size", "modified_ns", "width", "height"])
    _update(database, _among(image_ids) & read, **unknown)


def _among(image_ids: list[int]) -> ColumnElement[bool]:
    return images.c.image_id == func.any(cast(image_ids, ARRAY(BigInteger)))


def _update(database: Database, chosen: ColumnElement[bool], **columns: Any) -> None:
    database.execute(images.update().where(chosen).values(columns))
