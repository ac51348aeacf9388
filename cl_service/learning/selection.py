"""Domain-selected supervision: a detector for each class, from a pool and a few examples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.calibration import FLATTEST, calibrate
from cl_service.learning.metrics import average_precisions

FOLDS = 5
RIDGE = 1.0
# With so many examples, a standard deviation of separation counts as much as the whole range of AP.
FEW_EXAMPLES = 5
SHORTLIST = 20
# In nats: what a detector must gain for each place that it stands further down the shortlist.
PLACE_COST = 1.0
TURNS = 3
# A winner's log-odds rise about so much in a standard deviation, unless many examples disagree.
USUAL_SLOPE = 2.0
LINE_RIDGE = 2.0
NEWTON_STEPS = 6


@dataclass(frozen=True)
class Selection:
    """A linear detector for each of K classes. Their log-odds can be compared with one another."""

    weights: Floats
    """(K, d) float16."""
    biases: Floats
    threshold: float
    winners: Ints | None
    """(K,) each class's row of the pool, or None if the detectors are combinations."""
    precisions: Floats
    """(K,) cross-validated AP on the examples."""


Fitted = tuple[Floats, Floats, Ints | None]
"""Directions (K, d) and offsets (K,) that score centred examples, and the winners."""


def select_winners(pool: Floats, allowed: Bools, examples: Floats, truth: Bools) -> Selection:
    """The paper's winner takes all, among the `allowed` (K, M) detectors of the pool (M, d).

    `truth` (n, K) says which classes the `examples` (n, d) show.
    """

    def fit(centred: Floats, shown: Bools) -> Fitted:
        responses = centred @ pool.T
        spreads = responses.std(0) + 1e-9
        responses /= spreads
        sizes = np.maximum(shown.sum(0), 1)[:, None]
        separations = shown.T @ responses / sizes
        # Few examples leave AP to chance, and tie many detectors at 1.
        merits = separations * FEW_EXAMPLES / sizes + average_precisions(responses, shown)
        shortlists = [
            order[own[order]][:SHORTLIST]
            for order, own in zip(np.argsort(-merits), allowed, strict=True)
        ]
        winners, slopes, offsets = _compete(responses, shown, shortlists)
        return pool[winners] * (slopes / spreads[winners])[:, None], offsets, winners

    return _calibrated(fit, examples, truth)


def select_combinations(pool: Floats, examples: Floats, truth: Bools) -> Selection:
    """For each class the weighted sum of the pool's detectors that best fits the examples.

    The ridge penalty is on the sum itself rather than on its coefficients, so that a direction
    gains nothing from being repeated by many near-duplicate concepts.
    """
    unit = pool / (np.linalg.norm(pool, axis=1, keepdims=True) + 1e-9)
    _, strengths, basis = np.linalg.svd(unit, full_matrices=False)
    basis = basis[strengths >= 1e-3 * strengths[0]]

    def fit(centred: Floats, shown: Bools) -> Fitted:
        features = centred @ basis.T
        scatter = features.T @ features
        scatter += np.eye(len(basis)) * (RIDGE * np.trace(scatter) / len(features) + 1e-9)
        return np.linalg.solve(scatter, features.T @ shown).T @ basis, shown.mean(0), None

    return _calibrated(fit, examples, truth)


def _compete(
    responses: Floats, truth: Bools, shortlists: list[Ints]
) -> tuple[Ints, Floats, Floats]:
    """Each class's winner, slope and offset (K,), by how well it explains the examples.

    Where the classes exclude one another, a detector need only beat the other classes' winners, so
    the classes choose in turn, a few times over.
    """
    exclusive = truth.shape[1] > 1 and (truth.sum(1) == 1).all()
    winners = np.array([shortlist[0] for shortlist in shortlists])
    slopes, offsets = np.full(len(winners), USUAL_SLOPE), np.zeros(len(winners))
    for _ in range(TURNS if exclusive else 1):
        for k, shortlist in enumerate(shortlists):
            rivals = np.full(len(truth), np.log(len(truth) / (truth[:, k].sum() + 1)))
            if exclusive:
                rivals = logsumexp(np.delete(responses[:, winners] * slopes + offsets, k, 1), 1)
            lines, losses = _logistic_lines(responses[:, shortlist].T, truth[:, k], rivals)
            best = np.argmin(losses + PLACE_COST * np.arange(len(losses)))
            winners[k], (slopes[k], offsets[k]) = shortlist[best], lines[best]
    return winners, slopes.clip(min=FLATTEST), offsets


def _logistic_lines(responses: Floats, shown: Bools, rivals: Floats) -> tuple[Floats, Floats]:
    """For each row of `responses` (m, n): the slope and offset to beat `rivals`, and their loss."""
    features = np.stack([responses, np.ones_like(responses)], axis=1)
    moves = np.zeros((len(responses), 1, 2))
    start = USUAL_SLOPE * responses - rivals
    for _ in range(NEWTON_STEPS):
        chances = expit(start + (moves @ features)[:, 0])[:, None]
        gradient = (shown - chances) @ features.mT - moves * LINE_RIDGE
        curvature = (features * chances * (1 - chances)) @ features.mT + LINE_RIDGE * np.eye(2)
        moves += (gradient @ np.linalg.inv(curvature)).clip(-1, 1)
    log_odds = start + (moves @ features)[:, 0]
    losses = np.logaddexp(0, np.where(shown, -log_odds, log_odds)).sum(1)
    return moves[:, 0] + (USUAL_SLOPE, 0), losses + LINE_RIDGE * (moves**2).sum((1, 2)) / 2


def _calibrated(
    fit: Callable[[Floats, Bools], Fitted], examples: Floats, truth: Bools
) -> Selection:
    """Fit on all examples, and calibrate all classes by one map from cross-validated scores."""
    examples = examples.astype(np.float32)
    folds = np.empty(len(truth), int)
    folds[np.lexsort(truth.T)] = np.arange(len(truth)) % FOLDS  # Spreads each class evenly.
    held_out = np.empty(truth.shape)
    for fold in np.unique(folds):
        known = folds != fold
        mean = examples[known].mean(0)
        directions, offsets, _ = fit(examples[known] - mean, truth[known])
        held_out[~known] = (examples[~known] - mean) @ directions.T + offsets

    centre, spread = held_out.mean(), held_out.std() + 1e-9
    standardised = (held_out.ravel() - centre) / spread
    calibration = calibrate(standardised, truth.ravel().astype(float), np.ones(truth.size))
    mean = examples.mean(0)
    directions, offsets, winners = fit(examples - mean, truth)
    slope = calibration.slope / spread
    weights = (slope * directions).astype(np.float16)
    biases = calibration.offset + slope * (offsets - centre) - weights @ mean
    precisions = average_precisions(held_out, truth).diagonal()
    return Selection(weights, biases.astype(np.float32), calibration.threshold, winners, precisions)
