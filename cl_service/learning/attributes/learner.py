"""Every item's likeliest value, and how far each given value is to be doubted.

Pictures are learnt first, and words then learn what the pictures leave open. An item with a label
is always judged by models that never saw it.
"""

from dataclasses import dataclass

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.attributes.assessment import Assessment, assess
from cl_service.learning.attributes.calibration import MOST_EXAMPLES
from cl_service.learning.attributes.examples import UNKNOWN, Labels, choose
from cl_service.learning.attributes.pictures import PictureModel, Pictures
from cl_service.learning.attributes.softmax import probabilities
from cl_service.learning.attributes.threads import in_parallel
from cl_service.learning.attributes.words import WordModel, Words

WORD_EXAMPLES = 50_000
CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Estimate:
    """For N items. One without a picture has `UNKNOWN` and NaN throughout."""

    predicted: Ints
    """The likeliest value, found without the item's own. Where the words bear a given value out
    but the picture speaks against it, it is the picture's."""
    probability: Floats
    """That the given value is right or, where there is none, the predicted one."""
    doubt: Floats
    """That the given value is wrong, by the picture alone. NaN where there is none."""
    assessment: Assessment | None
    """None if there are too few examples to tell."""


def estimate(
    pictures: Pictures,
    labels: Labels,
    names: Floats | None = None,
    words: Words | None = None,
    seed: int = 0,
) -> Estimate:
    """`names` (P, K, d) are the text vectors of the K values, in P wordings."""
    count, present = len(labels.given), pictures.present
    predicted = np.full(count, UNKNOWN)
    probability, doubt = np.full((2, count), np.nan, np.float32)
    examples, folds = choose(labels, present, seed)
    if not (len(examples) or (present.any() and labels.values and (words or names is not None))):
        return Estimate(predicted, probability, doubt, None)
    if names is None:
        names = np.empty((0, labels.values, pictures.vectors.shape[1]), np.float32)

    by_picture = PictureModel(pictures, names, examples, folds)
    some = examples[: WORD_EXAMPLES if words else MOST_EXAMPLES]
    held_out = np.concatenate(in_parallel(by_picture, _chunks(some.items)))
    by_words = words and WordModel(words, some, folds, held_out, by_picture.calibration.wrong)
    calibration = (by_words or by_picture).calibration

    def shares_of(items: Ints, looks: Floats) -> Floats:
        return probabilities(by_words(items, looks) if by_words else looks)

    counts, frequencies = examples.counts(labels.values), examples.frequencies(labels.values)
    # Good and Turing's estimate of the share of values that nobody has named. Whoever lists values
    # without examples is taken to have listed them all.
    unseen = float((counts == 1).sum() / (len(examples) + 1)) if counts.all() else 0.0

    def predict(items: Ints) -> None:
        looks = by_picture(items)
        shares = shares_of(items, looks)
        best = shares.argmax(1)
        predicted[items] = best
        probability[items] = shares[np.arange(len(items)), best] * (1 - unseen)

        rows = np.flatnonzero(labels.given[items] != UNKNOWN)
        stated, given = items[rows], labels.given[items[rows]]
        seen, chances = probabilities(looks[rows]), frequencies[given]
        own = seen[np.arange(len(rows)), given]
        doubt[stated] = by_picture.calibration.doubt(own, chances)
        overall = calibration.doubt(shares[rows, given], chances)
        probability[stated] = 1 - np.maximum(doubt[stated], overall)
        against = (best[rows] == given) & (own < chances)
        predicted[stated[against]] = seen[against].argmax(1)

    in_parallel(predict, _chunks(np.flatnonzero(present)[folds[present].argsort(kind="stable")]))
    tested = np.flatnonzero(counts[some.labels[:MOST_EXAMPLES]] > bool(unseen))
    shares = shares_of(some.items[tested], held_out[tested])
    blanks = probability[present & (folds < 0)]
    assessment = assess(shares, some[tested], calibration, unseen, blanks)
    return Estimate(predicted, probability, doubt, assessment)


def _chunks(items: Ints) -> list[Ints]:
    return np.array_split(items, 1 + len(items) // CHUNK_ROWS)
