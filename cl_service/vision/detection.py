"""Boxes from detectors that never saw a box.

A route takes a picture and gives, for each of C concepts, its boxes, scored from 0 to 1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.special import expit
from sklearn.preprocessing import normalize

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.vision import regions
from cl_service.vision.decoding import Picture
from cl_service.vision.encoder import Encoder
from cl_service.vision.image_tower import ImageTower
from cl_service.vision.selective_search import propose

# The log-odds (n, C) of C concepts, given unit embeddings (n, d).
Scorer = Callable[[Floats], Floats]

# Pictures need no more pixels than this on their shorter side.
MIN_SIDE = 448

# Twice a 224-pixel pass of SigLIP. Finer grids drift from what the encoders were trained on.
_PATCHES = 400
_MIN_GRID_SIDE = 4
# Where regions are formed, as shares of the model's depth. The last blocks blur objects' edges.
_DEPTHS = (1 / 2, 5 / 6)
# A further box of a concept must score this share of its best one.
_RUNNER_UP = 0.7


class Box(NamedTuple):
    """In pixels of the upright, full-size picture."""

    score: float
    x1: float
    y1: float
    x2: float
    y2: float


def find_by_patches(encoder: Encoder, picture: Picture, score: Scorer) -> list[list[Box]]:
    """Each concept's boxes, from one pass of the encoder, supposing that the concept is there.

    The detectors score every patch. A region's score is the correlation of its mask with those
    responses, which is highest when it holds all of the concept and nothing else. The response
    to a region's own embedding would be as high for a telling part, or with any surroundings.
    """
    rows, columns = _grid(picture.image)
    if not isinstance(tower := encoder.image_tower, ImageTower):
        raise UserError(f"The patches of {encoder.spec.name} cannot be read. Use --route paper.")
    size = (columns * tower.patch_side, rows * tower.patch_side)
    with torch.inference_mode():
        pixels = encoder.to_pixels([picture.image.resize(size, encoder.spec.resample)])
        embeddings, states = tower.patches(pixels, _DEPTHS)
    masks = np.vstack([regions.merge_patches(s.cpu().numpy(), rows, columns) for s in states])
    responses = score(embeddings.cpu().numpy())
    correlations = _standardised(masks.astype(np.float32)) @ _standardised(responses.T).T
    return _best_boxes(picture, regions.fit_boxes(masks, rows, columns), correlations)


def find_by_crops(encoder: Encoder, picture: Picture, score: Scorer) -> list[list[Box]]:
    """Each concept's boxes as Zhou et al. find them: every proposal is cut out and embedded."""
    corners = propose(picture.image)
    side, in_pixels = encoder.spec.side, corners * np.tile(picture.image.size, 2)
    crops = [picture.image.resize((side, side), encoder.spec.resample, tuple(c)) for c in in_pixels]
    return _best_boxes(picture, corners, expit(score(encoder.embed_pictures(crops)).astype(float)))


def _grid(image: Image.Image) -> tuple[int, int]:
    """Rows and columns of about `_PATCHES` patches that keep the picture's shape."""
    columns = round(math.sqrt(_PATCHES * image.width / image.height))
    columns = min(max(columns, _MIN_GRID_SIDE), _PATCHES // _MIN_GRID_SIDE)
    return round(_PATCHES / columns), columns


def _standardised(rows: Floats) -> Floats:
    unit: Floats = normalize(rows - rows.mean(axis=1, keepdims=True))
    return unit


def _best_boxes(picture: Picture, corners: Floats, scores: Floats) -> list[list[Box]]:
    corners = corners * np.tile([picture.width, picture.height], 2)
    return [
        [
            Box(float(column[kept]), *corners[kept].round(1).tolist())
            for kept in regions.suppress(corners, column, _RUNNER_UP * column.max())
        ]
        for column in scores.T
    ]
