"""The affine map that turns a detector's score into log-odds, and the score that makes a match."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from torch import Tensor

from cl_service.arrays import Floats
from cl_service.learning.histogram import CENTRES, WIDTH, bin_of, histogram

SCORES = np.sinh(CENTRES)
POWERS = SCORES ** np.arange(3)[:, None]
SLOPE_RIDGE = 0.1
OFFSET_RIDGE = 0.001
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
    base_rate = (present.sum() + 0.5) / (images.sum() + 0.5)
    slope, offset = _logistic_regression(images, present, 1.0, np.log(base_rate) - 1)
    # No line fits the whole range. It matters most where the concept is likely, so refit there.
    focus = np.sqrt(expit(slope * SCORES + offset))
    slope, offset = _logistic_regression(images * focus, present * focus, slope, offset)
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


def _logistic_regression(
    images: Floats, present: Floats, slope: float, offset: float
) -> tuple[float, float]:
    """Newton's method from this line. Written out, since it runs thousands of times."""
    seen, seen_by_score = (POWERS[:2] @ present).tolist()
    for _ in range(100):
        chances = expit(slope * SCORES + offset)
        expected = images * chances
        total, by_score = (POWERS[:2] @ expected).tolist()
        flat, cross, steep = (POWERS @ (expected * (1 - chances))).tolist()
        flat, steep = flat + OFFSET_RIDGE, steep + SLOPE_RIDGE
        raise_by = seen - total - OFFSET_RIDGE * offset
        tilt_by = seen_by_score - by_score - SLOPE_RIDGE * slope
        determinant = flat * steep - cross**2
        slope_step = (flat * tilt_by - cross * raise_by) / determinant
        offset_step = (steep * raise_by - cross * tilt_by) / determinant
        damping = max(1, abs(slope_step) * 2, abs(offset_step) / 2)
        slope, offset = slope + slope_step / damping, offset + offset_step / damping
        if abs(slope_step) + abs(offset_step) < 0.01:
            break
    return float(slope), float(offset)
