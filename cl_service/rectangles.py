"""The geometry of boxes, each as x1, y1, x2, y2."""

import numpy as np

from cl_service.arrays import Floats


def areas(boxes: Floats) -> Floats:
    products: Floats = (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)
    return products


def intersect(box: Floats, others: Floats) -> tuple[Floats, Floats]:
    """(n,) the area that the box shares with each other, and that as a share of their union."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=1)
    return shared, shared / (areas(box) + areas(others) - shared).clip(min=1e-12)
