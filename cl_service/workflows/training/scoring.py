"""Keeping the stored matches in step with the embeddings and the detectors."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING
from uuid import UUID

import numpy as np
import pyarrow as pa

from cl_service.arrays import Floats, Ints
from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.analysis import quality
from cl_service.store.database import Database
from cl_service.store.training import concepts, matches
from cl_service.store.training.concepts import Detectors, Draft
from cl_service.store.vectors import embeddings, matrix
from cl_service.workflows.training import categorising, judging

if TYPE_CHECKING:
    from cl_service.learning.scoring import Matches

# So many of a concept's best images are stored even if they do not match, so that the top of a
# rare concept's ranking is read from the index too.
_KEEP_BEST = 128
_CONCEPTS_AT_ONCE = 256
_RELATING_SAMPLE = 8192


def store_embeddings(
    database: Database,
    collection_id: int,
    image_ids: Ints,
    keys: pa.Array,
    vectors: Floats,
    appearances: Floats | None = None,
) -> None:
    """Store float16 unit vectors for ascending ids, and score them with the concepts there are."""
    with collections.writing(database, collection_id):
        new = embeddings.put(database, collection_id, image_ids, keys, vectors)
        if appearances is not None:
            embeddings.set_appearances(database, image_ids, appearances)
        if not len(new):
            return
        floors = matches.floors(database, collection_id)
        for source in collections.sources_of(database, collection_id) if floors else ():
            known = _detectors(database, source.collection_id, source.concepts_stamp)
            bars = [floors[concept.concept_id] for concept in known]
            found = _score(vectors[new], known, bars, whole=False)
            _add(database, collection_id, image_ids[new], known, found)
        judging.follow_pictures(database, collection_id, image_ids[new].tolist())
        if floors:
            matches.obey_judgements(database, image_ids=image_ids[new].tolist())


def publish(database: Database, collection_id: int, drafts: Sequence[Draft]) -> list[int]:
    """Make concepts of these drafts, with their matches, all at once. Returns their ids."""
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        concepts.add_drafts(database, collection_id, "direct", drafts)
        return publish_batch(database, collection_id, "direct")


def publish_batch(
    database: Database, collection_id: int, batch: str, advance: Advance = lambda amount: None
) -> list[int]:
    """The same for stored drafts. The caller holds the lock on the collection and its targets."""
    concept_ids = concepts.adopt_drafts(database, collection_id, batch)
    moved = []
    if concept_ids:
        everyone = concepts.detectors(database, collection_id)
        adopted = set(concept_ids)
        changed = [concept for concept in everyone if concept.concept_id in adopted]
        moved = rescore(database, collection_id, changed, advance)
        for target_id in collections.targets_of(database, collection_id):
            if target_id != collection_id:
                rescore(database, target_id, changed, lambda amount: None)
        _relate(database, collection_id, everyone)
        categorising.assign(database, collection_id)
    quality.record_changes(database, collection_id, moved)
    return concept_ids


def rescore(
    database: Database, collection_id: int, changed: Sequence[Detectors], advance: Advance
) -> list[quality.Movement]:
    """Replace these concepts' matches over a whole collection, and say how they moved."""
    stored = matrix.load(database, collection_id)
    moved = []
    for start in range(0, len(changed), _CONCEPTS_AT_ONCE):
        some = changed[start : start + _CONCEPTS_AT_ONCE]
        ids = [concept.concept_id for concept in some]
        before = quality.matched_images(database, collection_id, ids)
        found = _score(stored.vectors, some, [concept.threshold for concept in some], whole=True)
        floors = dict(zip(ids, found.floors.tolist(), strict=True))
        matches.start_afresh(database, collection_id, floors)
        _add(database, collection_id, stored.image_ids, some, found)
        matches.obey_judgements(database, concept_ids=ids)
        quality.estimate(database, collection_id, ids, found.expected)
        after = quality.matched_images(database, collection_id, ids)
        for concept_id, old, new in zip(ids, before, after, strict=True):
            kept = len(np.intersect1d(old, new, assume_unique=True))
            moved.append(quality.Movement(concept_id, len(new), len(new) - kept, len(old) - kept))
        advance(len(some))
    return moved


def _score(
    vectors: Floats, scorers: Sequence[Detectors], floors: Sequence[float], *, whole: bool
) -> "Matches":
    """The pairs that reach the floors. Over a `whole` collection, those may be lowered."""
    from cl_service.learning.scoring import score_matches

    return score_matches(
        vectors,
        [concept.weights for concept in scorers],
        [concept.biases for concept in scorers],
        np.array(floors),
        _KEEP_BEST if whole else 0,
        with_expected=whole,
    )


def _add(
    database: Database,
    collection_id: int,
    image_ids: Ints,
    scorers: Sequence[Detectors],
    found: "Matches",
) -> None:
    ids = np.array([concept.concept_id for concept in scorers])
    thresholds = np.array([concept.threshold for concept in scorers], np.float32)
    present = found.scores >= thresholds[found.concepts]
    matches.add(
        database, collection_id, image_ids[found.rows], ids[found.concepts], found.scores, present
    )


@functools.lru_cache(maxsize=4)
def _detectors(database: Database, collection_id: int, stamp: UUID) -> list[Detectors]:
    """Extraction scores a few images at a time, and should not load every detector for each."""
    return concepts.detectors(database, collection_id)


def _relate(database: Database, collection_id: int, everyone: Sequence[Detectors]) -> None:
    from cl_service.learning.grouping import relate

    vectors = matrix.load(database, collection_id).vectors
    found = relate(
        vectors[:: 1 + len(vectors) // _RELATING_SAMPLE],
        [concept.weights for concept in everyone],
        [concept.biases for concept in everyone],
        [concept.name for concept in everyone],
        # A concept that is not visual should not lead a group.
        [concept.positives * np.isfinite(concept.threshold) for concept in everyone],
    )
    ids = np.array([concept.concept_id for concept in everyone])
    columns = (ids, ids[found.leaders], ids[found.neighbours], found.similarities)
    concepts.set_relations(database, list(zip(*(c.tolist() for c in columns), strict=True)))
