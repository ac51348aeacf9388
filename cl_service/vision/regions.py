"""Candidate regions of a picture, from the encoder's own patches, and boxes around them."""

import numpy as np
from scipy.special import softmax
from sklearn.cluster import ward_tree
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.preprocessing import normalize

from cl_service.arrays import Bools, Floats, Ints
from cl_service.rectangles import areas, intersect

_MIN_PATCHES = 4
_MAX_OVERLAP = 0.3
_MAX_CONTAINMENT = 0.8
# A box has e times the vote of one that scores this share of the best score less.
_VOTING_TEMPERATURE = 0.1


def merge_patches(states: Floats, rows: int, columns: int) -> Bools:
    """Regions (r, p) over the p patches, whose `states` (p, d) come row by row.

    As in selective search, the two most alike neighbours are merged until one region is left,
    and every region on the way is a candidate.
    """
    # Centring takes out what all patches of this picture share.
    directions = normalize(states)
    directions = normalize(directions - directions.mean(axis=0))
    merges = ward_tree(directions, connectivity=grid_to_graph(rows, columns))[0]
    count = rows * columns
    regions = np.eye(count + len(merges), count, dtype=bool)
    for merged, (first, second) in enumerate(merges, start=count):
        regions[merged] = regions[first] | regions[second]
    # The last is the whole picture, which stands out from nothing.
    parts: Bools = regions[:-1][regions[:-1].sum(axis=1) >= _MIN_PATCHES]
    return parts


def fit_boxes(regions: Bools, rows: int, columns: int) -> Floats:
    """For each region, the box (x1, y1, x2, y2 in 0 to 1) with the same centre and spread.

    A rectangle gets its own outline. A bounding box would also follow every stray patch.
    """
    y, x = np.divmod(np.arange(rows * columns), columns)
    centres = np.stack([x, y], axis=1) + 0.5
    shares = regions / regions.sum(axis=1, keepdims=True)
    mean = shares @ centres
    # A uniform stretch of length l has the variance l² / 12; a patch's own length is 1.
    half = np.sqrt(12 * (shares @ centres**2 - mean**2) + 1) / 2
    boxes: Floats = np.hstack([mean - half, mean + half]) / [columns, rows, columns, rows]
    return boxes.clip(0, 1)


def suppress(boxes: Floats, scores: Floats, floor: float) -> Ints:
    """Non-maximum suppression among the boxes (n, 4) that reach `floor`. The best come first.

    A box gives way to a better one that it overlaps, lies within or surrounds.
    """
    sizes = areas(boxes)
    waiting = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= floor)]
    kept = []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        shared, overlaps = intersect(boxes[best], boxes[waiting])
        outside = shared <= _MAX_CONTAINMENT * np.minimum(sizes[best], sizes[waiting])
        waiting = waiting[(overlaps <= _MAX_OVERLAP) & outside]
    return np.array(kept, dtype=int)


def vote(boxes: Floats, scores: Floats, winner: int) -> Floats:
    """(4,) the mean of the boxes that overlap the winner, the better ones counting for more.

    Which of several near-equal regions scores best is chance, and their mean is steadier.
    """
    voters = intersect(boxes[winner], boxes)[1] > _MAX_OVERLAP
    votes = softmax(scores[voters] / (_VOTING_TEMPERATURE * max(scores.max(), 1e-6)))
    mean: Floats = votes @ boxes[voters]
    return mean
