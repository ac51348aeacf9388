"""Which images to ask about. A criterion gives each candidate a cost, and the lowest are asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit, log_ndtr

from cl_service.arrays import Bools, Floats, Ints
from cl_service.learning.feedback.posterior import Posterior
from cl_service.learning.feedback.vectors import best

CONTENDERS = 100
"""How many of the cheapest candidates the dearer steps consider."""
WITNESSES = 300
"""How many candidates near the boundary stand for the collection in a look ahead."""
REFITS = 20
CRITERION_SHARE = 0.5
"""Brinker's λ: the weight of the criterion against that of the angle."""


class Model(Protocol):
    posterior: Posterior

    def scores_if(self, row: int, relevant: bool, rows: Ints) -> Floats:
        """The scores of `rows` after one more judgement."""


@dataclass(frozen=True)
class Candidates:
    """The unjudged images that may be asked about, and how many are wanted."""

    rows: Ints
    scores: Floats
    count: int
    model: Model
    generator: np.random.Generator


Criterion = Callable[[Candidates], Floats]


def random(candidates: Candidates) -> Floats:
    return candidates.generator.random(len(candidates.rows))


def relevant(candidates: Candidates) -> Floats:
    return -candidates.scores


def uncertainty(candidates: Candidates) -> Floats:
    return np.abs(candidates.scores)


def error(candidates: Candidates) -> Floats:
    """Roy and McCallum's error reduction: the error expected after refitting with the answer."""
    nearest = best(-uncertainty(candidates), max(WITNESSES, candidates.count))
    witnesses = candidates.rows[nearest[:WITNESSES]]
    tried = nearest[: max(REFITS, candidates.count)]
    errors = np.zeros(len(tried))
    for number, place in enumerate(tried):
        for answer, sign in ((True, 1), (False, -1)):
            scores = candidates.model.scores_if(candidates.rows[place], answer, witnesses)
            chance = expit(2 * sign * candidates.scores[place])
            errors[number] += chance * expit(-2 * np.abs(scores)).mean()
    costs = np.full(len(candidates.rows), np.inf)
    costs[tried] = (errors - errors.min()) / max(np.ptp(errors), 1e-12)
    return costs


def lookahead(candidates: Candidates) -> Floats:
    """Error reduction in closed form, for a whole batch.

    Each pick is the doubtful image whose answer would most reduce the posterior variance of the
    other doubtful images, given the picks before it: so picks are typical, and unlike each other.
    """
    nearest = best(-uncertainty(candidates), max(WITNESSES, candidates.count))
    contenders = min(max(CONTENDERS, candidates.count), len(nearest))
    covariance = candidates.model.posterior.covariance(candidates.rows[nearest]).astype(float)
    spread = 1 + covariance.diagonal()
    margins = candidates.scores[nearest] / np.sqrt(spread)
    # Logarithms, so that images far from the boundary keep an order instead of all being zero.
    doubt = -(margins**2) / 2
    doubt = np.exp(doubt - doubt.max()) / spread
    information = -(margins**2) - log_ndtr(margins) - log_ndtr(-margins)
    information = 2 * information[:contenders]
    covariance = covariance[:contenders]
    costs = np.full(len(candidates.rows), np.inf)
    for number in range(candidates.count):
        variance = 1 + covariance.diagonal()
        pick = np.argmax(information + np.log(covariance**2 @ doubt / variance + 1e-300))
        costs[nearest[pick]], information[pick] = number, -np.inf
        # A yes or no tells less than the score itself would.
        covariance -= np.outer(covariance[:, pick], covariance[pick]) / (1.3 * variance[pick])
    return costs


CRITERIA: dict[str, Criterion] = {
    criterion.__name__: criterion for criterion in (lookahead, uncertainty, relevant, error, random)
}


def correct_boundary(candidates: Candidates, answers: Bools) -> Candidates:
    """Moves zero two ranks down the unjudged images for each yes, and two up for each no."""
    rank = 0
    for answer in answers:
        rank = max(0, rank + (2 if answer else -2))
    boundary = candidates.scores[best(candidates.scores, rank + 1)[-1]]
    return replace(candidates, scores=candidates.scores - boundary)


def diversify(costs: Floats, count: int, similarities: Callable[[Ints], Floats]) -> Ints:
    """Brinker's angle diversity. `similarities` gives the kernel matrix of some candidates."""
    places = best(-costs, max(CONTENDERS, count))
    gram = similarities(places)
    lengths = np.sqrt(gram.diagonal())
    cosines = np.abs(gram) / lengths / lengths[:, None]
    costs, closest = CRITERION_SHARE * costs[places], np.zeros(len(places))
    picks = np.empty(count, int)
    for number in range(count):
        pick = picks[number] = np.argmin(costs + (1 - CRITERION_SHARE) * closest)
        costs[pick], closest = np.inf, np.maximum(closest, cosines[pick])
    return places[picks]
