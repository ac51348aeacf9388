"""Softmax regression that starts from what is known of the values, and allows for wrong labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.attributes.examples import Examples
from cl_service.learning.attributes.threads import in_parallel

BATCH_ROWS = 1024
EPOCHS = 4
FEWEST_STEPS, MOST_STEPS = 60, 250
RATE = 0.2
FACTOR_SPREAD = 0.7
BIAS_SPREAD = 1.5

Reader = Callable[[Ints], tuple[Any, Any]]
"""Gives some items' features (n, D), dense or sparse, and logits to add to the model's."""


@dataclass(frozen=True)
class Prior:
    """What to expect of the weights: a sum of templates, and Gaussian deviations from it."""

    templates: Floats
    """(J, D + 1, K) whole classifiers, with the biases last. A factor for each is learnt."""
    factors: Floats
    """(J,) the factors to expect."""
    spread: float | Floats
    """The standard deviation of a weight; (D, 1) where it depends on the feature."""
    directions: Floats
    """(D, R) along which the weights deviate further."""
    scepticism: float
    """A label counts half when its probability is this many times its frequency."""


@dataclass(frozen=True)
class FoldModels:
    """For each fold a linear model that never saw it, and last their mean, for unlabelled items."""

    weights: Floats
    """(F + 1, D + 1, K) with the biases last."""
    folds: Ints
    """(N,)"""

    def __call__(self, features: Any, items: Ints) -> Floats:
        """(n, K) the logits of these items, which have these features."""
        folds = self.folds[items]
        if len(items) and folds.min() == folds.max():
            return _logits(features, self.weights[folds[0]])
        logits = np.empty((len(items), self.weights.shape[2]), np.float32)
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            logits[rows] = _logits(features[rows], self.weights[fold])
        return logits


def fit_folds(
    read: Reader, examples: Examples, folds: Ints, prior: Callable[[Examples], Prior]
) -> FoldModels:
    parts = [examples[folds[examples.items] != fold] for fold in range(max(folds.max(), 0) + 1)]
    models = in_parallel(lambda n: _fit(read, parts[n], prior(parts[n]), n), range(len(parts)))
    return FoldModels(np.stack([*models, np.mean(models, 0)]), folds)


def probabilities(logits: Floats) -> Floats:
    """(n, K) the softmax of each row. Unlike SciPy's it is never subnormal, which is slow."""
    shares: Floats = logits - logits.max(1, keepdims=True)
    np.exp(np.maximum(shares, -30, out=shares), out=shares)
    shares /= shares.sum(1, keepdims=True)
    return shares


def _logits(features: Any, weights: Floats) -> Floats:
    logits: Floats = features @ weights[:-1] + weights[-1]
    return logits


def _fit(read: Reader, examples: Examples, prior: Prior, seed: int) -> Floats:
    """(D + 1, K) the most probable weights, by Adam on a bounded number of batches.

    The loss is -log(probability + scepticism × frequency), so a label that the model finds
    implausible has next to no gradient.
    """
    count, rng = len(examples), np.random.default_rng(seed)
    _, rows, values = prior.templates.shape
    templates = prior.templates.reshape(len(prior.factors), -1)
    shapes = [(rows - 1, values), (prior.directions.shape[1], values), values, len(templates)]
    # In units of the prior's standard deviations, so that each is its own penalty's gradient.
    parameters = [np.zeros(shape, np.float32) for shape in shapes]
    moments = [(np.zeros_like(part), np.zeros_like(part)) for part in parameters]

    def weights() -> Floats:
        free, along, biases, factors = parameters
        total: Floats = ((prior.factors + FACTOR_SPREAD * factors) @ templates).reshape(rows, -1)
        total[:-1] += prior.spread * free + prior.directions @ along
        total[-1] += BIAS_SPREAD * biases
        return total

    steps = count and int(np.clip(EPOCHS * count / BATCH_ROWS, FEWEST_STEPS, MOST_STEPS))
    batches: list[Ints] = []
    for step in range(1, steps + 1):
        if count > BATCH_ROWS or step == 1:
            batches = batches or np.array_split(rng.permutation(count), -(-count // BATCH_ROWS))
            batch = examples[batches.pop()]
            features, offsets = read(batch.items)
        errors = probabilities(_logits(features, weights()) + offsets)
        own = np.arange(len(batch)), batch.labels
        trust = errors[own] / (errors[own] + prior.scepticism * batch.chances)
        errors[own] -= 1
        errors *= (trust * (count / len(batch)))[:, None]
        slopes, totals = features.T @ errors, errors.sum(0)
        gradients = (
            prior.spread * slopes,
            prior.directions.T @ slopes,
            BIAS_SPREAD * totals,
            FACTOR_SPREAD * (templates @ np.vstack([slopes, totals]).ravel()),
        )
        rate = RATE * (1 - step / (steps + 1)) * (1 - 0.98**step) ** 0.5 / (1 - 0.8**step)
        for part, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            gradient += part
            mean += 0.2 * (gradient - mean)
            square += 0.02 * (gradient**2 - square)
            part -= rate * mean / (np.sqrt(square) + 1)  # The 1 is the penalty's curvature.
    return weights()
