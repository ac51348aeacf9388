"""The distinct looks of a concept, as many as its images show."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from cl_service.arrays import Floats, Ints
from cl_service.learning.assessment import Assessment
from cl_service.learning.background import Background
from cl_service.learning.calibration import calibrate

CREDIBLE = 0.3
CLUSTERED_IMAGES = 200
FEWEST_IMAGES = 8
SMALLEST_SHARE = 0.11  # So nine looks at most.
# Two looks are distinct if their images are at most this alike across as within,
MOST_LIKENESS = 0.4
# and a look's own images have at least this mean cosine, seen from the collection's centre.
LEAST_COHERENCE = 0.2
# In log-odds. A look then outscores the whole concept only where it is clearly the surer.
HANDICAP = 1.0


@dataclass(frozen=True)
class Look:
    weights: Floats
    """(1, d)"""
    biases: Floats
    """(1,)"""
    rows: Ints
    """The credible positives that show it."""


def find_looks(
    background: Background, assessment: Assessment, rng: np.random.Generator
) -> list[Look]:
    """None, or two and more, largest first. Only credible positives vote, so noise gets none."""
    pool = assessment.pool
    credible = pool.positive & (assessment.presence >= CREDIBLE)
    candidates = rng.permutation(np.flatnonzero(credible))
    # One image of each group, or every photo shoot would be a look.
    _, firsts = np.unique(background.groups[pool.rows[candidates]], return_index=True)
    places = candidates[np.sort(firsts)[:CLUSTERED_IMAGES]]
    if not assessment.visual or len(places) < 2 * FEWEST_IMAGES:
        return []
    images = background.centred(pool.rows[places])
    bearings = torch.nn.functional.normalize(images)
    clusters = _distinct_clusters((bearings @ bearings.T).cpu().numpy())
    if len(clusters) < 2:
        return []

    directions = torch.stack([images[members].sum(0) for members in clusters]) @ background.metric
    spreads = background.spread(directions)
    directions /= spreads
    scores = pool.project(background, directions)
    for own, members, spread in zip(scores, clusters, spreads[:, 0].tolist(), strict=True):
        coefficients = np.zeros_like(own)
        coefficients[places[members]] = 1 / spread
        own -= background.leak(pool.rows, coefficients)
    # An image belongs to the look that it scores best under, for the look's own scale.
    typical = np.array([[own[places[c]].mean()] for own, c in zip(scores, clusters, strict=True)])
    closeness = scores / np.maximum(typical, 1e-6)
    shown = (closeness == closeness.max(0)) & (closeness >= 0.5)

    looks = []
    for direction, own, members in zip(directions, scores, shown, strict=True):
        calibration = calibrate(own, assessment.presence * members, pool.counts)
        weights, biases = calibration.fold(direction[None], background.mean)
        if np.count_nonzero(rows := members & credible) >= FEWEST_IMAGES:
            looks.append(Look(weights, biases - HANDICAP, pool.rows[rows]))
    return sorted(looks, key=lambda look: -len(look.rows)) if len(looks) > 1 else []


def _distinct_clusters(cosines: Floats) -> list[list[int]]:
    """Cut an average-linkage tree wherever two sizeable, coherent branches are unlike.

    Images that join a branch only after its looks have formed belong to none.
    """
    count = len(cosines)
    fewest = max(FEWEST_IMAGES, SMALLEST_SHARE * count)
    merges = linkage(squareform(1 - cosines, checks=False).clip(0), "average")
    members = [[image] for image in range(count)]
    pair_sums = [0.0] * count
    # Under each branch: its looks, with the mean cosine within each.
    found: list[list[tuple[list[int], float]]] = [[] for _ in range(count)]
    for left, right, distance, size in merges.tolist():
        one, other = int(left), int(right)
        across = (1 - distance) * len(members[one]) * len(members[other])
        members.append(members[one] + members[other])
        pair_sums.append(pair_sums[one] + pair_sums[other] + across)
        coherence = pair_sums[-1] / (size * (size - 1) / 2)
        looks = found[one] + found[other]
        distinct = len(looks) > 2 or (len(looks) == 2 and _unlike(cosines, *looks))
        if not distinct and size >= fewest and coherence >= LEAST_COHERENCE:
            grows = len(looks) != 1 or 1 - distance >= MOST_LIKENESS * looks[0][1]
            looks = [(members[-1], coherence)] if grows else looks
        found.append(looks)
    return [images for images, _ in found[-1]]


def _unlike(cosines: Floats, one: tuple[list[int], float], other: tuple[list[int], float]) -> bool:
    across = cosines[np.ix_(one[0], other[0])].mean()
    return bool(across < MOST_LIKENESS * np.sqrt(one[1] * other[1]))
