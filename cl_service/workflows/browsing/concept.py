"""One concept: its ranking, its looks, its hardest negatives and how its scores are spread."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from cl_service.store import lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.pages import details, snippets
from cl_service.store.training.concepts import LABEL_KINDS
from cl_service.workflows.browsing import gallery, tiles
from cl_service.workflows.browsing.gallery import Card
from cl_service.workflows.browsing.tiles import Ranking, Tile

_BINS = 36
_NEGATIVES = 8
_RELATED = 6
_LOOK_MONTAGE = 2


@dataclass(frozen=True)
class Subconcept:
    name: str
    context: list[str]
    positives: int
    montage: list[int]


@dataclass(frozen=True)
class Histogram:
    """The best scores are counted one by one, and the rest are estimated from a sample."""

    edges: list[float]
    counts: list[int]
    matches: int
    exact: bool
    """Whether `matches` is a count, not an estimate."""


@dataclass(frozen=True)
class Concept:
    name: str
    subconcept: str | None
    """The look that was asked for, if the name given was a sub-concept's."""
    kind: str
    from_labels: bool
    concept_collection: str
    positives: int
    visualness: float | None
    visual: bool
    threshold: float
    trained_at: datetime
    subconcepts: list[Subconcept]
    hardest_negatives: list[Tile]
    histogram: Histogram
    related: list[Card]
    ranking_sql: str
    matches_sql: str | None


@dataclass(frozen=True)
class ConceptRanking(Ranking):
    first_below: int | None
    """The id of the first image under the threshold, if it is on this page or an earlier one."""


def describe(database: Database, collection: CollectionRecord, name: str, k: int) -> Concept:
    """All but the ranking, whose first `k` images `ranking_sql` gives."""
    collection_id = collection.collection_id
    found = details.concept(database, collection_id, name)
    looks = details.subconcepts(database, collection_id, found.concept_id, _LOOK_MONTAGE)
    look = next((look.name for look in looks if look.detector == found.detector), None)
    negatives = details.hardest_negatives(database, collection_id, found.concept_id, _NEGATIVES)
    related = lookups.related_concepts(database, found.name, _RELATED, collection.name)
    return Concept(
        name=found.name,
        subconcept=look,
        kind=found.kind,
        from_labels=found.kind in LABEL_KINDS,
        concept_collection=found.source,
        positives=found.positives,
        visualness=found.visualness,
        visual=found.visual,
        threshold=found.threshold,
        trained_at=found.trained_at,
        subconcepts=[Subconcept(s.name, s.context, s.positives, s.images) for s in looks],
        hardest_negatives=tiles.tiles(database, negatives, found.concept_id),
        histogram=_histogram(database, collection, found),
        related=gallery.named(database, collection, [row.concept for row in related], montage=1),
        ranking_sql=snippets.ranking(look or found.name, k, collection.name),
        matches_sql=snippets.matches(found.name, collection.name) if found.visual else None,
    )


def ranking(
    database: Database, collection: CollectionRecord, name: str, start: int, count: int
) -> ConceptRanking:
    found = details.concept(database, collection.collection_id, name)
    hits = lookups.top_images(database, name, start + count + 1, collection.name)
    page = tiles.page(database, hits, start, count, found.concept_id)
    below = (hit.image_id for hit in hits if found.visual and hit.score < found.threshold)
    return ConceptRanking(page.images, page.start, page.next, next(below, None))


def _histogram(database: Database, collection: CollectionRecord, concept: Record) -> Histogram:
    best = details.best_scores(database, collection.collection_id, concept.concept_id)
    sample, share = details.sampled_scores(database, collection, concept.concept_id)
    rest = np.array(sample)
    # Stored scores were summed in another order, and may lie a hair above the sample's.
    rest = rest[rest < min(best.scores, default=np.inf) - 1e-4]
    scores = np.concatenate([best.scores, rest])
    weights = np.concatenate([np.ones(len(best.scores)), np.full(len(rest), 1 / share)])

    # The threshold is an edge, so that no bar lies on both sides of it.
    threshold = concept.threshold if concept.visual or not len(scores) else scores.max()
    low, high = scores.min(initial=threshold) - 0.01, scores.max(initial=threshold) + 0.01
    width = (high - low) / _BINS
    steps = np.arange(np.floor((low - threshold) / width), np.ceil((high - threshold) / width) + 1)
    counts, edges = np.histogram(scores, threshold + width * steps, weights=weights)

    exact = not concept.visual or len(best.scores) < details.BEST or min(best.scores) < threshold
    unseen = 0 if exact else int((rest >= threshold).sum() / share)
    return Histogram(
        edges.tolist(), counts.round().astype(int).tolist(), best.present + unseen, exact
    )
