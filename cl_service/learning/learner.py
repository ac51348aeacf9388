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


class Learner(ABC):
    """Learns labels in batches. A label's concept does not depend on the others in its batch."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, evidence: Evidence) -> Self:
        """Compute what all labels share."""
        self.evidence = evidence
        self.background = Background(evidence.embeddings, evidence.groups, self.seed)
        self.labels_by_image = evidence.labels.tocsr()
        self.namer = Namer(self.labels_by_image, evidence.names)
        return self

    def learn(self, columns: Sequence[int]) -> list[LearntConcept]:
        """The concepts of these columns of the evidence."""
        if not len(columns):
            return []
        keys = [zlib.crc32(self.evidence.names[column].encode()) for column in columns]
        rngs = [np.random.default_rng([self.seed, key]) for key in keys]
        return self._learn(assess(self.evidence, self.background, columns), rngs)

    @abstractmethod
    def _learn(
        self, assessments: list[Assessment], rngs: list[np.random.Generator]
    ) -> list[LearntConcept]: ...
