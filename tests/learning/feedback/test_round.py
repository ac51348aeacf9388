from dataclasses import replace

import numpy as np
import pytest

from cl_service.learning.feedback.kernels import KERNELS
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.selection import CRITERIA
from cl_service.learning.feedback.space import SMALL, Space
from cl_service.learning.feedback.strategy import CLASSIFIERS, Strategy
from cl_service.learning.feedback.vectors import best, unit, widen
from tests.benchmarks.feedback_parts import baseline, user

DEFAULT = Strategy.parse("gp")
STRATEGIES = [
    *CLASSIFIERS,
    *(f"svm+{kernel}" for kernel in KERNELS if kernel != "chi2"),
    *(
        f"svm+{criterion}+diversity+correction"
        for criterion in CRITERIA
        if criterion != "lookahead"
    ),
    "gp+error",
    "mixture+sigmoid",
]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_learns_and_never_asks_twice(clusters, strategy):
    space, categories = clusters
    members = categories[0] | categories[1]
    lesson = Lesson(np.array([np.argmax(own) for own in categories]), np.arange(8) < 2)
    last = user.finish(space, lesson, members, 4, 6, strategy)
    assert len(set(last.lesson.rows)) == 32
    assert user.quality(last, members) > 80  # A random order has about 25.


def test_the_chi2_kernel_learns_from_histograms(clusters):
    space, categories = clusters
    histograms = Space(unit(np.exp(4 * widen(space.embeddings))).astype(np.float16))
    assert user.mean_quality(histograms, user.sessions(categories[:2], 1, 0), strategy="chi2") > 70


@pytest.mark.parametrize("strategy", [*CLASSIFIERS, "svm+error+diversity+correction", "random"])
@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_tiny_collection_is_judged_to_its_end(clusters, strategy, size):
    space, members = Space(clusters[0].embeddings[:size]), np.arange(size) % 2 == 0
    last = user.finish(space, Lesson(), members, 4, 2, strategy)
    assert sorted(last.lesson.rows) == list(range(size))
    assert user.quality(last, members) == 100


def test_only_negatives_rank_their_kind_last(clusters):
    space, (members, *_) = clusters
    lesson = Lesson(np.flatnonzero(members)[:3], np.zeros(3, bool))
    for name in ("gp", "svm"):
        assert not members[Round(space, lesson, Strategy.parse(name)).ranking(100)[0]].any()


@pytest.mark.parametrize("strategy", ["gp", "svm"])
def test_an_example_from_outside_serves_like_one_from_inside(clusters, strategy):
    space, (members, *_) = clusters
    lesson = Lesson(outside=((widen(space.embeddings[members]).mean(0), True),))
    assert user.quality(user.finish(space, lesson, members, 2, 5, strategy), members) > 85


def test_judged_images_end_the_ranking_and_scores_still_descend(clusters):
    space, (members, *_) = clusters
    yes, odd_no = np.flatnonzero(members)[:5], np.flatnonzero(members)[5]
    odd_yes = np.argmin(members)
    lesson = Lesson(np.array([*yes, odd_yes, odd_no]), np.arange(7) < 6)
    rows, scores = Round(space, lesson, DEFAULT).ranking(space.size)
    assert set(rows[:6]) == {*yes, odd_yes}
    assert rows[-1] == odd_no
    assert (np.diff(scores) <= 0).all()


def test_skipped_images_and_copies_are_not_asked_about(clusters):
    embeddings = np.repeat(clusters[0].embeddings[:6], 2, axis=0)
    space = Space(embeddings, pictures=np.arange(12) // 2)
    lesson = Lesson(np.array([0]), np.array([True]), skipped=np.array([3]))
    assert sorted(Round(space, lesson, DEFAULT).questions(12) // 2) == [2, 3, 4, 5]


def test_a_round_depends_on_its_arguments_alone(clusters):
    space, (members, *_) = clusters
    last = user.finish(space, Lesson(), members, 3, 5, "random", seed=4)
    again = Round(Space(space.embeddings), last.lesson, last.strategy, seed=4)
    assert again.questions(5).tolist() == last.questions(5).tolist()
    assert Round(space, last.lesson, last.strategy).questions(5)[0] != last.questions(5)[0]


def test_the_default_beats_an_svc_on_corel(corel):
    space, categories = corel
    tasks, vectors = user.sessions(categories, 1, seed=0), widen(space.embeddings)
    theirs = [
        user.average_precision([*baseline.teach(vectors, lesson.rows, members, 5, 5)][-1], members)
        for members, lesson in tasks
    ]
    assert user.mean_quality(space, tasks) > np.mean(theirs) + 2


@pytest.mark.parametrize("strategy", ["gp", "svm"])
def test_judgements_never_make_a_text_worse(corel, strategy):
    """A category's centre, blurred, stands in for a text that describes it well."""
    space, categories = corel
    generator, curves = np.random.default_rng(0), []
    for members in categories[:20]:
        text = unit(widen(space.embeddings[members]).mean(0)) + generator.normal(
            0, 0.1, space.width
        )
        rounds = list(user.teach(space, Lesson(text=text), members, 4, 3, strategy))
        likeness = widen(space.embeddings) @ text
        assert rounds[0].ranking(10)[0].tolist() == best(likeness, 10).tolist()
        curves.append([user.quality(current, members) for current in rounds])
    assert (np.diff(np.mean(curves, 0)) > 0).all()


def test_a_large_collections_shortlist_holds_the_best_images(corel):
    embeddings, sources = user.enlarged(corel[0].embeddings, 2 * SMALL, np.random.default_rng(0))
    space = Space(embeddings)
    for members, lesson in user.sessions([own[sources] for own in corel[1][:3]], 1, seed=0):
        last = user.finish(space, lesson, members, 3, 5)
        assert len(last.posterior.shortlist()) < space.size / 10
        assert np.isin(last.ranking(100)[0], last.ranking(space.size)[0][:100]).mean() >= 0.95
    weary = replace(last.lesson, skipped=last.posterior.shortlist())
    for name in ("gp", "random"):
        assert len(Round(space, weary, Strategy.parse(name)).questions(5)) == 5
