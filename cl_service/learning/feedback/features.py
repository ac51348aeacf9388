"""What the unlabelled images say about which differences between embeddings matter."""

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from cl_service.arrays import Floats
from cl_service.learning.feedback.vectors import split, unit

SHRINKAGE = 10.0
"""Added to every variance before whitening, in units of the mean variance."""
NEIGHBOURS = 10
SMOOTHING = 0.4


def principal_axes(sample: Floats) -> Floats:
    """(1 + r, d): the sample's mean, then its r = d / 6 leading axes, scaled for `Whitening`.

    An axis's length is the share of that direction that whitening removes.
    """
    # One imaginary image at the origin keeps a collection of identical images apart from zero.
    mean = sample.sum(0) / (len(sample) + 1)
    centred = sample - mean
    scatter, width = centred.T @ centred, len(mean)
    count = min(max(width // 6, 32), width)
    variances, axes = eigh(scatter, subset_by_index=(width - count, width - 1))
    kept = (1 + variances.clip(0) / (SHRINKAGE * scatter.diagonal().mean())) ** -0.5
    return np.vstack([mean, (axes * (1 - kept.clip(max=0.999))).T])


class Whitening:
    """Centres embeddings and damps the strongest directions, which would drown a subtle concept."""

    def __init__(self, principal_axes: Floats) -> None:
        self.mean = np.asarray(principal_axes[0])
        self._damping = np.asarray(principal_axes[1:])
        self.axes = unit(self._damping)

    def __call__(self, vectors: Floats) -> Floats:
        centred = vectors - self.mean
        centred -= centred @ self.axes.T @ self._damping
        return unit(centred)

    def on_axes(self, vectors: Floats) -> Floats:
        """(n, r) `self(vectors) @ axes.T`, in a third of the work."""
        centred = vectors - self.mean
        before = centred @ self.axes.T
        after = before * (1 - np.linalg.norm(self._damping, axis=1))
        squares = np.vecdot(centred, centred) - np.vecdot(before, before) + np.vecdot(after, after)
        coordinates: Floats = after / np.sqrt(squares.clip(min=1e-12))[:, None]
        return coordinates


def smooth(features: Floats) -> Floats:
    """Adds to each unit row its personalised-PageRank average over the nearest-neighbour graph."""
    size, degree = len(features), NEIGHBOURS + 1
    if size <= 20 * NEIGHBOURS:  # so few that an image's neighbours are mostly unlike it
        return features
    nearest = np.empty((size, degree), np.int64)
    for rows in split(np.arange(size)):
        nearest[rows] = np.argpartition(features[rows] @ features.T, -degree)[:, -degree:]
    edges = np.ones(nearest.size, np.float32), nearest.ravel(), np.arange(size + 1) * degree
    graph = sparse.csr_array(edges, shape=(size, size))
    graph = graph + graph.T
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    graph = scale @ graph @ scale
    spread = features
    for _ in range(6):
        spread = 0.1 * features + 0.9 * (graph @ spread)
    return unit(features + SMOOTHING * unit(spread))
