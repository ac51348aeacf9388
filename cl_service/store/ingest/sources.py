"""The folders and manifests that a collection has read, and how it read each."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from cl_schema.tables.images import images, sources
from cl_service.store import collections
from cl_service.store.database import Database


@dataclass(frozen=True)
class SourceRecord:
    source_id: int
    origin: str
    keyed: bool
    """Whether its keys came from a column, rather than from the files' names."""
    options: dict[str, Any] | None
    """The fields of `SourceOptions` that were given. None if it was last read in format 0001."""
    settings: dict[str, Any]
    """The `embeddings` file, `add` and `allow_private_hosts` that it was last given."""
    keeps_keys: bool
    """Whether format 0001 chose its key column, perhaps another than would be chosen now."""
    vectors_digest: bytes | None
    """Identifies the matrix of ready embeddings that it last came with."""
    named_at: datetime
    """When it was last read."""


_COLUMNS = [sources.c[field.name] for field in fields(SourceRecord)]
_WITHOUT_NEXT_EMBEDDINGS = sources.c.settings.op("-")(literal("next_embeddings"))


def of_collection(database: Database, collection_id: int) -> list[SourceRecord]:
    """In the order in which a person last named them."""
    query = select(*_COLUMNS).where(sources.c.collection_id == collection_id)
    return database.all(SourceRecord, query.order_by(sources.c.named_at, sources.c.source_id))


def of_named(database: Database, name: str) -> list[SourceRecord]:
    """Those of the collection with this name; none if there is no such collection."""
    found = collections.find(database, name)
    return of_collection(database, found.collection_id) if found else []


def remember(database: Database, collection_id: int, origin: str, **columns: Any) -> SourceRecord:
    """Add the source, or update these columns of it."""
    new = insert(sources).values(collection_id=collection_id, origin=origin, **columns)
    upsert = new.on_conflict_do_update(index_elements=["collection_id", "origin"], set_=columns)
    return database.all(SourceRecord, upsert.returning(*_COLUMNS))[0]


def mark_read(database: Database, source_id: int, **columns: Any) -> None:
    columns["named_at"] = func.clock_timestamp()
    database.execute(sources.update().where(sources.c.source_id == source_id).values(columns))


def forget_next_embeddings(database: Database, collection_id: int) -> None:
    _set_settings(database, collection_id, _WITHOUT_NEXT_EMBEDDINGS)


def take_next_embeddings(database: Database, collection_id: int) -> None:
    """Let the files of the next encoder take the place of the sources' files of embeddings."""
    file = func.jsonb_build_object(literal("embeddings"), sources.c.settings["next_embeddings"])
    _set_settings(database, collection_id, _WITHOUT_NEXT_EMBEDDINGS.op("||")(file))


def _set_settings(database: Database, collection_id: int, settings: ColumnElement[Any]) -> None:
    own = sources.update().where(sources.c.collection_id == collection_id)
    database.execute(own.values(settings=settings))


def has_images(database: Database, source_id: int) -> bool:
    """Whether any image that is not missing belongs to the source."""
    present = exists().where(images.c.source_id == source_id, ~images.c.missing)
    return bool(database.value(select(present)))


def mark_missing(database: Database, source_id: int) -> int:
    own = images.update().where(images.c.source_id == source_id, ~images.c.missing)
    return database.execute(own.values(missing=True))
