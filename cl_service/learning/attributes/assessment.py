"""How good the predictions are likely to be, judged on held-out examples."""

from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Floats
from cl_service.learning.attributes.calibration import Calibration
from cl_service.learning.attributes.examples import Examples

PRECISION = 0.95
FEWEST_EXAMPLES = 20


@dataclass(frozen=True)
class Assessment:
    accuracy: float
    baseline: float
    """The accuracy of always answering with the commonest value."""
    threshold: float | None
    """The lowest probability down to which `PRECISION` of the predictions are right, if any."""
    coverage: float
    """The share of predictions that reach it."""


def assess(
    shares: Floats, examples: Examples, calibration: Calibration, unseen: float, blanks: Floats
) -> Assessment | None:
    """From the examples' held-out probabilities (n, K), allowing for labels that are wrong.

    `unseen` is the share of items whose value is none of the K, and `blanks` are the probabilities
    of the predictions for the items without a label.
    """
    if len(examples) < FEWEST_EXAMPLES:
        return None
    best, sureness = shares.argmax(1), shares.max(1)
    own, odds = shares[np.arange(len(best)), examples.labels], calibration.odds(examples.chances)
    right = (own * (best == examples.labels) + odds * sureness) / (own + odds) * (1 - unseen)
    baseline = float(np.bincount(examples.labels).max() / len(best) * (1 - unseen))

    # Half an error is added, since a few lucky examples prove nothing.
    accuracy, order = float(right.sum() / (len(best) + 0.5)), np.argsort(-sureness)
    precise = np.flatnonzero(right[order].cumsum() >= PRECISION * (np.arange(len(best)) + 1.5))
    if not len(precise):
        return Assessment(accuracy, baseline, None, 0.0)
    stated = sureness[order] * (1 - unseen)
    threshold = 0.0 if precise[-1] == len(best) - 1 else np.floor(stated[precise[-1]] * 100) / 100
    coverage = ((blanks if len(blanks) else stated) >= threshold).mean()
    return Assessment(accuracy, baseline, float(threshold), float(coverage))
