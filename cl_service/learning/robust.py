"""The default method: detectors learnt with both sides' labels treated as noisy.

A first detector (`mining`) gives held-out scores, a noise model (`noise`) turns them and the labels
into probabilities of presence, and a max-margin detector is fitted to those (`refinement`).
"""

import numpy as np
from torch import Tensor

from cl_service.arrays import Floats
from cl_service.learning.assessment import Assessment
from cl_service.learning.concept import LearntConcept, Subconcept
from cl_service.learning.learner import Learner
from cl_service.learning.refinement import refine
from cl_service.learning.subconcepts import find_looks

CONTEXT_LABELS = 3


class RobustLearner(Learner):
    """Detector 0 is the whole concept. Any others are its looks."""

    def _learn(
        self, assessments: list[Assessment], rngs: list[np.random.Generator]
    ) -> list[LearntConcept]:
        refined = refine(self.background, assessments, rngs)
        return [
            self._concept(assessment, direction, scores, rng)
            for assessment, (direction, scores), rng in zip(assessments, refined, rngs, strict=True)
        ]

    def _concept(
        self, assessment: Assessment, direction: Tensor, scores: Floats, rng: np.random.Generator
    ) -> LearntConcept:
        calibration = assessment.calibrate(scores)
        weights, biases = calibration.fold(direction[None], self.background.mean)
        subconcepts = []
        if looks := find_looks(self.background, assessment, rng):
            rows = [look.rows for look in looks]
            contexts = self.namer.by_contrast(assessment.pool.column, rows, CONTEXT_LABELS)
            subconcepts = [
                Subconcept(index + 1, context, len(rows[index]))
                for index, context in enumerate(contexts)
            ]
        return LearntConcept(
            np.concatenate([weights, *(look.weights for look in looks)]),
            np.concatenate([biases, *(look.biases for look in looks)]),
            calibration.threshold,
            assessment.visualness,
            assessment.visual,
            subconcepts,
            assessment.issues,
        )
