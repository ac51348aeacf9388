import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge

from cl_service.learning.feedback import distillation
from cl_service.learning.feedback.distillation import THRESHOLD, distil
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.vectors import best
from tests.benchmarks.feedback_parts import user


def saved_scores(current):
    return current.space.response(*distil(current))


@pytest.mark.parametrize("strategy", ["gp", "svm+diversity"])
def test_a_saved_concept_ranks_like_its_session(corel, strategy):
    """A category has about 50 members here. Beyond them, the scores are all but tied."""
    space, categories = corel
    shared = {50: [], 100: []}
    for members, lesson in user.sessions(categories[::3], 1, seed=0):
        last = user.finish(space, lesson, members, 5, 10, strategy)
        scores = saved_scores(last)
        for top, shares in shared.items():
            shares.append(np.isin(last.ranking(top)[0], best(scores, top)).mean())
    assert np.mean(shared[50]) >= 0.9
    assert np.mean(shared[100]) >= 0.85


def test_a_concept_with_several_looks_keeps_them(clusters):
    space, categories = clusters
    centres = np.array([space.originals(np.flatnonzero(own)).mean(0) for own in categories[:3]])
    lesson = Lesson(detectors=(20 * centres, np.full(3, -5, np.float32)))
    current = user.finish(space, lesson, np.any(categories[:3], axis=0), 1, 3)
    after = saved_scores(current)
    assert np.isin(current.ranking(100)[0], best(after, 100)).sum() >= 90
    assert all(np.median(after[own]) > THRESHOLD for own in categories[:3])


@pytest.mark.parametrize(("rounds", "least_f1"), [(0, 0.35), (5, 0.6)])
def test_matches_and_probabilities_are_sensible(corel, rounds, least_f1):
    space, categories = corel
    tasks = user.sessions(categories[::3], 1, seed=0)
    truth = np.array([members for members, _ in tasks])
    scores = np.array([saved_scores(user.finish(space, own, m, rounds, 5)) for m, own in tasks])
    matched = scores >= THRESHOLD
    assert np.mean(2 * (matched & truth).sum(1) / (matched.sum(1) + truth.sum(1))) > least_f1
    assert expit(scores[matched]).mean() == pytest.approx(truth[matched].mean(), abs=0.15)


@pytest.mark.parametrize("count", [10, 200])
def test_the_ridge_fit_is_scikit_learns_with_fewer_or_more_rows_than_dimensions(count):
    rng = np.random.default_rng(0)
    vectors, targets, importance = (
        rng.normal(size=(count, 30)),
        rng.random(count),
        rng.random(count),
    )
    weights, bias = distillation._ridge(vectors, targets, importance)
    peer = Ridge(distillation.RIDGE).fit(vectors, targets, importance)
    assert [*weights, bias] == pytest.approx([*peer.coef_, peer.intercept_], abs=1e-4)
