"""Concepts without labels: words that fit many pictures, or clusters, and a detector for each.

The encoder's text side labels each picture with the few words that fit it best. A detector is then
fitted to each word's pictures, so that it follows how the thing looks in this collection.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.sparse import csr_array

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.background import Background
from cl_service.learning.calibration import calibrate
from cl_service.learning.logits import LogitScale
from cl_service.learning.scoring import as_tensor, responses

# Margins in the encoder's logits. A word is a likely label of a picture when it is this close to
CATEGORY_MARGIN = 1.0  # the picture's best word of the same category,
OVERALL_MARGIN = 2.5  # to its best word of all,
LEVEL_MARGIN = 3.5  # and to the median picture's best word.
# It is a sure label within these of the last two.
SURE_OVERALL_MARGIN = 0.5
SURE_LEVEL_MARGIN = 1.5
LEVEL_RANGE = (-6.0, -1.0)
# A colour or a pattern alone is a poor caption, so it scores lower even where it is right.
ALLOWANCES = {"colour": 3.5, "pattern": 3.0}
# On average over its matches, a word must lead every unrelated word of its category by this,
LEAD_IN_CATEGORY = 0.5
LEAD_OVERALL = -0.5  # and any other by this.
# Few pictures of people or water have that as their subject, so a broad word's labels are too few.
BROAD_LOG_ODDS = 0.5
TEXT_WEIGHT = 0.7
JUDGEMENT_WEIGHT = 5.0
# A concept needs this F1 against its labels on held-out pictures, and this share of sure matches.
LEAST_F1 = 0.6
LEAST_SURE_SHARE = 0.25
SAME_OVERLAP = 0.75
"""The intersection over union at which two concepts' matches say the same thing."""
MOST_GROUPS = 200


@dataclass(frozen=True)
class Fitted:
    """One detector for each of C candidates, and what it does on the N pictures."""

    weights: Floats
    """(C, d) float16."""
    biases: Floats
    thresholds: Floats
    f1: Floats
    """(C,) against the labels, with each picture held out."""
    matches: Bools
    """(N, C)."""


def guess_labels(
    logits: Floats, scale: LogitScale, categories: Sequence[str], covers: Bools
) -> tuple[Bools, Bools]:
    """Which of W words are likely, and which are sure, labels of N pictures: both (N, W).

    Words compete for a picture, so a deer is not also a kangaroo. `covers` (W, W) then passes each
    label on to the broader words in its column.
    """
    category = np.array(categories)
    best = logits.max(1, keepdims=True)
    level = scale.level(best, *LEVEL_RANGE)
    raised = logits + np.array([ALLOWANCES.get(name, 0) for name in categories], np.float32)
    likely = raised >= np.maximum(best - OVERALL_MARGIN, level - LEVEL_MARGIN)
    for name in set(categories):
        rivals = logits[:, category == name]
        margin = 0 if name in ALLOWANCES else CATEGORY_MARGIN
        likely[:, category == name] &= rivals >= rivals.max(1, keepdims=True) - margin
    sure = likely & (raised >= np.maximum(best - SURE_OVERALL_MARGIN, level - SURE_LEVEL_MARGIN))
    passed_on = csr_array(covers.T)
    return (csr_array(likely) @ passed_on).toarray(), (csr_array(sure) @ passed_on).toarray()


def spare_lead(logits: Floats, word: int, categories: Sequence[str], covers: Bools) -> float:
    """How much further a word leads the others than it must, given its matches' `logits` (n, W).

    Among many pictures of deer, `hunting` wins a few by chance. On their like it has no lead.
    """
    if not len(logits):
        return -np.inf
    category = categories[word]
    elsewhere = LEAD_OVERALL - ALLOWANCES.get(category, 0)
    needed = np.where(np.array(categories) == category, LEAD_IN_CATEGORY, elsewhere)
    unrelated = ~(covers[word] | covers[:, word])
    rival = (logits.mean(0) + needed)[unrelated].max(initial=-np.inf)
    return float(logits[:, covers[word]].max(1).mean() - rival)


