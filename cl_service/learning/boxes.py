"""How well detected boxes agree with true ones: average precision and CorLoc, for one concept."""

from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Bools, Floats, Ints
from cl_service.rectangles import areas, intersect

MIN_OVERLAP = 0.5
_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class FoundBoxes:
    """`corners` (n, 4) as x1, y1, x2, y2, each in one of `images` (n,), with `scores` (n,)."""

    images: Ints
    corners: Floats
    scores: Floats


@dataclass(frozen=True)
class TrueBoxes:
    """A `difficult` box need not be found, and finding it is no mistake.

    The same goes for a `crowd`, which excuses any number of boxes that lie mostly inside it.
    """

    images: Ints
    corners: Floats
    difficult: Bools
    crowd: Bools

    @property
    def counted(self) -> Bools:
        return ~(self.difficult | self.crowd)


def average_precision(found: FoundBoxes, truth: TrueBoxes) -> float:
    """AP at an IoU of 0.5 as pycocotools has it: the mean best precision at 101 recalls.

    At least one true box must count.
    """
    order = np.lexsort((found.images, -found.scores))
    matches = _match(found, truth, order)
    excused = (matches >= 0) & ~truth.counted[matches]
    hits = np.cumsum(matches[~excused] >= 0)
    precision = hits / np.arange(1, len(hits) + 1)
    best_from_here = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best_from_here[np.searchsorted(hits / truth.counted.sum(), _RECALLS)].mean())


def correct_localisation(found: FoundBoxes, truth: TrueBoxes) -> float:
    """CorLoc: of the images with a box that counts, the share whose best box finds an instance."""
    order = np.argsort(-found.scores, kind="stable")
    best = order[np.unique(found.images[order], return_index=True)[1]]
    located = found.images[best[_match(found, truth, best) >= 0]]
    return float(np.isin(np.unique(truth.images[truth.counted]), located).mean())


def _match(found: FoundBoxes, truth: TrueBoxes, order: Ints) -> Ints:
    """For each found box in `order`, the true box that it takes, or -1."""
    matches = np.full(len(order), -1)
    taken = np.zeros(len(truth.images), bool)
    counted = truth.counted
    for position in np.flatnonzero(np.isin(found.images[order], truth.images)):
        box = order[position]
        free = np.flatnonzero((truth.images == found.images[box]) & (~taken | truth.crowd))
        shared, overlaps = intersect(found.corners[box], truth.corners[free])
        inside = shared / areas(found.corners[box]).clip(min=1e-12)
        overlaps = np.where(truth.crowd[free], inside, overlaps)
        if (enough := overlaps >= MIN_OVERLAP).any():
            # A box that counts is preferred to any that does not.
            preference = overlaps[enough] + counted[free[enough]]
            matches[position] = free[enough][preference.argmax()]
            taken[matches[position]] = True
    return matches
