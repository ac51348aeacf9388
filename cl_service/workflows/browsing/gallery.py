"""Concepts as cards with montages."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from cl_service.store import collections, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.pages import gallery
from cl_service.store.pages.gallery import SortOrder

__all__ = ["Card", "Gallery", "SortOrder", "named", "nearest", "page"]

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
    order: SortOrder,
    start: int,
    count: int,
) -> Gallery:
    if text.strip():
        ids = gallery.ordered(database, collection.collection_id, text, order)
    else:
        sources = collections.sources_of(database, collection.collection_id)
        stamps = tuple((source.concepts_stamp, source.labels_stamp) for source in sources)
        ids = _all_ordered(database, collection.collection_id, order, stamps)
    end = start + count
    cards = _cards(database, collection, gallery.with_ids(database, ids[start:end]), MONTAGE)
    return Gallery(cards, len(ids), end if end < len(ids) else None)


def nearest(database: Database, collection: CollectionRecord, text: str, count: int) -> Gallery:
    """The concepts of which a text may be a mistyping."""
    found = lookups.find_concepts(database, text, count, collection.name)
    names = [row.concept for row in found if row.similarity >= _LIKENESS]
    return Gallery(named(database, collection, names), 0, None)


def named(
    database: Database, collection: CollectionRecord, names: list[str], montage: int = MONTAGE
) -> list[Card]:
    rows = gallery.named(database, collection.collection_id, names)
    return _cards(database, collection, rows, montage)


@functools.lru_cache(maxsize=16)
def _all_ordered(
    database: Database, collection_id: int, order: SortOrder, stamps: Hashable
) -> list[int]:
    """Sorting thousands of concepts would cost more than the rest of a page."""
    return gallery.ordered(database, collection_id, "", order)


def _cards(
    database: Database, collection: CollectionRecord, rows: Sequence[Record], montage: int
) -> list[Card]:
    ids = [row.concept_id for row in rows]
    montages = gallery.montages(database, collection.collection_id, ids, montage)
    return [
        Card(row.name, row.kind, row.positives, row.visual, montages[row.concept_id])
        for row in rows
    ]
