"""One grid under filters that combine, with the counts of the filters that could follow."""

import calendar
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath

from cl_schema import CATEGORIES
from cl_schema.addresses import without_secrets
from cl_service.progress import Progress
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.pages import explore
from cl_service.store.pages.explore import BEST_FOR_A_TEXT, Filters, Selection
from cl_service.workflows.browsing import tiles
from cl_service.workflows.search import search

_CONCEPTS = 30
_VALUES = 60
_ATTRIBUTES = 12


@dataclass(frozen=True)
class Option:
    name: str
    images: int


@dataclass(frozen=True)
class Group:
    """The concepts of a category, or the values of an attribute."""

    name: str
    images: int
    options: list[Option]


@dataclass(frozen=True)
class Period(Option):
    since: date
    until: date


@dataclass(frozen=True)
class Counts:
    images: int
    exact: bool
    """If not, all counts are estimates from a random sample of the results."""
    categories: list[Group]
    attributes: list[Group]
    folders: list[Option]
    periods: list[Period]


@dataclass(frozen=True)
class View:
    ranking: tiles.Ranking
    counts: Counts
    sql: str


def view(
    database: Database, collection: CollectionRecord, filters: Filters, start: int, count: int
) -> View:
    selection = Selection(database, collection, filters, hits(database, collection, filters))
    leading = filters.required[0].concept_id if filters.required else None
    ranking = tiles.page(database, selection.first(start + count + 1), start, count, leading)
    counts = _Counter(database, selection.sample()).counts(collection, filters)
    return View(ranking, counts, explore.public_query(collection.name, filters))


def hits(database: Database, collection: CollectionRecord, filters: Filters) -> list[int]:
    """The images that fit the text. This stores the text's vector, which its SQL needs."""
    if not filters.text:
        return []
    found = search(database, collection, filters.text, BEST_FOR_A_TEXT, Progress())
    return [row.image_id for row in found]


class _Counter:
    def __init__(self, database: Database, sample: explore.Sample) -> None:
        self._database, self._ids, self._share = database, sample.image_ids, sample.share

    def counts(self, collection: CollectionRecord, filters: Filters) -> Counts:
        return Counts(
            self._scaled(len(self._ids)),
            self._share == 1,
            list(self._categories(collection, {concept.name for concept in filters.required})),
            self._attributes(collection, filters),
            self._folders(),
            self._periods(),
        )

    def _scaled(self, images: int) -> int:
        """An estimate keeps two digits."""
        return images if self._share == 1 else int(float(f"{images / self._share:.2g}"))

    def _options(self, counts: dict[str, int]) -> list[Option]:
        return [Option(name, self._scaled(images)) for name, images in counts.items()][:_VALUES]

    def _categories(self, collection: CollectionRecord, chosen: set[str]) -> Iterator[Group]:
        counted = _grouped(
            explore.count_concepts(self._database, collection.collection_id, self._ids, _CONCEPTS)
        )
        for category in CATEGORIES:
            counts = {name: n for name, n in counted[category].items() if name not in chosen}
            images = counts.pop("", 0)
            if counts:
                yield Group(category, self._scaled(images), self._options(counts))

    def _attributes(self, collection: CollectionRecord, filters: Filters) -> list[Group]:
        """Not those whose values hardly repeat, such as prices and identifiers, nor addresses."""
        tallies = explore.count_values(self._database, collection.name, self._ids, filters.filled)
        groups = []
        for name, counts in sorted(_grouped(tallies).items()):
            images = sum(counts.values())
            repeats = len(counts) <= max(_ATTRIBUTES, images / 4)
            is_public = all(value == without_secrets(value) for value in counts)
            if repeats and is_public and name not in filters.values:
                groups.append(Group(name, self._scaled(images), self._options(counts)))
        return groups[:_ATTRIBUTES]

    def _folders(self) -> list[Option]:
        """The folders just below the one that holds all the results."""
        counts = explore.count_folders(self._database, self._ids)
        paths = {PurePosixPath(folder or "/"): images for folder, images in counts.items()}
        common = PurePosixPath(posixpath.commonpath(list(paths) or [PurePosixPath()]))
        below: Counter[str] = Counter()
        for path, images in paths.items():
            if path != common:
                below[str(common / path.parts[len(common.parts)])] += images
        return self._options(dict(below.most_common()))

    def _periods(self) -> list[Period]:
        """Years, or the months of the only year."""
        months = explore.count_months(self._database, self._ids)
        by_month = len({month.year for month in months}) == 1
        counts: Counter[tuple[str, date, date]] = Counter()
        for first, images in months.items():
            year, last_day = first.year, calendar.monthrange(first.year, first.month)[1]
            if by_month:
                counts[f"{first:%B %Y}", first, first.replace(day=last_day)] += images
            else:
                counts[str(year), date(year, 1, 1), date(year, 12, 31)] += images
        return [Period(name, self._scaled(n), *days) for (name, *days), n in counts.items()]


def _grouped(tallies: list[explore.Tally]) -> dict[str, dict[str, int]]:
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for tally in tallies:
        groups[tally.group][tally.value] = tally.images
    return groups
