"""Links between collections, by which one's concepts answer for another, while they are paused."""

from typing import Any

from sqlalchemy import Select, Table, delete, or_, select
from sqlalchemy.dialects.postgresql import insert

from cl_schema.tables.collections import applied_collections, paused_collections
from cl_service.store import collections
from cl_service.store.database import Database


def pause(database: Database, collection_id: int) -> None:
    """Set aside the collection's links, in both directions."""
    for target_id, source_id in database.rows(_links(applied_collections, collection_id)):
        collections.drop_source(database, target_id, source_id)
        link = insert(paused_collections).values(collection_id=target_id, source_id=source_id)
        database.execute(link.on_conflict_do_nothing())


def paused(database: Database, collection_id: int) -> list[tuple[int, int]]:
    """The target and the source of each of the collection's paused links."""
    return database.rows(_links(paused_collections, collection_id))


def forget(database: Database, target_id: int, source_id: int) -> None:
    link = paused_collections.c
    database.execute(
        delete(paused_collections).where(
            link.collection_id == target_id, link.source_id == source_id
        )
    )


def _links(table: Table, collection_id: int) -> Select[Any]:
    ends = table.c.collection_id, table.c.source_id
    return select(*ends).where(ends[0] != ends[1], or_(*(end == collection_id for end in ends)))
