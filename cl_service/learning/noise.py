"""From "is tagged" to "is present": a model of how each label errs.

With s an image's held-out score, in standard deviations,

    P(present | s) = sigmoid(slope · (asinh(s) − centre) + offset)
    P(tagged | s)  = recall · P(present | s) + stray rate · P(absent | s).

The tag rate levels off at the recall among the best-scoring images and at the stray rate among the
worst, which is what lets both be estimated without any truth. asinh tames the long upper tail of
the scores, where a plain sigmoid would mistake "very likely" for "certain".
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from cl_service.arrays import Bools, Floats
from cl_service.learning.histogram import CENTRES, bin_of, histogram
from cl_service.learning.mining import Pool

# Normal priors on log slope, offset, logit recall and logit share of strays among the tags.
# Tags are both missing and wrong. A caption names less of what is there, but seldom invents.
TAG_PRIOR = np.array([[0.8, 0.0, 0.0, -0.7], [0.7, 3.0, 0.6, 1.2]])
CAPTION_PRIOR = np.array([[0.8, 0.0, -0.6, -3.5], [0.7, 3.0, 0.5, 1.0]])
# The model is only roughly true, so no number of tags counts for more than this against the priors.
MOST_TAGS = 100
ITERATIONS = 20
LONGEST_STEP = 0.5


def infer_presence(
    pools: Sequence[Pool], scores: Sequence[Floats], from_captions: Bools
) -> list[Floats]:
    """For each pool, (n,) the probability that an image shows the concept, given score and label.

    `scores` are held out and standardised. `from_captions` is indexed by column.
    """
    counts = np.stack([_tally(pool, own) for pool, own in zip(pools, scores, strict=True)], axis=1)
    captions = from_captions[[pool.column for pool in pools]]
    slopes, offsets, recalls, strays = _fit(
        counts, np.where(captions[:, None, None], CAPTION_PRIOR, TAG_PRIOR)
    )
    if_tagged, if_not = np.log(recalls / strays), np.log((1 - recalls) / (1 - strays))
    presences = []
    for index, (pool, own) in enumerate(zip(pools, scores, strict=True)):
        by_label = np.where(pool.tagged, if_tagged[index], if_not[index])
        presence = expit(slopes[index] * np.arcsinh(own) + offsets[index] + by_label)
        presences.append(np.where(pool.judged == 0, presence, pool.judged > 0).astype(np.float32))
    return presences


def _tally(pool: Pool, scores: Floats) -> Floats:
    """(4, bins) images that are tagged, untagged, judged present and judged absent."""
    bins, open_ = bin_of(scores), pool.judged == 0
    kinds = (open_ & pool.tagged, open_ & ~pool.tagged, pool.judged > 0, pool.judged < 0)
    return np.stack([histogram(bins[kind], pool.counts[kind]) for kind in kinds])


def _fit(counts: Floats, priors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The most probable slope, offset, recall and stray rate (B, 1), by Fisher scoring."""
    tagged, untagged, accepted, rejected = counts
    trust = np.minimum(1, MOST_TAGS / np.maximum(tagged.sum(1, keepdims=True), 1))
    tagged, untagged = tagged * trust, untagged * trust
    unjudged, judged, positive = tagged + untagged, accepted + rejected, tagged + accepted
    rate = (tagged.sum(1, keepdims=True) + 0.5) / (unjudged.sum(1, keepdims=True) + 1)
    centre = (positive @ CENTRES / np.maximum(positive.sum(1), 1))[:, None]
    position = CENTRES - centre
    means, precisions = priors[:, 0], priors[:, 1] ** -2
    parameters = means.copy()
    for _ in range(ITERATIONS):
        slope, offset, recall, stray = _unpack(parameters, rate)
        present = expit(slope * position + offset)
        tag_rate = stray + (recall - stray) * present
        rise = present * (1 - present)
        nothing = np.zeros_like(present)
        log_odds_by = np.stack([slope * position, nothing + 1, nothing, nothing], axis=1)
        tag_rate_by = log_odds_by * ((recall - stray) * rise)[:, None]
        tag_rate_by[:, 2] = present * (1 - recall) * (recall - rate) / (1 - rate)
        tag_rate_by[:, 3] = (1 - present) * stray * (1 - stray / rate)

        variance = tag_rate * (1 - tag_rate) + 1e-12
        gradient = (tag_rate_by * ((tagged - unjudged * tag_rate) / variance)[:, None]).sum(2)
        gradient += (log_odds_by * (accepted - judged * present)[:, None]).sum(2)
        gradient -= precisions * (parameters - means)
        information = (tag_rate_by * (unjudged / variance)[:, None]) @ tag_rate_by.mT
        information += (log_odds_by * (judged * rise)[:, None]) @ log_odds_by.mT
        information += precisions[:, None] * np.eye(4)
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        parameters += step / (1 + np.abs(step).max(1, keepdims=True) / LONGEST_STEP)
    slope, offset, recall, stray = _unpack(parameters, rate)
    return slope, offset - slope * centre, recall, stray


def _unpack(parameters: Floats, rate: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The recall lies above the label's overall rate, and the stray rate below."""
    log_slope, offset, recall, stray = parameters.T[..., None]
    return np.exp(log_slope), offset, rate + (1 - rate) * expit(recall), rate * expit(stray)
