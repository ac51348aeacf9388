"""Algorithm 1 of Zhou, Jagadeesh and Piramuthu, "ConceptLearner" (2015).

The detectors and their names are the paper's. It has no probabilities, visualness or label issues;
those come from the same held-out assessment as under the default method, and change no ranking.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array, hstack, safely_cast_index_arrays
from torch import Tensor

from cl_service.arrays import Floats, Ints
from cl_service.learning.assessment import Assessment
from cl_service.learning.concept import LearntConcept, Subconcept
from cl_service.learning.learner import Learner
from cl_service.learning.scoring import as_tensor
from cl_service.learning.svm import Machine, Solver, SvmProblem

MOST_ROUNDS = 10
TOLERANCE = 1e-3


@dataclass
class _Cache:
    """The training set of one cluster of a label's images."""

    positives: Ints
    negatives: Ints
    carriers: Ints
    """All the label's images. None of them is ever a negative."""
    rng: np.random.Generator


class PaperLearner(Learner):
    """One detector for each of M `clusters`, from `alpha` negatives a positive.

    Instances beyond the margin `eta` are easy. A name set is the label and `names` - 1 others.
    """

    def __init__(
        self, alpha: float = 10, eta: float = 1.0, clusters: int = 1, names: int = 3, seed: int = 0
    ) -> None:
        super().__init__(seed)
        self.alpha, self.eta, self.clusters, self.names = alpha, eta, clusters, names

    def _learn(
        self, assessments: list[Assessment], rngs: list[np.random.Generator]
    ) -> list[LearntConcept]:
        by_label = [self._caches(*label) for label in zip(assessments, rngs, strict=True)]
        machines = iter(self._mine([cache for caches in by_label for cache in caches]))
        return [
            self._concept(assessment, caches, [next(machines) for _ in caches])
            for assessment, caches in zip(assessments, by_label, strict=True)
        ]

    def _caches(self, assessment: Assessment, rng: np.random.Generator) -> list[_Cache]:
        carriers = assessment.pool.rows[assessment.pool.positive]
        return [
            _Cache(rows, self._draw(self._quota(rows), carriers, rng), carriers, rng)
            for rows in self._cluster(carriers)
        ]

    def _cluster(self, rows: Ints) -> list[Ints]:
        """k-means on the embedding and the label vector, both of unit length. Largest first."""
        count = min(self.clusters, len(rows))
        if count < 2:
            return [rows]
        # scikit-learn takes a second to import, which the default of one cluster need not pay.
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import normalize

        visual = csr_array(self.evidence.embeddings[rows].astype(np.float32))
        features = hstack([visual, normalize(self.labels_by_image[rows].astype(np.float32))], "csr")
        features.indices, features.indptr = safely_cast_index_arrays(features)
        assigned = KMeans(count, random_state=self.seed).fit_predict(features)
        return sorted((rows[assigned == cluster] for cluster in set(assigned)), key=len)[::-1]

    def _mine(self, caches: list[_Cache]) -> list[Machine]:
        """Train on each cache, keep its hard negatives and refill it, until none changes."""
        solver = Solver(self._features, tolerance=TOLERANCE)
        machines: dict[int, Machine] = {}
        changing = list(range(len(caches)))
        for _ in range(MOST_ROUNDS):
            solved = solver.solve([self._problem(caches[index]) for index in changing])
            machines.update(zip(changing, solved, strict=True))
            changing = [index for index in changing if self._refill(caches[index], machines[index])]
        return list(machines.values())

    def _features(self, rows: Ints) -> Tensor:
        return as_tensor(self.evidence.embeddings.take(rows, axis=0))

    def _problem(self, cache: _Cache) -> SvmProblem:
        rows = np.concatenate([cache.positives, cache.negatives])
        positive = np.arange(len(rows)) < len(cache.positives)
        costs = np.stack([positive, ~positive]).astype(np.float32)
        mean = self.background.mean
        return SvmProblem(rows, costs, mean.new_zeros(len(mean) + 1))

    def _refill(self, cache: _Cache, machine: Machine) -> bool:
        """Replace the easy negatives by others; false if the cache is as it was."""
        old = cache.negatives
        hard = old[-machine.scores[len(cache.positives) :] < self.eta]
        taken = np.concatenate([cache.carriers, old])
        fresh = self._draw(self._quota(cache.positives) - len(hard), taken, cache.rng)
        cache.negatives = np.concatenate([hard, fresh])
        return len(fresh) > 0

    def _quota(self, positives: Ints) -> int:
        return math.ceil(min(self.alpha * max(len(positives), 1), self.background.count))

    def _draw(self, count: int, taken: Ints, rng: np.random.Generator) -> Ints:
        """Up to `count` random rows that are not `taken`."""
        total = self.background.count
        rows = rng.choice(total, min(count + len(taken), total), replace=False)
        return rows[~np.isin(rows, taken)][:count]

    def _concept(
        self, assessment: Assessment, caches: list[_Cache], machines: list[Machine]
    ) -> LearntConcept:
        pool, mean = assessment.pool, self.background.mean
        directions = torch.stack([machine.weights for machine in machines])
        levels: Floats = (directions @ mean).cpu().numpy() + [machine.bias for machine in machines]
        best = (pool.project(self.background, directions) + levels[:, None]).max(0)
        centre = np.average(best, weights=pool.counts)
        spread = math.sqrt(np.average((best - centre) ** 2, weights=pool.counts)) + 1e-6
        calibration = assessment.calibrate((best - centre) / spread)
        weights, biases = calibration.fold(directions / spread, mean)
        biases += calibration.slope * (levels - centre) / spread

        easy = []
        for cache, machine in zip(caches, machines, strict=True):
            rows = cache.positives[machine.scores[: len(cache.positives)] > self.eta]
            easy.append(rows if len(rows) else cache.positives)
        contexts = self.namer.by_tf_idf(pool.column, easy, self.names - 1)
        subconcepts = [
            Subconcept(index, context, len(caches[index].positives))
            for index, context in enumerate(contexts)
        ]
        return LearntConcept(
            weights,
            biases,
            calibration.threshold,
            assessment.visualness,
            assessment.visual,
            subconcepts,
            assessment.issues,
        )
