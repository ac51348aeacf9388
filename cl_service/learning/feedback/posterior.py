"""The default model: a Bayesian linear classifier whose prior is what the session started from."""

from functools import cached_property

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.propagation import propagate
from cl_service.learning.feedback.rows import best, split, widen
from cl_service.learning.feedback.space import Space

# Prior standard deviations of the weights, against a judgement's noise of one.
FEATURE_SCALE = 4.0
LOCAL_SCALE = 4.0
SHARPNESS = 2.0
TERM_SCALE = 5.0
BIAS_SCALE = 2.0
START_SCALE = 0.3
"""Of the weight on the start's log-odds, so that judgements decide how far to trust it."""

LOGIT_PER_PROBIT = 1.7
PRIOR_LOG_ODDS = -3.0
"""Concepts are rare: with no more to go on, one image in twenty is relevant."""
TEXT_SLOPE, TEXT_CROSSING = 1.6, 2.85
"""Log-odds per standard deviation of an image's likeness to the text, and where they are even."""
SHORTLIST = 1536


class Start:
    """The log-odds of every image before any judgement: from a concept, from text, or constant."""

    def __init__(self, space: Space, lesson: Lesson) -> None:
        self.log_odds: Floats | None = None
        if lesson.detectors is not None:
            self.log_odds = np.asarray(space.response(*lesson.detectors))
        elif lesson.text is not None:
            likeness = np.asarray(space.response(lesson.text[None], np.zeros(1, np.float32)))
            standard = (likeness - likeness.mean()) / max(likeness.std(), 1e-6)
            self.log_odds = TEXT_SLOPE * (standard - TEXT_CROSSING)

    def __getitem__(self, rows: Ints) -> Floats:
        if self.log_odds is None:
            return np.full(len(rows), PRIOR_LOG_ODDS, np.float32)
        return self.log_odds[rows]


class Posterior:
    """A Gaussian process with a linear kernel on features, learned terms and the start's score.

    A score is the posterior mean: positive where an image is more likely relevant than not.
    """

    def __init__(self, space: Space, lesson: Lesson, start: Start | None = None) -> None:
        self.space = space
        self.start = start or Start(space, lesson)
        self._trust = 0.0 if self.start.log_odds is None else START_SCALE
        self._prior_scale = (1 + FEATURE_SCALE**2 + LOCAL_SCALE**2 + BIAS_SCALE**2) ** 0.5
        self._prior_scale /= LOGIT_PER_PROBIT

        outside = np.array([vector for vector, _ in lesson.outside]).reshape(-1, space.width)
        # The start has no score for an image outside the collection, so it is given even odds.
        even = 0.0 if self._trust else PRIOR_LOG_ODDS
        log_odds = np.concatenate([self.start[lesson.rows], np.full(len(outside), even)])
        terms = np.zeros((len(outside), space.terms.shape[1]))
        self._judged = np.vstack(
            [
                self._inputs(lesson.rows),
                self._join(space.whiten(widen(outside)), terms, np.full(len(outside), even)),
            ]
        )
        prior = self._kernel(self._judged, self._judged).astype(np.float64)
        coefficients, factor = propagate(prior, self._prior_scale * log_odds, lesson.answers)
        self._coefficients = coefficients.astype(np.float32)
        self._factor = factor.astype(np.float32)
        weights = self._coefficients @ self._judged
        self._direction = FEATURE_SCALE * weights[: space.width]
        self._term_weights = TERM_SCALE * weights[space.width : -2]
        self._start_weight = self._prior_scale + self._trust * float(weights[-2])
        self._bias = BIAS_SCALE * float(weights[-1])

    def scores(self, rows: Ints) -> Floats:
        judged = self._judged[:, : self.space.width] / FEATURE_SCALE
        scores = np.concatenate(
            [
                features @ self._direction + _local(features @ judged.T) @ self._coefficients
                for features in map(self.space.features, split(rows))
            ]
        )
        scores += self._bias
        if len(self._term_weights):
            scores += self._term_scores[rows]
        return scores + self._start_weight * self.start[rows]

    def covariance(self, rows: Ints) -> Floats:
        """(n, n) of the scores of `rows`."""
        inputs = self._inputs(rows)
        explained = self._kernel(inputs, self._judged) @ self._factor.T
        return np.asarray(self._kernel(inputs, inputs) - explained @ explained.T)

    def log_odds(self, rows: Ints) -> Floats:
        """Scores scaled by the uncertainty of the leading ones, which keeps their order."""
        scores = self.scores(rows)
        variance = self.covariance(rows[best(scores, 200)]).diagonal().mean()
        return np.asarray(LOGIT_PER_PROBIT * scores / np.sqrt(1 + variance))

    def shortlist(self, count: int = 0) -> Ints:
        """Ascending rows that very probably hold the `count` best, and a sample of the next ones.

        The sample thins out with depth, so that it crosses the boundary of any common concept.
        """
        if self.space.small:
            return self.space.rows
        estimates = self._estimates
        strides = (16, 256)
        samples = [stride * best(estimates[::stride], SHORTLIST // 8) for stride in strides]
        count = max(SHORTLIST, 4 * count)
        # A bar set on a sample spares a partial sort of the whole collection.
        bar = estimates[16 * best(estimates[::16], count // 8)[-1]]
        above = np.flatnonzero(estimates >= bar)
        if len(above) < count:
            above = self.space.rows
        return np.unique(np.concatenate([above[best(estimates[above], count)], *samples]))

    @cached_property
    def _estimates(self) -> Floats:
        estimates = self.space.estimate(self._direction)
        if len(self._term_weights):
            estimates += self._term_scores
        if self.start.log_odds is not None:
            estimates += self._start_weight * self.start.log_odds
        return estimates

    @cached_property
    def _term_scores(self) -> Floats:
        return np.asarray(self.space.terms @ self._term_weights)

    def _inputs(self, rows: Ints) -> Floats:
        terms = self.space.terms[rows].toarray()
        return self._join(self.space.features(rows), terms, self.start[rows])

    def _join(self, features: Floats, terms: Floats, log_odds: Floats) -> Floats:
        parts = FEATURE_SCALE * features, TERM_SCALE * terms, self._trust * log_odds[:, None]
        return np.hstack([*parts, np.full((len(features), 1), BIAS_SCALE)], dtype=np.float32)

    def _kernel(self, left: Floats, right: Floats) -> Floats:
        width = self.space.width
        products = left[:, :width] @ right[:, :width].T
        rest = left[:, width:] @ right[:, width:].T
        return np.asarray(products + _local(products / FEATURE_SCALE**2) + rest)


def _local(cosines: Floats) -> Floats:
    return LOCAL_SCALE**2 * np.exp(SHARPNESS * (cosines - 1))
