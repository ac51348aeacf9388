"""The affine map that turns a detector's score into log-odds, and the score that makes a match."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from torch import Tensor

from cl_service.arrays import Floats
from cl_service.learning.histogram import CENTRES, WIDTH, bin_of, histogram

SCORES = np.sinh(CENTRES)
FEATURES = np.stack([SCORES, np.ones_like(SCORES)])
RIDGE = np.diag([0.1, 0.001])
FLATTEST = 0.01
LARGEST_WEIGHT = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Calibration:
    slope: float
    offset: float
    threshold: float
    """In log-odds: where the expected F1 of the matches is highest."""

    def fold(self, directions: Tensor, mean: Tensor) -> tuple[Floats, Floats]:
        """Weights (M, d) and biases (M,) for directions that respond to embeddings less `mean`."""
        weights = (self.slope * directions).clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT).half()
        return weights.cpu().numpy(), (self.offset - weights.float() @ mean).cpu().numpy()


def calibrate(scores: Floats, presence: Floats, counts: Floats) -> Calibration:
    """Fit standardised `scores` (n,) to probabilities of `presence`; `counts` weigh the images."""
    bins = bin_of(scores)
    images, present = histogram(bins, counts), histogram(bins, counts * presence)
    slope, offset = _logistic_regression(images, present)
    # No line fits the whole range. It matters most where the concept is likely, so refit there.
    focus = np.sqrt(expit(slope * SCORES + offset))
    slope, offset = _logistic_regression(images * focus, present * focus)
    if slope < FLATTEST:
        return uninformed(presence, counts)
    found, matched = present[::-1].cumsum()[::-1], images[::-1].cumsum()[::-1]
    f1 = 2 * found / (matched + present.sum())
    # Empty bins tie. The middle of such a gap leaves a margin on both sides.
    lowest_match = np.sinh(CENTRES[f1 >= f1.max() - 1e-9].mean() - WIDTH / 2)
    return Calibration(slope, offset, float(slope * lowest_match + offset))


def uninformed(presence: Floats, counts: Floats) -> Calibration:
    """Every image gets about the base rate, in the detector's order."""
    present = float(counts @ presence)
    log_odds = np.log((present + 0.5) / (max(counts.sum() - present, 0) + 0.5))
    return Calibration(FLATTEST, float(log_odds), float(max(log_odds, 0) + 1))


def _logistic_regression(images: Floats, present: Floats) -> tuple[float, float]:
    line = np.array([1.0, np.log((present.sum() + 0.5) / (images.sum() + 0.5))])
    for _ in range(50):
        expected = expit(line @ FEATURES)
        gradient = FEATURES @ (present - images * expected) - RIDGE @ line
        curvature = (FEATURES * (images * expected * (1 - expected))) @ FEATURES.T + RIDGE
        step = np.linalg.solve(curvature, gradient)
        length = np.abs(step).max()
        line += step / max(1, length)
        if length < 1e-4:
            break
    return float(line[0]), float(line[1])
