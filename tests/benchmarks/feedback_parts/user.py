"""A simulated user, who judges by known categories, and the categories of the test data."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.strategy import DEFAULT_STRATEGY, Strategy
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
