"""Concepts as cards with montages."""

from collections.abc import Sequence
from dataclasses import dataclass

from cl_service.store import gallery, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.gallery import Order

__all__ = ["Card", "Gallery", "Order", "named", "page"]

MONTAGE = 5
# How like a text a name must be to pass for a mistyping of it, from 0 to 1.
_LIKENESS = 0.35


@dataclass(frozen=True)
class Card:
    name: str
    kind: str
    positives: int
    visual: bool
    montage: list[int]
    """The ids of its best images."""


@dataclass(frozen=True)
class Gallery:
    concepts: list[Card]
    total: int
    """How many concepts have the text in a name. If none has, `concepts` holds the nearest."""
    next: int | None
    """Where the next page starts, if there is one."""


def page(
    database: Database,
    collection: CollectionRecord,
    text: str,
    order: Order,
    start: int,
    count: int,
) -> Gallery:
    rows = gallery.page(database, collection.collection_id, text.strip(), order, start, count)
    if not rows and not start and text.strip():
        nearest = lookups.find_concepts(database, text, count, collection.name)
        names = [row.concept for row in nearest if row.similarity >= _LIKENESS]
        return Gallery(named(database, collection, names), 0, None)
    total = rows[0].total if rows else 0
    following = start + count if start + count < total else None
    return Gallery(_cards(database, collection, rows, MONTAGE), total, following)


def named(
    database: Database, collection: CollectionRecord, names: list[str], montage: int = MONTAGE
) -> list[Card]:
    rows = gallery.named(database, collection.collection_id, names)
    return _cards(database, collection, rows, montage)


def _cards(
    database: Database, collection: CollectionRecord, rows: Sequence[Record], montage: int
) -> list[Card]:
    ids = [row.concept_id for row in rows]
    montages = gallery.montages(database, collection.collection_id, ids, montage)
    return [
        Card(row.name, row.kind, row.positives, row.visual, montages[row.concept_id])
        for row in rows
    ]
