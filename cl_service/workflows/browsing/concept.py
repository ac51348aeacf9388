"""One concept: its ranking, its sub-concepts, its hardest negatives and its histogram of scores."""

from dataclasses import dataclass

import numpy as np

from cl_service.store import lookups
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.pages import details, quality, snippets
from cl_service.store.pages.details import NamedConcept, Subconcept, Tile
from cl_service.store.pages.gallery import Card
from cl_service.store.pages.quality import Quality
from cl_service.store.training.concepts import LABEL_KINDS
from cl_service.workflows.browsing import gallery, history, tiles
from cl_service.workflows.browsing.tiles import Ranking

_BINS = 36
_NEGATIVES = 8
_RELATED = 6
_SUBCONCEPT_MONTAGE = 2


@dataclass(frozen=True)
class Histogram:
    """The best scores are counted one by one, and the rest are estimated from a sample."""

    edges: list[float]
    counts: list[int]
    matches: int
    exact: bool
    """Whether `matches` is a count, not an estimate."""


@dataclass(frozen=True)
class Concept(NamedConcept):
    subconcept: str | None
    """The sub-concept that was asked for, if any."""
    from_labels: bool
    judgements: int
    """How many would be deleted with it, in all collections."""
    subconcepts: list[Subconcept]
    hardest_negatives: list[Tile]
    histogram: Histogram
    quality: Quality | None
    related: list[Card]
    ranking_sql: str
    matches_sql: str | None


@dataclass(frozen=True)
class ConceptRanking(Ranking):
    first_below: int | None
    """The id of the first image under the threshold, if it is on this page or an earlier one."""


def describe(database: Database, collection: CollectionRecord, name: str, k: int) -> Concept:
    """Everything but the ranking. `ranking_sql` is a query for its first `k` images."""
    collection_id = collection.collection_id
    found = details.concept(database, collection_id, name)
    parts = details.subconcepts(database, collection_id, found.concept_id, _SUBCONCEPT_MONTAGE)
    asked = next((part.name for part in parts if part.detector == found.detector), None)
    negatives = details.hardest_negatives(database, collection_id, found.concept_id, _NEGATIVES)
    related = lookups.related_concepts(database, found.name, _RELATED, collection.name)
    return Concept(
        **vars(found),
        subconcept=asked,
        from_labels=found.kind in LABEL_KINDS,
        judgements=history.count_judgements(database, collection, found.name),
        subconcepts=parts,
        hardest_negatives=tiles.tiles(database, negatives, found.concept_id),
        histogram=_histogram(database, collection, found),
        quality=quality.of_concepts(database, collection.name, [found.concept_id]).get(found.name),
        related=gallery.named(database, collection, [row.concept for row in related], montage=1),
        ranking_sql=snippets.ranking(asked or found.name, k, collection.name),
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


def _histogram(
    database: Database, collection: CollectionRecord, concept: NamedConcept
) -> Histogram:
    best, matches = details.best_scores(database, collection.collection_id, concept.concept_id)
    sample, share = details.sampled_scores(database, collection, concept.concept_id)
    rest = np.array(sample)
    # Stored scores were summed in another order, and may lie slightly above the sample's.
    rest = rest[rest < min(best, default=np.inf) - 1e-4]
    scores = np.concatenate([best, rest])
    weights = np.concatenate([np.ones(len(best)), np.full(len(rest), 1 / share)])

    # The threshold is an edge, so that no bar lies on both sides of it.
    threshold = concept.threshold if concept.visual or not len(scores) else scores.max()
    low, high = scores.min(initial=threshold) - 0.01, scores.max(initial=threshold) + 0.01
    width = (high - low) / _BINS
    steps = np.arange(np.floor((low - threshold) / width), np.ceil((high - threshold) / width) + 1)
    counts, edges = np.histogram(scores, threshold + width * steps, weights=weights)

    exact = not concept.visual or len(best) < details.BEST or min(best) < threshold
    unseen = 0 if exact else int((rest >= threshold).sum() / share)
    return Histogram(edges.tolist(), counts.round().astype(int).tolist(), matches + unseen, exact)
