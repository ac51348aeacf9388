"""A simulated user, who judges by known categories, and the categories of the test data."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.strategy import DEFAULT_STRATEGY, Strategy
from cl_service.learning.feedback.vectors import split, unit, widen
from tests.data import data_path, read_rows


def load(folder, encoder, column):
    """The embeddings of all of `corel5k` or `coco`, and who belongs to each name in `column`."""
    parts = ("train", "test")
    embeddings = np.vstack([np.load(data_path(f"{folder}/{p}.{encoder}.npy")) for p in parts])
    truth = {row["key"]: row[column] for row in read_rows(f"{folder}/truth.csv")}
    keys = [row["key"] for part in parts for row in read_rows(f"{folder}/{part}.csv")]
    members = defaultdict(lambda: np.zeros(len(keys), bool))
    for row, key in enumerate(keys):
        for name in truth[key].split(";"):
            members[name][row] = True
    return embeddings, {
        name: members[name] for name in sorted(members) if members[name].sum() >= 50
    }


def example(members, generator):
    """A lesson of one random member."""
    return Lesson(generator.choice(np.flatnonzero(members), 1), np.ones(1, bool))


def teach(space, lesson, answers, rounds, batch, strategy=DEFAULT_STRATEGY, seed=0):
    """Yields the session before any judgement, then after each round. `answers` is (N,) bool."""
    strategy = Strategy.parse(strategy)
    current = Round(space, lesson, strategy, seed)
    yield current
    for _ in range(rounds):
        asked = current.questions(batch)
        lesson = replace(
            lesson,
            rows=np.append(lesson.rows, asked),
            relevant=np.append(lesson.relevant, answers[asked]),
        )
        current = Round(space, lesson, strategy, seed, current.posterior.start)
        yield current


def average_precision(ranking, members):
    ranks = np.flatnonzero(members[ranking]) + 1
    return 100 * (np.arange(1, len(ranks) + 1) / ranks).sum() / members.sum()


def quality(current, members):
    """The average precision of the whole ranking, judged images included."""
    return average_precision(current.ranking(len(members))[0], members)


def sessions(categories, each, seed):
    """`each` pairs of members and a one-example lesson for every category."""
    generator = np.random.default_rng(seed)
    return [(members, example(members, generator)) for members in categories for _ in range(each)]


def mean_quality(space, tasks, rounds=5, batch=5, strategy=DEFAULT_STRATEGY):
    """The MAP of the sessions' last rankings."""
    ends = ((finish(space, lesson, m, rounds, batch, strategy), m) for m, lesson in tasks)
    return float(np.mean([quality(current, members) for current, members in ends]))


def finish(*arguments, **options):
    *_, last = teach(*arguments, **options)
    return last


def past_sessions(space, categories, count, generator, wrong=0.0):
    """Lessons of ten rounds of ten on random categories, with a share of `wrong` judgements."""
    lessons = []
    for number in generator.integers(len(categories), size=count):
        members = categories[number]
        answers = members ^ (generator.random(len(members)) < wrong)
        lessons.append(finish(space, example(members, generator), answers, 10, 10).lesson)
    return lessons


def enlarged(embeddings, size, generator):
    """`size` variations on real embeddings, each blended with two others, and the row of each."""
    real = widen(embeddings)
    sources = generator.integers(len(real), size=(3, size))
    made = np.empty((size, real.shape[1]), np.float16)
    for rows in split(np.arange(size)):
        own, *others = real[sources[:, rows]]
        made[rows] = unit(own + 0.35 * sum(others))
    return made, sources[0]
