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

from cl_service.arrays import Floats, Ints
from cl_service.errors import UserError
from cl_service.vision import regions
from cl_service.vision.decoding import Picture
from cl_service.vision.encoder import Encoder
from cl_service.vision.image_tower import ImageTower
from cl_service.vision.selective_search import propose

# The log-odds (n, C) of C concepts, given unit embeddings (n, d).
Scorer = Callable[[Floats], Floats]

# Twice the patches of a 224-pixel pass of SigLIP. Finer grids drift from what the encoders were
# trained on.
_PATCHES = 400
_MIN_GRID_SIDE = 4
# How much the encoder's attention counts beside a concept's responses. It tells a thing from the
# ground that goes with it, which the detector has learnt as well.
_ATTENTION_WEIGHT = 0.45
# A further box of a concept must score this share of its best one.
_RUNNER_UP = 0.5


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
        raise UserError(f"The patches of {encoder.spec.name} cannot be read.", "Use --route paper.")
    size = (columns * tower.patch_side, rows * tower.patch_side)
    with torch.inference_mode():
        pixels = encoder.to_pixels([picture.image.resize(size, encoder.spec.resample)])
        embeddings, attention, states = (part.cpu().numpy() for part in tower.patches(pixels))
    masks = np.vstack([regions.merge_patches(state, rows, columns) for state in states])
    maps = _standardised(score(embeddings).T) + _ATTENTION_WEIGHT * _standardised(attention[None])
    corners = regions.fit_boxes(masks, rows, columns)
    return [
        [
            _box(picture, fits[best], regions.vote(corners, fits, best))
            for best in _best(corners, fits)
        ]
        for fits in _standardised(maps) @ _standardised(masks.astype(np.float32)).T
    ]


def find_by_crops(encoder: Encoder, picture: Picture, score: Scorer) -> list[list[Box]]:
    """Each concept's boxes as Zhou et al. find them: every proposal is cut out and embedded."""
    corners = propose(picture.image)
    side, in_pixels = encoder.spec.side, corners * np.tile(picture.image.size, 2)
    crops = [picture.image.resize((side, side), encoder.spec.resample, tuple(c)) for c in in_pixels]
    return [
        [_box(picture, chances[best], corners[best]) for best in _best(corners, chances)]
        for chances in expit(score(encoder.embed_pictures(crops)).astype(float)).T
    ]


def _grid(image: Image.Image) -> tuple[int, int]:
    """Rows and columns of about `_PATCHES` patches that keep the picture's shape."""
    columns = round(math.sqrt(_PATCHES * image.width / image.height))
    columns = min(max(columns, _MIN_GRID_SIDE), _PATCHES // _MIN_GRID_SIDE)
    return round(_PATCHES / columns), columns


def _standardised(rows: Floats) -> Floats:
    unit: Floats = normalize(rows - rows.mean(axis=1, keepdims=True))
    return unit


def _best(corners: Floats, scores: Floats) -> Ints:
    return regions.suppress(corners, scores, _RUNNER_UP * scores.max())


def _box(picture: Picture, score: float, corners: Floats) -> Box:
    in_pixels = corners * np.tile([picture.width, picture.height], 2)
    return Box(float(score), *in_pixels.round(1).tolist())
