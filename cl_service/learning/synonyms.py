"""Labels that seem to mean the same, by their words and their pictures together.

Neither is enough alone: `man` and `woman` are alike as words, and `dial` and `watch` in pictures.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from sklearn.preprocessing import normalize

from cl_service.arrays import Floats, Ints

LEAST_SCORE = 0.6

Likeness = Callable[[Ints, Ints], Floats]
"""How alike two arrays of labels are as words, pair by pair, up to 1."""


class Pair(NamedTuple):
    first: int
    second: int
    score: float
    pictures: float
    words: float


def find_synonyms(neighbours: Ints, correlations: Floats, words: Likeness) -> list[Pair]:
    """Pairs of the L labels, likeliest first.

    `neighbours` and `correlations` (L, k) say whose detectors respond alike.
    """
    first = np.repeat(np.arange(len(neighbours)), neighbours.shape[1])
    ends, places = np.unique(np.sort([first, neighbours.ravel()], 0), axis=1, return_index=True)
    by_pictures, by_words = correlations.ravel()[places].clip(0), words(*ends).clip(0)
    scores = np.cbrt(by_pictures * by_words**2)
    columns = (*ends, scores, by_pictures, by_words)
    pairs = map(Pair._make, zip(*(column.tolist() for column in columns), strict=True))
    return sorted((pair for pair in pairs if pair.score >= LEAST_SCORE), key=lambda p: -p.score)


def likeness_by_text(vectors: Floats) -> Likeness:
    """By the labels' text vectors (L, d), seen from their centre."""
    centred = normalize(vectors - vectors.mean(0))
    return lambda ones, others: np.array(
        [centred[one] @ centred[other] for one, other in zip(ones, others, strict=True)]
    )


def likeness_by_use(labels: csc_array, slots: csr_array) -> Likeness:
    """By the labels (N, L) that they come with, and by the places that they take in phrases.

    `slots` (L, S) counts how often each fills a slot such as `riding _`. Those count double,
    since a surfer comes with a surfboard but cannot take its place. There may be none.
    """
    carried = labels.astype(np.float32)
    together, sizes, count = (carried.T @ carried).tocoo(), carried.sum(0), labels.shape[0]
    # Positive pointwise mutual information, smoothed against rare pairs.
    expected = sizes[together.row] * sizes[together.col] / count + 0.5
    together.data = np.log(np.maximum(together.data / expected, 1)) * (together.row != together.col)
    views = [csr_array(normalize(view)) for view in (together, slots.log1p()) if view.shape[1]]

    def likeness(ones: Ints, others: Ints) -> Floats:
        cosines = [(view[ones] * view[others]).sum(1) for view in views]
        return np.asarray(np.average(cosines, axis=0, weights=(1, 2)[: len(views)]))

    return likeness
