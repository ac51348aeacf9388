"""One round of a session: a ranking and the next questions, from the lesson so far alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from cl_service.arrays import Floats, Ints
from cl_service.learning.feedback import selection
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.posterior import SHORTLIST, Posterior
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.start import Start
from cl_service.learning.feedback.strategy import Strategy
from cl_service.learning.feedback.training_set import TrainingSet, points
from cl_service.learning.feedback.vectors import best, split

NEIGHBOURHOOD = 500
START_WORTH = 20
"""The number of judgements at which a classifier with no prior counts as much as the start."""


class Round:
    """Equal arguments give equal results. `start` may be handed on from the round before."""

    def __init__(
        self,
        space: Space,
        lesson: Lesson,
        strategy: Strategy,
        seed: int = 0,
        start: Start | None = None,
    ) -> None:
        self.space, self.lesson, self.strategy, self.seed = space, lesson, strategy, seed
        self.posterior = Posterior(space, lesson, start)

    def ranking(self, count: int) -> tuple[Ints, Floats]:
        """The best rows and their scores. A judgement puts its image above or below all others."""
        if self.space.small or 4 * count <= SHORTLIST:
            rows, scores = self._shortlist
        else:
            rows, scores = self._scored(self.posterior.shortlist(count))
        verdicts = np.zeros(len(rows))
        verdicts[np.searchsorted(rows, self.lesson.rows)] = np.where(self.lesson.relevant, 1, -1)
        places = best(scores + verdicts * (np.ptp(scores) + 1), count)
        # Judged images borrow their neighbour's score where their own would break the order.
        shown, verdicts = scores[places], verdicts[places]
        shown[verdicts >= 0] = np.maximum.accumulate(shown[verdicts >= 0][::-1])[::-1]
        return rows[places], np.minimum.accumulate(shown)

    def questions(self, count: int) -> Ints:
        """The rows to judge next, never of a picture that was already asked about."""
        asked = np.concatenate([self.lesson.rows, self.lesson.skipped])
        generator = np.random.default_rng([self.seed, len(asked)])
        rows, scores = self._shortlist
        if not self.space.small and self.strategy.criterion is selection.random:
            wanted = min(self.space.size, SHORTLIST + count + len(asked))
            rows, scores = self._scored(generator.choice(self.space.size, wanted, replace=False))
        elif not self.space.small and len(rows) < 2 * (len(asked) + count):
            rows, scores = self._scored(self.posterior.shortlist(len(asked) + count))
        pictures, places = np.unique(self.space.pictures[rows], return_index=True)
        # Shuffled, so that a session with nothing to go on does not begin with the first rows.
        places = generator.permutation(places[~np.isin(pictures, self.space.pictures[asked])])
        rows, scores, count = rows[places], scores[places], min(count, len(places))
        if count == 0:
            return rows[:0]
        candidates = selection.Candidates(rows, scores, count, self, generator)
        if self.strategy.correction:
            candidates = selection.correct_boundary(candidates, self.lesson.relevant)
        costs = self.strategy.criterion(candidates)
        if not self.strategy.diversity:
            return rows[best(-costs, count)]

        def similarities(places: Ints) -> Floats:
            return self.strategy.kernel(*[points(self.space, rows[places])] * 2)

        return rows[selection.diversify(costs, count, similarities)]

    def scores(self, rows: Ints) -> Floats:
        """Positive on the relevant side of the strategy's classifier."""
        return self._scorer(rows)

    def scores_if(self, row: int, relevant: bool, rows: Ints) -> Floats:
        lesson = replace(
            self.lesson,
            rows=np.append(self.lesson.rows, row),
            relevant=np.append(self.lesson.relevant, relevant),
        )
        if self._problem is None:
            return Posterior(self.space, lesson, self.posterior.start).scores(rows)
        training = replace(
            self._problem,
            judged=np.vstack([self._problem.judged, points(self.space, np.array([row]))]),
            relevant=np.append(self._problem.relevant, relevant),
        )
        return self._fit(training)(rows)

    @cached_property
    def _shortlist(self) -> tuple[Ints, Floats]:
        return self._scored(self.posterior.shortlist())

    def _scored(self, rows: Ints) -> tuple[Ints, Floats]:
        rows = rows if self.space.small else np.union1d(rows, self.lesson.rows)
        return rows, self.scores(rows)

    @cached_property
    def _scorer(self) -> Callable[[Ints], Floats]:
        return self.posterior.scores if self._problem is None else self._fit(self._problem)

    @cached_property
    def _problem(self) -> TrainingSet | None:
        """None where the Gaussian process ranks: it alone can do without both kinds of answer."""
        answers = self.lesson.answers
        if self.strategy.classifier is None or answers.all() or not answers.any():
            return None
        judged = points(self.space, self.lesson.rows)
        outside = np.zeros((len(self.lesson.outside), judged.shape[1]), np.float32)
        for point, (vector, _) in zip(outside, self.lesson.outside, strict=True):
            point[: len(vector)] = vector
        others = np.setdiff1d(self.posterior.shortlist(), self.lesson.rows)
        nearby = others[best(self.posterior.scores(others), NEIGHBOURHOOD)]
        return TrainingSet(
            np.vstack([judged, outside]), answers, points(self.space, nearby), self.strategy.kernel
        )

    def _fit(self, training: TrainingSet) -> Callable[[Ints], Floats]:
        assert self.strategy.classifier is not None
        scorer, start = self.strategy.classifier(training), self.posterior.start
        # Log-odds of ±4 weigh as much as a margin of ±1.
        trust = 0 if start.log_odds is None else START_WORTH / len(training.judged) / 4

        def score(rows: Ints) -> Floats:
            scores = [scorer(points(self.space, part)) for part in split(rows)]
            return (np.concatenate(scores) + trust * start[rows]) / (1 + 4 * trust)

        return score
