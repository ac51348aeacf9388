"""Giving concepts their categories, and correcting those."""

from collections.abc import Sequence
from typing import Protocol

from cl_schema import CATEGORIES
from cl_service.errors import UserError
from cl_service.sources.text.categories import categorise, is_unknown
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.training import categories, concepts
from cl_service.workflows import encoders
from cl_service.workflows.ingest.parsing import load_lexicon

# Tags say nothing of how they are used. The text side tells `kauai` from `kurta` by their likeness
# to these.
_NAMES = ("gucci", "toyota", "bosch", "zara", "tuscany", "bali", "yosemite", "nairobi")
_THINGS = ("poncho", "gazebo", "smoothie", "meerkat", "cardigan", "ramen", "selfie", "outerwear")


class Named(Protocol):
    @property
    def stem(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...


def find(database: Database, collection: CollectionRecord, named: Sequence[Named]) -> list[str]:
    """The category of each. It runs no model, and uses the text vectors that are stored."""
    lexicon = load_lexicon(database, collection.collection_id)
    found = [categorise(each.name, lexicon, each.stem) for each in named]
    proper = _sound_like_names(database, collection, _unknown_tags(named))
    return [
        "name" if category == "thing" and each.name in proper else category
        for each, category in zip(named, found, strict=True)
    ]


def _sound_like_names(
    database: Database, collection: CollectionRecord, tags: list[str]
) -> set[str]:
    if not tags or not collection.has_text:
        return set()
    missing = encoders.unembedded(database, collection, [*tags, *_NAMES, *_THINGS])
    tags = [tag for tag in tags if tag not in missing]
    if not tags or missing.intersection(_NAMES + _THINGS):
        return set()
    names, things = (
        encoders.embed_labels(database, collection, e).mean(0) for e in (_NAMES, _THINGS)
    )
    vectors = encoders.embed_labels(database, collection, tags)
    leanings = (vectors - (names + things) / 2) @ (names - things)
    return {tag for tag, leaning in zip(tags, leanings, strict=True) if leaning > 0}


def examples_for(named: Sequence[Named]) -> list[str]:
    """The labels whose text vectors `find` needs besides those of these."""
    return [*_NAMES, *_THINGS] if _unknown_tags(named) else []


def _unknown_tags(named: Sequence[Named]) -> list[str]:
    """The tags that are not English words, unless the collection is in another language."""
    tags = [each.name for each in named if each.kind == "tag"]
    unknown = [name for name in tags if is_unknown(name)]
    return unknown if len(unknown) <= len(tags) / 2 else []


def assign(database: Database, collection_id: int) -> None:
    """Categorise a collection's concepts, except where a person has chosen."""
    stored = categories.of_collection(database, collection_id)
    found = find(database, collections.get(database, collection_id), stored)
    changes = {
        concept.concept_id: category
        for concept, category in zip(stored, found, strict=True)
        if category != concept.category and not concept.category_chosen
    }
    categories.put(database, collection_id, changes)


def choose(
    database: Database, collection_id: int, names: Sequence[str], category: str | None
) -> None:
    """Set concepts' category for good. None leaves it to be found again."""
    if category is not None and category not in CATEGORIES:
        raise UserError(f"A category is one of {', '.join(CATEGORIES)}, and not {category!r}.")
    with collections.writing(database, collection_id):
        ids = {concepts.named(database, collection_id, name).concept_id: name for name in names}
        own = {concept.concept_id for concept in categories.of_collection(database, collection_id)}
        for concept_id in ids.keys() - own:
            raise UserError(
                f"{ids[concept_id]!r} belongs to another collection.",
                "Name that with --collection.",
            )
        categories.mark_chosen(database, ids, category is not None)
        if category is None:
            assign(database, collection_id)
        else:
            categories.put(database, collection_id, dict.fromkeys(ids, category))
        collections.restamp(database, collection_id, "concepts")
