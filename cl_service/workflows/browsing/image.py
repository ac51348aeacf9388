"""One image: its record, its labels, its concepts and its boxes."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from cl_schema.addresses import without_secrets
from cl_service.errors import NotFoundError
from cl_service.store import collections, lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.ingest import images
from cl_service.store.pages import details, snippets
from cl_service.store.pages.details import Box, Label, Recognition, Tile
from cl_service.workflows.browsing.tiles import tiles
from cl_service.workflows.detection import MIN_SCORE

_GUESSES = 5
_ITEM_IMAGES = 24
_BOXES = 8


@dataclass(frozen=True)
class Image:
    image_id: int
    collection: str
    key: str
    path: str | None
    caption: str | None
    attributes: dict[str, Any]
    width: int | None
    height: int | None
    taken_at: datetime | None
    status: str
    error: str | None
    missing: bool
    labels: list[Label]
    concepts: list[Recognition]
    """Those that it matches, and those that a person ruled out."""
    guesses: list[Recognition]
    """The likeliest concepts of an image that matches none."""
    boxes: list[Box]
    same_key: list[Tile]
    """The item's other images."""
    sql: str


def describe(database: Database, image_id: int) -> Image:
    found = images.get(database, image_id)
    if found is None:
        raise NotFoundError(f"There is no image {image_id}.")
    concepts = details.concepts_of(database, image_id)
    guesses = Rows()
    ruled_out = {seen.concept for seen in concepts if seen.verdict is False}
    if len(ruled_out) == len(concepts) and found.status == "ready":
        guesses = lookups.top_concepts(database, image_id, _GUESSES, found.collection)
    item = with_key(database, collections.named(database, found.collection), found.key)
    return Image(
        **{n: _public(value) for n, value in found._asdict().items() if n in Image.__annotations__},
        labels=[
            replace(one, label=_public(one.label)) for one in details.labels_of(database, image_id)
        ],
        concepts=concepts,
        guesses=[
            Recognition(row.concept, row.probability)
            for row in guesses
            if row.concept not in ruled_out
        ],
        boxes=details.boxes_of(database, image_id, MIN_SCORE, _BOXES),
        same_key=[tile for tile in item if tile.image_id != image_id],
        sql=snippets.concepts_of(image_id),
    )


def with_key(
    database: Database, collection: CollectionRecord, key: str, *, any_case: bool = False
) -> list[Tile]:
    ids = images.with_key(database, collection.collection_id, key)
    if any_case and not ids:
        ids = details.with_key_in_any_case(database, collection.collection_id, key)
    return tiles(database, Rows(["image_id"], zip(ids[:_ITEM_IMAGES]))) if ids else []


def require_in(database: Database, collection: CollectionRecord, image_id: int) -> Tile:
    """The tile of one of the collection's images."""
    images.require_in(database, collection.collection_id, [image_id])
    return tiles(database, Rows(["image_id"], [[image_id]]))[0]


def _public(value: Any) -> Any:
    """The value without the passwords and signatures of any addresses in it."""
    if isinstance(value, dict):
        return {name: _public(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_public(member) for member in value]
    return without_secrets(value) if isinstance(value, str) else value
