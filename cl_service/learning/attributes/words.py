"""Items' titles and tags as evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from cl_service.arrays import Floats, Ints
from cl_service.learning.attributes.calibration import MOST_EXAMPLES, calibrate
from cl_service.learning.attributes.examples import Examples
from cl_service.learning.attributes.softmax import Prior, fit_folds

MOST_TERMS = 4096
# The share of the pictures' logits that the words are learnt on top of. With all of them, the
# words would learn too little wherever the pictures are mostly right.
PICTURE_FACTOR = 0.6
TERM_SPREAD, MENTION_SPREAD = 3.5, 0.5
MENTION_LOGITS = 2.0
MENTION_FACTORS = (1.0, 0.25, 0.25, 0.5)
# With no wrong labels, and with nothing else.
SCEPTICISM = (0.2, 8.0)


@dataclass(frozen=True)
class Words:
    """What is written about N items."""

    terms: csr_array
    """(N, V) 1 where an item has a word or a tag."""
    mentions: tuple[csr_array, ...]
    """(N, K) four times: whether it names a value other than as part of a longer one; whether its
    title names it first, and last; and the share of the value's words that the title has."""


class WordModel:
    """Calibrated logits from the words and the pictures together."""

    def __init__(
        self, words: Words, examples: Examples, folds: Ints, looks: Floats, wrong: float
    ) -> None:
        """`looks` (n, K) are the examples' held-out logits by their pictures, which find this
        share of the labels `wrong`.
        """
        terms, mentions = _weighted(words.terms, examples.items), words.mentions
        self._features = hstack([terms, *mentions], "csr", np.float32)
        width, values = self._features.shape[1], looks.shape[1]
        templates = np.zeros((len(mentions), width + 1, values), np.float32)
        for number, template in enumerate(templates):
            np.fill_diagonal(template[terms.shape[1] + number * values :], MENTION_LOGITS)
        spreads = np.full((width, 1), MENTION_SPREAD, np.float32)
        spreads[: terms.shape[1]] = TERM_SPREAD
        factors = np.array(MENTION_FACTORS, np.float32)
        scepticism = float(np.interp(wrong, (0, 1), SCEPTICISM))
        prior = Prior(templates, factors, spreads, spreads[:, :0], scepticism)

        places = np.zeros(len(folds), int)
        places[examples.items] = np.arange(len(examples))
        self._models = fit_folds(
            lambda items: (self._features[items], PICTURE_FACTOR * looks[places[items]]),
            examples,
            folds,
            lambda _: prior,
        )
        tested = examples[:MOST_EXAMPLES]
        held_out = self._logits(tested.items, looks[:MOST_EXAMPLES])
        self.calibration = calibrate(held_out, tested, [PICTURE_FACTOR, 1])

    def __call__(self, items: Ints, looks: Floats) -> Floats:
        """(n, K) for labelled items, from the model that never saw them."""
        return self.calibration.combine(self._logits(items, looks))

    def _logits(self, items: Ints, looks: Floats) -> list[Floats]:
        return [looks, self._models(self._features[items], items)]


def _weighted(terms: csr_array, examples: Ints) -> csr_array:
    """Tf-idf of the terms that are commonest among these items. Long texts are scaled down."""
    counts = np.bincount(terms[examples].indices, minlength=terms.shape[1])
    kept = np.argsort(-counts, kind="stable")[: min(MOST_TERMS, np.count_nonzero(counts))]
    kept.sort()
    weighted = terms[:, kept]
    rarities = 1 + np.log((1 + len(examples)) / (1 + counts[kept]), dtype=np.float32)
    weighted.data = rarities[weighted.indices]
    lengths = np.sqrt(weighted.power(2).sum(1))
    weighted.data /= np.repeat(np.maximum(lengths, np.median(lengths)), np.diff(weighted.indptr))
    return weighted
