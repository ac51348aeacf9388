import numpy as np
import pytest

from cl_service.learning.feedback import longterm
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.training_set import points
from cl_service.learning.feedback.vectors import unit
from tests.benchmarks.feedback_parts import user


def test_the_factored_update_is_the_dense_formula():
    generator = np.random.default_rng(0)
    factor = unit(generator.standard_normal((12, 5)))
    dense = factor @ factor.T
    for _ in range(6):
        judged, relevant = generator.choice(12, 6, replace=False), np.arange(6) < 4
        averaging, signs = np.eye(12), np.zeros(12)
        averaging[np.ix_(judged[relevant], judged[relevant])] = 1 / relevant.sum()
        signs[judged] = np.where(relevant, 1, -longterm.REPULSION)
        merged = averaging @ dense @ averaging.T + longterm.REINFORCEMENT * np.outer(signs, signs)
        dense = (1 - longterm.RATE) * dense + longterm.RATE * merged
        factor = longterm.gram_update(factor, judged, relevant)
        assert factor @ factor.T == pytest.approx(dense)


@pytest.mark.parametrize("method", longterm.METHODS)
def test_each_method_draws_categories_together_within_a_bounded_width(clusters, method):
    space, categories = clusters
    lessons = user.past_sessions(space, categories, 12, np.random.default_rng(0))
    learned = longterm.consolidate(space, lessons, method)
    assert learned.vectors.shape[1] <= space.width + longterm.MAX_TERMS

    def separation(seen):
        vectors = points(seen, seen.rows)
        same = np.array(categories).T @ np.array(categories)
        return (vectors @ vectors.T)[same].mean() - (vectors @ vectors.T)[~same].mean()

    assert separation(Space(space.embeddings, learned)) > separation(space) + 0.05


def test_sessions_without_a_relevant_image_teach_nothing(clusters):
    lesson = Lesson(np.arange(3), np.zeros(3, bool))
    assert len(longterm.consolidate(clusters[0], [lesson]).rows) == 0


def test_sessions_that_seek_one_thing_share_a_term(clusters):
    space, categories = clusters
    tasks = user.sessions(categories[:2], 3, seed=0)
    lessons = [user.finish(space, lesson, members, 4, 10).lesson for members, lesson in tasks]
    assert longterm.consolidate(space, lessons).vectors.shape[1] == space.width + 2


@pytest.mark.parametrize(("wrong", "gain", "cost"), [(0, 8, 1), (0.1, 3, 2)])
def test_past_sessions_help_their_categories_and_spare_the_others(corel, wrong, gain, cost):
    space, categories = corel
    searched, others = categories[:8], categories[8:]
    lessons = user.past_sessions(space, searched, 16, np.random.default_rng(0), wrong)
    wiser = Space(space.embeddings, longterm.consolidate(space, lessons))
    for tasks, least in (
        (user.sessions(searched, 2, 1), gain),
        (user.sessions(others, 1, 1), -cost),
    ):
        assert user.mean_quality(wiser, tasks) - user.mean_quality(space, tasks) > least
