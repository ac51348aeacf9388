"""Concepts as cards with montages."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, replace

from cl_service.store import collections, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.pages import gallery, quality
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


@dataclass(frozen=True)
class Pair:
    label: Card
    into: Card


def page(
    database: Database,
    collection: CollectionRecord,
    text: str,
    order: SortOrder,
    start: int,
    count: int,
    category: str = "",
) -> Gallery:
    if text.strip() or category:
        ids = gallery.ordered(database, collection.collection_id, text, order, category)
    else:
        stamps = _stamps(database, collection)
        ids = _all_ordered(database, collection.collection_id, order, stamps)
    end = start + count
    cards = gallery.cards(database, collection.collection_id, ids[start:end], MONTAGE)
    known = quality.of_concepts(database, collection.name, ids[start:end])
    cards = [replace(card, quality=known.get(card.name)) for card in cards]
    return Gallery(cards, len(ids), end if end < len(ids) else None)


def categories(database: Database, collection: CollectionRecord) -> dict[str, int]:
    return gallery.categories(database, collection.collection_id)


def pairs(database: Database, collection: CollectionRecord, suggested: Rows) -> list[Pair]:
    """Cards for records with a `label` and the one to merge it `into`."""
    names = [name for row in suggested for name in (row.label, row.into)]
    cards = {card.name: card for card in named(database, collection, names)}
    return [
        Pair(cards[row.label], cards[row.into])
        for row in suggested
        if row.label in cards and row.into in cards
    ]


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


def _stamps(database: Database, collection: CollectionRecord) -> Hashable:
    sources = collections.sources_of(database, collection.collection_id)
    return tuple((s.concepts_stamp, s.labels_stamp, s.embeddings_stamp) for s in sources)


@functools.lru_cache(maxsize=16)
def _all_ordered(
    database: Database, collection_id: int, order: SortOrder, stamps: Hashable
) -> list[int]:
    """Sorting thousands of concepts would cost more than the rest of a page."""
    return gallery.ordered(database, collection_id, "", order, "")
