"""From held-out logits and partly wrong labels to the chance that a value is the true one.

A label is taken to be the true value or else, at a rate that is learnt, a draw from all labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from cl_service.arrays import Floats
from cl_service.learning.attributes.examples import Examples
from cl_service.learning.attributes.softmax import probabilities

MOST_EXAMPLES = 10_000
FACTOR_RIDGE = 8.0
# The belief that few labels are wrong, as so many labels. Where the evidence says little, wrong
# labels and a hard attribute look alike, and blaming the labels would make predictions look sure.
RIGHT_LABELS, WRONG_LABELS = 15.0, 0.3
WRONG_RANGE = (0.001, 0.5)
# A few wrong labels leave the learnt rate at its lowest, where not even they would be doubted.
LEAST_SUSPECTED = 0.03


@dataclass(frozen=True)
class Calibration:
    factors: Floats
    """(J,) one for each model."""
    wrong: float
    """The rate of random labels."""

    def combine(self, parts: Sequence[Floats]) -> Floats:
        """The weighted sum of the J models' logits, or of their weights."""
        total: Floats = self.factors[0] * parts[0]
        for factor, part in zip(self.factors[1:], parts[1:], strict=True):
            total += factor * part
        return total

    def odds(self, chances: Floats) -> Floats:
        """How likely labels of these frequencies are by mistake, against by being true."""
        return self.wrong / (1 - self.wrong) * chances

    def doubt(self, own: Floats, chances: Floats) -> Floats:
        """The chance that labels are wrong, given the probabilities `own` that they had before."""
        odds = np.maximum(self.odds(chances), LEAST_SUSPECTED * chances)
        doubt: Floats = odds * (1 - own) / (own + odds)
        return doubt


def calibrate(
    logits: Sequence[Floats], examples: Examples, expected: Sequence[float]
) -> Calibration:
    """The most probable calibration of J models' logits (n, K), whose factors are `expected`."""
    own_places, chances = (np.arange(len(examples)), examples.labels), examples.chances

    def loss(point: Floats) -> tuple[float, Floats]:
        factors, rate = point[:-1], point[-1]
        shares = probabilities(Calibration(factors.astype(np.float32), rate).combine(logits))
        own, wrong = shares[own_places], rate * (chances > 0)
        likelihoods = (1 - wrong) * own + wrong * chances
        trust = (1 - wrong) * own / likelihoods
        by_factors = [trust @ (np.vecdot(shares, part) - part[own_places]) for part in logits]
        by_rate = (chances > 0) @ ((own - chances) / likelihoods)
        by_rate += RIGHT_LABELS / (1 - rate) - WRONG_LABELS / rate
        moves = factors - expected
        penalty = FACTOR_RIDGE * (moves @ moves) / 2
        penalty -= WRONG_LABELS * np.log(rate) + RIGHT_LABELS * np.log1p(-rate)
        gradient = np.append(by_factors + FACTOR_RIDGE * moves, by_rate)
        return penalty - np.log(likelihoods).sum(), gradient

    bounds = [*[(0, 10)] * len(logits), WRONG_RANGE]
    best = minimize(loss, [*expected, 0.05], jac=True, bounds=bounds, tol=1e-6).x
    return Calibration(best[:-1].astype(np.float32), float(best[-1]))
