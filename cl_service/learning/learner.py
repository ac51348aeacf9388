"""What the two methods have in common."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from cl_service.learning.assessment import Assessment, assess
from cl_service.learning.background import Background
from cl_service.learning.concept import LearntConcept
from cl_service.learning.evidence import Evidence
from cl_service.learning.naming import Namer

# Memory grows with the tags in a batch, so a batch of very common labels is taken in parts.
TAGS_AT_ONCE = 1_000_000


class Learner(ABC):
    """Learns labels in batches. A label's concept does not depend on the others in its batch."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, evidence: Evidence) -> Self:
        """Compute what all labels share."""
        self.evidence = evidence
        self.background = Background(evidence.embeddings, evidence.groups, self.seed)
        self.labels_by_image = evidence.labels.tocsr()
        self.namer = Namer(self.labels_by_image, evidence.names, evidence.proper_names)
        return self

    def learn(self, columns: Sequence[int]) -> list[LearntConcept]:
        """The concepts of these columns of the evidence."""
        listed = np.asarray(columns, int)
        sizes = np.diff(self.evidence.labels.indptr)[listed]
        rounds = (sizes.cumsum() - sizes) // TAGS_AT_ONCE
        concepts = []
        for number in np.unique(rounds):
            some = listed[rounds == number].tolist()
            keys = [zlib.crc32(self.evidence.names[column].encode()) for column in some]
            rngs = [np.random.default_rng([self.seed, key]) for key in keys]
            concepts += self._learn(assess(self.evidence, self.background, some), rngs)
        return concepts

    @abstractmethod
    def _learn(
        self, assessments: list[Assessment], rngs: list[np.random.Generator]
    ) -> list[LearntConcept]: ...
