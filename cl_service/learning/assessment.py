"""What held-out scores say of a label: whether it can be seen, and where it is wrong."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import comb, ndtri

from cl_service.arrays import Floats, Ints
from cl_service.learning.background import Background
from cl_service.learning.calibration import Calibration, calibrate, uninformed
from cl_service.learning.concept import LabelIssues
from cl_service.learning.evidence import Evidence
from cl_service.learning.histogram import bin_of, histogram
from cl_service.learning.mining import Pool, mine
from cl_service.learning.noise import infer_presence

# A visual label's images stand out by more than so many standard errors (about one random label in
# two hundred does), and by more than so many standard deviations however many they are.
LEAST_SIGNIFICANCE = 2.3
LEAST_SEPARATION = 0.3
FEWEST_ORDERINGS = 200
# Of max(z, 0), for a standard normal z.
UPPER_HALF_MEAN = 1 / math.sqrt(2 * math.pi)
UPPER_HALF_SPREAD = math.sqrt(0.5 - UPPER_HALF_MEAN**2)
LEAST_CONFIDENCE = 0.02
# The labels of a collection share this many issues by their sizes, though each may have a few.
ISSUES_PER_COLLECTION = 500_000
FEWEST_ISSUES = 50


@dataclass(frozen=True)
class Assessment:
    pool: Pool
    scores: Floats
    """(n,) held-out responses to the first detector, standardised."""
    presence: Floats
    """(n,) the probability that the image shows the concept, given its score and its label."""
    visualness: float
    issues: LabelIssues

    @property
    def visual(self) -> bool:
        return self.visualness > 0

    def calibrate(self, scores: Floats) -> Calibration:
        """The calibration of a detector that gives the pool these standardised scores (n,)."""
        if self.visual:
            return calibrate(scores, self.presence, self.pool.counts)
        return uninformed(self.presence, self.pool.counts)


def assess(evidence: Evidence, background: Background, columns: Sequence[int]) -> list[Assessment]:
    """Judge these labels by detectors that saw neither the image scored nor its group."""
    pools = mine(evidence, background, columns)
    held_out = [pool.project(background, pool.start[None])[0] - pool.start_leak for pool in pools]
    presences = infer_presence(pools, held_out, evidence.from_captions)
    issues_per_tag = ISSUES_PER_COLLECTION / max(evidence.labels.nnz, 1)
    assessments = []
    for pool, scores, presence in zip(pools, held_out, presences, strict=True):
        visualness = _visualness(pool, scores, background.groups)
        if not visualness:
            presence = pool.positive.astype(np.float32)
        most = max(FEWEST_ISSUES, int(issues_per_tag * pool.tagged.sum()))
        issues = _issues(pool, presence, most)
        assessments.append(Assessment(pool, scores, presence, visualness, issues))
    return assessments


def _visualness(pool: Pool, scores: Floats, groups: Ints) -> float:
    """How far the positives outrank the other images beyond what chance allows, from 0 to 1.

    Ranks are turned into normal scores, so that one lucky image cannot carry a rare label. The
    lower half all count alike: how low a wrong tag ranks says nothing about the right ones.
    """
    bins, positive = bin_of(scores), pool.positive
    positives = histogram(bins[positive], pool.counts[positive])
    others = histogram(bins[~positive], pool.counts[~positive])
    independent = len(np.unique(groups[pool.rows[positive]]))
    if independent < 2 or not others.any():
        return 0.0
    below = (others.cumsum() - others / 2 + 0.5) / (others.sum() + 1)
    heights = (np.maximum(ndtri(below), 0) - UPPER_HALF_MEAN) / UPPER_HALF_SPREAD
    separation = positives @ heights / positives.sum()
    # Twice the usual variance: every pair of positives supports itself from both ends.
    error = math.sqrt(2 / independent + 2 / others.sum())
    margin = separation - max(LEAST_SIGNIFICANCE * error, LEAST_SEPARATION)
    # Among a dozen images no margin can be that wide, yet a flawless ranking is still no accident.
    flawless = scores[positive].min() > scores[~positive].max()
    if flawless and comb(independent + others.sum(), independent) >= FEWEST_ORDERINGS:
        margin = max(margin, LEAST_SEPARATION)
    return math.tanh(max(margin, 0) / 2)


def _issues(pool: Pool, presence: Floats, most: int) -> LabelIssues:
    confidence = np.where(pool.tagged, 1 - presence, presence)
    kept = np.flatnonzero(confidence >= LEAST_CONFIDENCE)
    kept = kept[np.argsort(-confidence[kept])[:most]]
    return LabelIssues(pool.rows[kept], ~pool.tagged[kept], confidence[kept])
