"""The default method: detectors learnt with both sides' labels treated as noisy."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from cl_service.learning.concept import LabelIssues, LearntConcept
from cl_service.learning.evidence import Evidence
from cl_service.learning.scoring import as_tensor


class RobustLearner:
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, evidence: Evidence) -> Self:
        """Compute what all labels share."""
        self.evidence = evidence
        sample = as_tensor(evidence.embeddings[:: 1 + len(evidence.embeddings) // 20_000])
        self.mean = sample.mean(0)
        self.covariance = sample.T.cov(correction=0)
        ridge = 2 * self.covariance.diagonal().mean() + 1e-9
        self.precision = (self.covariance + ridge * torch.eye(len(self.mean))).inverse()
        return self

    def learn(self, columns: Sequence[int]) -> list[LearntConcept]:
        """The concepts of these labels."""
        return [self._learn(column) for column in columns]

    def _learn(self, column: int) -> LearntConcept:
        rows = self.evidence.labels[:, [column]].indices
        centre = as_tensor(self.evidence.embeddings[rows]).sum(0) / max(len(rows), 1)
        direction = self.precision @ (centre - self.mean)
        direction /= (direction @ self.covariance @ direction).sqrt() + 1e-9
        gap = float(direction @ (centre - self.mean))
        weights = (3 * direction).half().cpu().numpy()[None]
        bias = -3 * float(direction @ self.mean) - 3 * max(0.7 * gap, 1)
        scores = self.evidence.embeddings[rows] @ weights[0].astype(np.float32) + bias
        doubtful = scores < 0
        confidence = 1 / (1 + np.exp(scores[doubtful]))
        issues = LabelIssues(rows[doubtful], np.zeros(doubtful.sum(), bool), confidence)
        biases = np.array([bias], np.float32)
        return LearntConcept(weights, biases, 0.0, min(gap / 4, 1.0), gap > 0.5, [], issues)
