"""What could become a discovered concept: a word, an earlier discovery, or a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning import discovery
from cl_service.sources.text.labels import stem
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.training.discoveries import Discovery
from cl_service.store.vectors.matrix import Matrix
from cl_service.workflows import encoders
from cl_service.workflows.discovery.words import built_in

SAMPLE_PICTURES = 16_384


class Sample:
    """The distinct pictures that discovery looks at: all, or a random part and the judged ones."""

    def __init__(self, stored: Matrix, judged_ids: list[int]) -> None:
        self._stored = stored
        firsts = np.unique(stored.fingerprints, return_index=True)[1]
        # A hash of the id draws the same images after the collection grows or its encoder changes.
        lots = stored.image_ids[firsts] * 2654435761 % 2**32
        drawn = firsts[np.argsort(lots)[:SAMPLE_PICTURES]]
        rows = np.concatenate([drawn, self._embedded(judged_ids)])
        self._fingerprints, places = np.unique(stored.fingerprints[rows], return_index=True)
        self.image_ids: Ints = stored.image_ids[rows[places]]
        self.vectors: Floats = stored.vectors[rows[places]]

    def shows(self, image_ids: list[int]) -> Bools:
        """(N,) whether each picture is that of one of these images."""
        return np.isin(self._fingerprints, self._stored.fingerprints[self._embedded(image_ids)])

    def _embedded(self, image_ids: list[int]) -> Ints:
        rows = self._stored.rows_of(image_ids)
        return rows[rows >= 0]


@dataclass(frozen=True)
class Candidate:
    name: str | None
    """None for a new cluster, which is numbered only if it is kept."""
    likely: Bools
    """(N,) the sample's pictures that it is learnt from."""
    sure: Bools
    """(N,) those among them that are evidence that it is there at all."""
    word: int | None = None
    """Its place in the built-in list, if the encoder has read it."""
    text: Floats | None = None
    fit: float = -np.inf
    """The word's mean logit on its likely pictures. Of two names for one thing, the higher wins."""

    @cached_property
    def stem(self) -> str | None:
        return None if self.name is None else stem(self.name)


class Reading:
    """How well each built-in word fits each picture of a sample."""

    def __init__(self, database: Database, collection: CollectionRecord, sample: Sample) -> None:
        self._words = built_in()
        self._texts = encoders.embed_texts(database, collection, self._words.prompts)
        self._scale = encoders.logit_scale(collection)
        self._logits = self._scale.logits(sample.vectors.astype(np.float32) @ self._texts.T)

    def candidates(self) -> Iterator[Candidate]:
        words, logits = self._words, self._logits
        likely, sure = discovery.guess_labels(logits, self._scale, words.categories, words.covers)
        for n in np.flatnonzero(likely.any(0)).tolist():
            fit = float(logits[likely[:, n], n].mean())
            yield Candidate(words.names[n], likely[:, n], sure[:, n], n, self._texts[n], fit)

    def spare_lead(self, word: int, matches: Bools) -> float:
        words = self._words
        return discovery.spare_lead(self._logits[matches], word, words.categories, words.covers)


def from_examples(earlier: Iterable[Discovery], sample: Sample) -> Iterator[Candidate]:
    for found in earlier:
        members = sample.shows(found.examples)
        yield Candidate(found.stem, members, members)


def from_clusters(sample: Sample, earlier_groups: Iterable[Discovery]) -> Iterator[Candidate]:
    """The clusters, less those that lie mostly in earlier groups."""
    grouped = sample.shows([image_id for group in earlier_groups for image_id in group.examples])
    for members in discovery.cluster(sample.vectors).T:
        if 2 * grouped[members].sum() < members.sum():
            yield Candidate(None, members, members)
