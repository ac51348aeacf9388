"""The default model: a Gaussian-process classifier whose prior mean is the session's start."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.propagation import propagate
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.start import RARE, Start
from cl_service.learning.feedback.vectors import best, split, widen

# The prior standard deviation of each part of a score, against a judgement's noise of one:
FEATURE_SCALE = 4.0  # for the linear kernel on features, and again for the Gaussian one,
TERM_SCALE = 5.0  # for the terms of long-term learning,
BIAS_SCALE = 2.0  # for how common the concept is,
START_SCALE = 0.3  # and for the weight of the start, so that judgements decide how far it holds.

LOG_ODDS_PER_DEVIATION = 3.4
"""Twice the usual 1.7 between probit and logit: on real categories the model doubts too much."""
SHORTLIST = 1536


class _Inputs(NamedTuple):
    features: Floats
    others: Floats
    """The learned terms and the start's log-odds, each times its scale."""


class Posterior:
    """A score is the posterior mean: positive where an image is more likely relevant than not."""

    def __init__(self, space: Space, lesson: Lesson, start: Start | None = None) -> None:
        self.space = space
        self.start = start or Start(space, lesson)
        self._answers = lesson.answers
        self._trust = 0.0 if self.start.log_odds is None else START_SCALE

        outside = np.array([vector for vector, _ in lesson.outside]).reshape(-1, space.width)
        inside = self._inputs(lesson.rows)
        self._judged = _Inputs(
            np.vstack([inside.features, space.whiten(widen(outside))]),
            np.pad(inside.others, [(0, len(outside)), (0, 0)]),
        )
        # A text or a concept has no score for an image from outside, so that starts at even odds.
        log_odds = np.append(self.start[lesson.rows], [0.0 if self._trust else RARE] * len(outside))
        deviation = (1 + 2 * FEATURE_SCALE**2 + BIAS_SCALE**2) ** 0.5
        prior_weight = deviation / LOG_ODDS_PER_DEVIATION
        covariance = _kernel(self._judged, self._judged).astype(np.float64)
        fit = propagate(covariance, prior_weight * log_odds, self._answers)
        self._coefficients, self._factor = map(widen, fit)
        weights = self._coefficients @ self._judged.others
        self._term_weights = TERM_SCALE * weights[:-1]
        self._start_weight = prior_weight + self._trust * float(weights[-1])

    def scores(self, rows: Ints) -> Floats:
        parts = [
            _feature_kernel(self.space.features(part), self._judged.features) @ self._coefficients
            for part in split(rows)
        ]
        scores: Floats = np.concatenate(parts) + self._start_weight * self.start[rows]
        return scores + self._term_scores[rows] if len(self._term_weights) else scores

    def covariance(self, rows: Ints) -> Floats:
        """(n, n) of the scores of `rows`."""
        inputs = self._inputs(rows)
        explained = _kernel(inputs, self._judged) @ self._factor.T
        return _kernel(inputs, inputs) - explained @ explained.T

    def log_odds(self, rows: Ints) -> Floats:
        """Scores scaled by the uncertainty of the leading ones, which keeps their order."""
        scores = self.scores(rows)
        variance = self.covariance(rows[best(scores, 200)]).diagonal().mean()
        log_odds: Floats = LOG_ODDS_PER_DEVIATION * scores / np.sqrt(1 + variance)
        if self._trust:
            return log_odds
        # Examples are chosen, not drawn at random as the model takes them to be: the neighbours of
        # the first few are likelier than it believes, and many do not make the concept common.
        youth = 2 / (1 + max(len(self._answers), 1))
        excess = 2 * (1 - youth) if self._answers.all() else 0.0
        return (1 + youth / 2) * log_odds + 4.2 * youth - excess

    def shortlist(self, count: int = 0) -> Ints:
        """Ascending rows that very probably hold the `count` best, and a sample of the next ones.

        The sample thins out with depth, so that it crosses the boundary of any common concept.
        """
        count = max(SHORTLIST, 4 * count)
        if self.space.small or 4 * count >= self.space.size:
            return self.space.rows
        estimates = self._estimates
        samples = [step * best(estimates[::step], SHORTLIST // 8) for step in (16, 256)]
        # A bar that about twice as many pass, set on a sample, spares a partial sort of them all.
        bar = estimates[16 * best(estimates[::16], count // 8)[-1]]
        above = np.flatnonzero(estimates >= bar)
        if len(above) < count:
            above = self.space.rows
        return np.unique(np.concatenate([above[best(estimates[above], count)], *samples]))

    @cached_property
    def _estimates(self) -> Floats:
        """(N,) roughly the scores, from the sketch. The Gaussian kernel is taken as linear."""
        direction = self._coefficients @ self._judged.features
        estimates = self.space.estimate(1.5 * FEATURE_SCALE**2 * direction)
        if len(self._term_weights):
            estimates += self._term_scores
        if self.start.log_odds is not None:
            estimates += self._start_weight * self.start.log_odds
        return estimates

    @cached_property
    def _term_scores(self) -> Floats:
        return np.asarray(self.space.terms @ self._term_weights)

    def _inputs(self, rows: Ints) -> _Inputs:
        terms = TERM_SCALE * self.space.terms[rows].toarray()
        others = np.column_stack([terms, self._trust * self.start[rows]])
        return _Inputs(self.space.features(rows), others)


def _feature_kernel(left: Floats, right: Floats) -> Floats:
    cosines = left @ right.T
    return FEATURE_SCALE**2 * (cosines + np.exp(2 * (cosines - 1))) + BIAS_SCALE**2


def _kernel(left: _Inputs, right: _Inputs) -> Floats:
    return _feature_kernel(left.features, right.features) + left.others @ right.others.T
