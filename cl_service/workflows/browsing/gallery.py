"""Concepts as cards with montages."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass

from cl_service.store import collections, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.pages import gallery
from cl_service.store.pages.gallery import Card, SortOrder

MONTAGE = 5
# The least similarity, from 0 to 1, at which a text counts as a misspelling of a name.
_MIN_SIMILARITY = 0.35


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
    cards = gallery.cards(database, collection.collection_id, ids[start:end], MONTAGE)
    return Gallery(cards, len(ids), end if end < len(ids) else None)


def nearest(database: Database, collection: CollectionRecord, text: str, count: int) -> Gallery:
    """The concepts whose names the text may be a misspelling of."""
    found = lookups.find_concepts(database, text, count, collection.name)
    names = [row.concept for row in found if row.similarity >= _MIN_SIMILARITY]
    return Gallery(named(database, collection, names), 0, None)


def named(
    database: Database, collection: CollectionRecord, names: list[str], montage: int = MONTAGE
) -> list[Card]:
    ids = gallery.named(database, collection.collection_id, names)
    return gallery.cards(database, collection.collection_id, ids, montage)


@functools.lru_cache(maxsize=16)
def _all_ordered(
    database: Database, collection_id: int, order: SortOrder, stamps: Hashable
) -> list[int]:
    """Sorting thousands of concepts would cost more than the rest of a page."""
    return gallery.ordered(database, collection_id, "", order)
