"""Images as a grid shows them, and the pages of a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass

from cl_service.store.database import Database, Record
from cl_service.store.pages import details

# A page costs as much as the whole ranking down to it, so scrolling has to end somewhere.
DEEPEST = 10_000


@dataclass(frozen=True)
class Tile:
    image_id: int
    key: str
    caption: str | None
    width: int | None
    height: int | None
    score: float | None
    """A concept's log-odds, or a search's cosine."""
    probability: float | None
    verdict: bool | None
    """What a person said of this image and the concept."""


@dataclass(frozen=True)
class Ranking:
    images: list[Tile]
    start: int
    next: int | None
    """Where the next page starts, if there is one."""


def tiles(database: Database, hits: Sequence[Record], concept_id: int | None = None) -> list[Tile]:
    """Tiles for records with an `image_id`, and perhaps a score or similarity and a probability."""
    found = details.tiles(database, [hit.image_id for hit in hits], concept_id)
    return [
        Tile(
            **image._asdict(),
            score=getattr(hit, "score", getattr(hit, "similarity", None)),
            probability=getattr(hit, "probability", None),
        )
        for hit in hits
        if (image := found.get(hit.image_id))  # It may have been removed a moment ago.
    ]


def page(
    database: Database,
    hits: Sequence[Record],
    start: int,
    count: int,
    concept_id: int | None = None,
) -> Ranking:
    """A stretch of a ranking, given its records from the first to one past the stretch."""
    end = start + count
    following = end if len(hits) > end and end < DEEPEST else None
    return Ranking(tiles(database, hits[start:end], concept_id), start, following)
