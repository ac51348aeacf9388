"""Labels that look wrong, a label at a time."""

from dataclasses import dataclass

from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.pages import details, review
from cl_service.store.pages.details import Tile
from cl_service.store.pages.review import Issue
from cl_service.workflows.browsing.tiles import tiles

_LABELS_A_PAGE = 5
_ISSUES_A_LABEL = 6
# A page gives up looking for labels with open issues after so many.
_LABELS_TRIED = 100


@dataclass(frozen=True)
class Suggestion:
    image: Tile
    issue: Issue
    confidence: float


@dataclass(frozen=True)
class LabelIssues:
    label: str
    issues: list[Suggestion]
    next: int | None
    """Where the next page starts. Settling issues does not move it."""


@dataclass(frozen=True)
class Overview:
    labels: list[LabelIssues]
    next: int | None


def overview(
    database: Database, collection: CollectionRecord, text: str, issue: Issue | None, start: int
) -> Overview:
    """The surest issues of the next few labels that have any, and whose names contain a text."""
    labels = review.labels(database, collection.collection_id, text.strip(), start, _LABELS_TRIED)
    found = []
    for place, (concept_id, name) in enumerate(labels.items(), start + 1):
        some = _issues(database, concept_id, name, issue, 0, _ISSUES_A_LABEL)
        if some.issues:
            found.append(some)
        if len(found) == _LABELS_A_PAGE:
            return Overview(found, place)
    return Overview(found, start + len(labels) if len(labels) == _LABELS_TRIED else None)


def of_label(
    database: Database,
    collection: CollectionRecord,
    label: str,
    issue: Issue | None,
    start: int,
    count: int,
) -> LabelIssues:
    found = details.concept(database, collection.collection_id, label)
    if (
        found.concept_collection != collection.name
    ):  # Its issues are about the other collection's images.
        return LabelIssues(found.name, [], None)
    return _issues(database, found.concept_id, found.name, issue, start, count)


def _issues(
    database: Database, concept_id: int, label: str, issue: Issue | None, start: int, count: int
) -> LabelIssues:
    rows = review.open_issues(database, concept_id, issue, start, count + 1)
    by_image = {row.image_id: row for row in rows}
    suggestions = [
        Suggestion(tile, by_image[tile.image_id].issue, by_image[tile.image_id].confidence)
        for tile in (tiles(database, rows[:count]) if rows else [])
    ]
    return LabelIssues(label, suggestions, rows[count - 1].place if len(rows) > count else None)
