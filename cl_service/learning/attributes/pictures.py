"""Items' pictures as evidence, and what the names of the values say about them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.attributes.calibration import MOST_EXAMPLES, calibrate
from cl_service.learning.attributes.examples import Examples
from cl_service.learning.attributes.softmax import FoldModels, Prior, fit_folds

SAMPLE_ROWS = 4096
# A cautious model and a flexible one, as the spread of a typical item's logits and the scepticism.
# Held-out examples decide how much each counts. Very many examples need only one model.
SETTINGS = ((1.5, 5.0), (8.0, 0.5))
MANY_EXAMPLES, SETTINGS_FOR_MANY = 20_000, ((5.0, 0.5),)
NAME_SPREAD = 1.8
NAME_FACTOR = 1.5
FREQUENCY_FACTOR = 0.5


@dataclass(frozen=True)
class Pictures:
    """The pictures of N items. Those of item i are `vectors[rows[starts[i] : starts[i + 1]]]`."""

    vectors: Floats
    rows: Ints
    starts: Ints

    @classmethod
    def one_each(cls, vectors: Floats) -> "Pictures":
        return cls(vectors, np.arange(len(vectors)), np.arange(len(vectors) + 1))

    @property
    def present(self) -> Bools:
        """(N,) which items have a picture."""
        return np.diff(self.starts) > 0

    def means(self, items: Ints) -> Floats:
        """(n, d) float32, the mean embedding of each of these items. All must have a picture."""
        starts = self.starts[items]
        sizes = self.starts[items + 1] - starts
        ends = sizes.cumsum()
        places = np.repeat(starts - ends + sizes, sizes) + np.arange(sizes.sum())
        vectors: Floats = self.vectors.take(self.rows[places], axis=0).astype(np.float32)
        if len(vectors) == len(items):
            return vectors
        shares = np.repeat(1 / sizes, sizes).astype(np.float32)
        means: Floats = csr_array((shares, np.arange(len(shares)), np.append(0, ends))) @ vectors
        return means


class PictureModel:
    """Calibrated logits from the items' mean embeddings."""

    def __init__(self, pictures: Pictures, names: Floats, examples: Examples, folds: Ints) -> None:
        """`names` (P, K, d) are the text vectors of the values, in P wordings. P may be 0."""
        self._pictures, self._names = pictures, names
        present = np.flatnonzero(pictures.present)
        sample = pictures.means(present[:: 1 + len(present) // SAMPLE_ROWS])
        self.mean = sample.mean(0)
        self._sample = sample - self.mean
        self._contrasts = [self._contrast(wording) for wording in names]
        self._directions = np.zeros((len(self.mean), 0), np.float32)
        if len(names):
            self._directions = NAME_SPREAD / names.shape[1] ** 0.5 * self._contrast(names.mean(0))

        fitted = [
            fit_folds(self._read, examples, folds, partial(self._prior, *setting))
            for setting in (SETTINGS_FOR_MANY if len(examples) > MANY_EXAMPLES else SETTINGS)
        ]
        # Without a model of frequencies alone, a column of chance would pass for wrong labels.
        blind = np.zeros_like(fitted[0].weights)
        for fold, weights in enumerate(blind):
            weights[-1] = np.log(
                examples[folds[examples.items] != fold].frequencies(len(weights.T))
            )
        expected = [1 / len(fitted)] * len(fitted) + [0]
        fitted.append(FoldModels(blind, folds))
        tested = examples[:MOST_EXAMPLES]
        features, _ = self._read(tested.items)
        held_out = [models(features, tested.items) for models in fitted]
        self.calibration = calibrate(held_out, tested, expected)
        self.models = FoldModels(self.calibration.combine([m.weights for m in fitted]), folds)

    def __call__(self, items: Ints) -> Floats:
        """(n, K) for labelled items, from the model that never saw them."""
        return self.models(self._read(items)[0], items)

    def _read(self, items: Ints) -> tuple[Floats, int]:
        means = self._pictures.means(items)
        means -= self.mean
        return means, 0

    def _prior(self, spread: float, scepticism: float, examples: Examples) -> Prior:
        """A value starts from the similarity to its name, and from its frequency.

        Values also deviate more along the directions in which their names differ, which is how a
        few examples of a colour ignore all else that they show.
        """
        wordings, values, width = self._names.shape
        templates = np.zeros((2 * wordings + 1, width + 1, values), np.float32)
        factors = np.zeros(len(templates), np.float32)
        for number, contrast in enumerate(self._contrasts):
            templates[number, :-1], factors[number] = contrast, NAME_FACTOR / wordings
            usual = self._names[number] @ self.mean  # Which names suit the whole collection.
            templates[wordings + number, -1] = (usual - usual.mean()) / (2 * usual.std() + 1e-6)
        templates[-1, -1], factors[-1] = np.log(examples.counts(values) + 0.5), FREQUENCY_FACTOR
        length = float(np.sqrt(np.vecdot(self._sample, self._sample).mean())) + 1e-3
        return Prior(templates, factors, spread / length, self._directions, scepticism)

    def _contrast(self, vectors: Floats) -> Floats:
        """(d, K) directions whose responses sum to zero over the values, and have unit variance."""
        contrasts = (vectors - vectors.mean(0)).T
        scaled: Floats = contrasts / ((self._sample @ contrasts).std() + 1e-4)
        return scaled
