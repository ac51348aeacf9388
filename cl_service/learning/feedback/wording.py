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
# Something that is there matches from this far between the mean image and the best ones.
CUT = 0.57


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

    # A thing is there if its best images reach the level, and do not owe that to a relative which
    # a broad word fits as well. It counts against a text if the other images are very unlike it.
    lead = leading.mean(0) - 0.7 * level - 0.3 * rivals[leaders].mean(0)
    presence = (lead + 0.25 * (mean - level) + 3).clip(0, 1)
    clear = level + CLEAR_MARGIN
    bars = clear - presence * np.maximum(clear - (mean + CUT * (top - mean)), 0)

    slopes = TEXT_SLOPE / np.maximum(logits.std(0), 1e-3 * scale.scale)
    return (scale.scale * slopes)[:, None] * texts, slopes * ((scale.bias or 0) - bars)
