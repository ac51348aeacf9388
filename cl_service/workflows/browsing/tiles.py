"""Images as a grid shows them, and the pages of a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cl_schema.addresses import without_secrets
from cl_service.store.database import Database, Record
from cl_service.store.pages import details
from cl_service.store.pages.details import Tile

# A page costs as much as the whole ranking down to it, so scrolling has to end somewhere.
DEEPEST = 10_000


@dataclass(frozen=True)
class Ranking:
    images: list[Tile]
    start: int
    next: int | None
    """Where the next page starts, if there is one."""


def tiles(database: Database, hits: Sequence[Record], concept_id: int | None = None) -> list[Tile]:
    """Tiles for records with an `image_id`, and perhaps a score or similarity and a probability."""
    ids = [hit.image_id for hit in hits]
    found = {tile.image_id: tile for tile in details.tiles(database, ids, concept_id)}
    return [
        replace(
            tile,
            key=without_secrets(tile.key),
            caption=tile.caption and without_secrets(tile.caption),
            score=getattr(hit, "score", getattr(hit, "similarity", None)),
            probability=getattr(hit, "probability", None),
        )
        for hit in hits
        if (tile := found.get(hit.image_id))  # It may have been removed a moment ago.
    ]


def page(
    database: Database,
    hits: Sequence[Record],
    start: int,
    count: int,
    concept_id: int | None = None,
) -> Ranking:
    """A page of a ranking, given its records from the top to one past the end of the page."""
    end = start + count
    following = end if len(hits) > end and end < DEEPEST else None
    return Ranking(tiles(database, hits[start:end], concept_id), start, following)