def cluster(vectors: Floats) -> Bools:
    """(N, K) the members of k-means clusters, the largest first."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    count = min(round(len(vectors) ** 0.5), MOST_GROUPS)
    reduced = PCA(min(128, *vectors.shape), random_state=0).fit_transform(vectors.astype("f4"))
    numbers = KMeans(count, n_init=3, random_state=0).fit_predict(normalize(reduced))
    members: Bools = numbers[:, None] == np.argsort(-np.bincount(numbers), kind="stable")
    return members


def fit(vectors: Floats, labels: Bools, judgements: Ints, text: Floats, broad: Bools) -> Fitted:
    """Shrunk LDA on each column of `labels` (N, C), blended with its row of `text` (C, d).

    `judgements` (N, C) are +1 or -1 where a person has overruled the label. A candidate without a
    word has a zero row of `text`. Those that are `broad` (C,) match more readily.
    """
    background = Background(vectors, np.arange(len(vectors)), seed=0)
    rows = np.arange(len(vectors))
    present = np.where(judgements == 0, labels, judgements > 0).T
    pulls = np.where(judgements == 0, labels, judgements * np.float32(JUDGEMENT_WEIGHT))
    centred = background.centred(rows)
    learnt = as_tensor(pulls).T @ centred @ background.metric
    spread = background.spread(learnt)
    worded = as_tensor(text)
    directions = learnt / spread + TEXT_WEIGHT * worded / background.spread(worded)
    total = background.spread(directions)
    leverage = background.leak(rows, np.ones(len(rows), np.float32))
    leaks = as_tensor(pulls.T * leverage) / spread
    held_out = ((directions @ centred.T - leaks) / total).cpu().numpy()

    counts = np.where(judgements == 0, 1, np.float32(JUDGEMENT_WEIGHT)).T
    lines = [calibrate(*candidate) for candidate in zip(held_out, present, counts, strict=True)]
    folded = [
        line.fold(direction[None], background.mean)
        for line, direction in zip(lines, directions / total, strict=True)
    ]
    weights, biases = map(np.concatenate, zip(*folded, strict=True))
    biases += BROAD_LOG_ODDS * broad
    slopes, offsets, thresholds = np.array([astuple(line) for line in lines], np.float32).T
    found = held_out * slopes[:, None] + offsets[:, None] >= thresholds[:, None]
    f1 = 2 * (found & present).sum(1) / np.maximum(found.sum(1) + present.sum(1), 1)
    matches = responses(vectors, list(weights[:, None]), list(biases[:, None])) >= thresholds
    return Fitted(weights, biases, thresholds, f1, matches)


def is_convincing(fitted: Fitted, sure: Bools, leads: Floats, fewest: int, known: Bools) -> Bools:
    """(C,) whether each candidate's matches look alike, and enough of them surely show it.

    `leads` are from `spare_lead`. Less is asked of `known` concepts, lest they come and go.
    """
    strictness = np.where(known, 0.5, 1)
    agreed = (fitted.matches & sure).sum(0)
    needed = np.maximum(fewest, LEAST_SURE_SHARE * fitted.matches.sum(0))
    convincing: Bools = (agreed >= strictness * needed) & (fitted.f1 >= strictness * LEAST_F1)
    return convincing & (leads >= strictness - 1)


def distinct(matches: Bools, order: Ints, nested: Bools) -> list[int]:
    """These columns of `matches` (N, C), less each that nearly repeats an earlier one.

    Pairs that are `nested` (C, C) both stay: where all cars are race cars, people ask for either.
    """
    ones = as_tensor(matches.astype(np.float32))
    shared = (ones.T @ ones).cpu().numpy()
    sizes = shared.diagonal()
    same = (shared > SAME_OVERLAP * (sizes[:, None] + sizes - shared)) & ~(nested | nested.T)
    kept: list[int] = []
    for column in order.tolist():
        if not same[column, kept].any():
            kept.append(column)
    return kept
