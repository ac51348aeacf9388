"""What a classifier is given: the judged images, a kernel and the images around them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.feedback.kernels import Kernel
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.vectors import unit

Scorer = Callable[[Floats], Floats]
"""From (n, D) points to (n,) scores, positive on the relevant side."""


@dataclass(frozen=True)
class TrainingSet:
    judged: Floats
    """(n, D) points, of which at least one is relevant and one is not."""
    relevant: Bools
    unjudged: Floats
    """(u, D) the neighbourhood that semi-supervised methods also learn from."""
    kernel: Kernel

    @cached_property
    def everything(self) -> Floats:
        """(n + u, D), the judged points first."""
        return np.vstack([self.judged, self.unjudged])


Classifier = Callable[[TrainingSet], Scorer]


def points(space: Space, rows: Ints) -> Floats:
    """(n, d + r) unit vectors whose inner products are the learned similarities."""
    return unit(np.hstack([space.vectors(rows), space.terms[rows].toarray()]))
