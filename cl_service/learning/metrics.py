"""How good a ranking is, and how honest its probabilities."""

import numpy as np
from scipy.special import expit

from cl_service.arrays import Bools, Floats

RECALLS = np.linspace(0.01, 1, 100)
PROBABILITIES = np.linspace(0, 1, 11)


def average_precisions(scores: Floats, truth: Bools) -> Floats:
    """(K, M) the AP of each column of `scores` (n, M) for each class of `truth` (n, K).

    Tied images share the precision at the end of their tie, as in scikit-learn.
    """
    precisions = np.zeros((truth.shape[1], scores.shape[1]))
    # In ascending order of cost, the images at or before one are those that score at least as much.
    costs = -np.ascontiguousarray(scores.T)
    ranks = np.array([np.searchsorted(np.sort(own), own, "right") for own in costs])
    for row, shown in zip(precisions, truth.T, strict=True):
        if count := np.count_nonzero(shown):
            reached = np.sort(ranks[:, shown])
            ends_tie = np.diff(reached, append=len(truth) + 1) > 0
            found = np.where(ends_tie, np.arange(1, count + 1), count)
            row[:] = (np.minimum.accumulate(found[:, ::-1], 1)[:, ::-1] / reached).mean(1)
    return precisions


def precision_curve(scores: Floats, shown: Bools) -> Floats:
    """The precision at which a ranking (n,) first reaches each of `RECALLS`."""
    ranks = np.flatnonzero(shown[np.argsort(-scores, kind="stable")]) + 1
    found = np.ceil(RECALLS * len(ranks) - 1e-9).astype(int)
    curve: Floats = found / ranks[found - 1]
    return curve


def reliability(scores: Floats, shown: Bools) -> Floats:
    """(3, 11) for the images nearest each of `PROBABILITIES`: how many, expected and true."""
    chances = expit(scores)
    nearest = np.rint(chances * (len(PROBABILITIES) - 1)).astype(int)
    return np.array([np.bincount(nearest, w, len(PROBABILITIES)) for w in (None, chances, shown)])
