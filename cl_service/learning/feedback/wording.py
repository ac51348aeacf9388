"""Which images a text matches, when no example says so: possibly none."""

import numpy as np

from cl_service.arrays import Floats
from cl_service.learning.feedback.start import TEXT_SLOPE
from cl_service.learning.logits import LogitScale

# One of these fits most pictures loosely. A text that names something there does about as well.
BROAD_WORDS = (
    *("people", "athlete", "animal", "bird", "plant", "flower", "food", "clothes", "shirt"),
    *("trousers", "dress", "shoes", "bag", "jewelry", "cosmetics", "furniture", "car", "boat"),
    *("airplane", "building", "street", "city", "landscape", "sea", "mountains", "interior"),
    *("kitchen", "tools", "toy", "computer", "document", "painting"),
)
# In logits: the range of the level that those words reach, and how far above it is a clear match.
LEVEL_RANGE = (-8.0, -4.0)
CLEAR_MARGIN = 2.5
# A thing is there if its best images reach the level. Two facts count against that: a broad word
# fits those images as well (they show some other animal), and the mean image is far from the text.
RIVAL_WEIGHT = 0.15
MEAN_WEIGHT = 0.25
NO_EVIDENCE = -3.0
"""Up to here only clear matches count. One logit higher, the thing is taken to be there."""
# Then it matches from this far between the mean image and the best ones.
CUT = 0.57
BACKGROUND_MARGIN = 4.0
"""A mean image within this of the level shows the thing too, so the lower value stands in."""


def text_detectors(
    vectors: Floats, texts: Floats, broad: Floats, scale: LogitScale
) -> tuple[Floats, Floats]:
    """Weights (T, d) and biases (T,) whose responses are positive on the images that texts match.

    `vectors` (N, d) are a sample of the collection, and `broad` are those of `BROAD_WORDS`.
    """
    logits = scale.logits(vectors @ texts.T)
    rivals = scale.logits(vectors @ broad.T).max(1)
    level = scale.level(rivals, *LEVEL_RANGE)
    leaders = np.argsort(-logits, axis=0)[: max(3, len(vectors) // 100)]
    leading = np.take_along_axis(logits, leaders, axis=0)
    mean, top = logits.mean(0), leading[: max(3, len(leaders) // 3)].mean(0)

    evidence = (
        (leading.mean(0) - level)
        - RIVAL_WEIGHT * (rivals[leaders].mean(0) - level)
        + MEAN_WEIGHT * (mean - level)
    )
    presence = (evidence - NO_EVIDENCE).clip(0, 1)
    background = np.minimum(mean, level - BACKGROUND_MARGIN)
    clear = level + CLEAR_MARGIN
    bars = clear - presence * np.maximum(clear - (background + CUT * (top - background)), 0)

    slopes = TEXT_SLOPE / np.maximum(logits.std(0), 1e-3 * scale.scale)
    return (scale.scale * slopes)[:, None] * texts, slopes * ((scale.bias or 0) - bars)
