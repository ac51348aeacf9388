"""The tables of the RETIN slides, on Corel-5k: classifiers, kernels and selection strategies."""

import argparse
import time

import numpy as np

from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.strategy import Strategy
from tests.benchmarks.feedback_parts import user
from tests.benchmarks.report import print_table
from tests.data import ENCODERS

FIXED_TRAINING = {
    "Classifiers": ["bayes", "knn", "svm", "gp"],
    "Kernels": [f"svm+{k}" for k in ("linear", "polynomial", "sigmoid", "triangular", "gaussian")],
    "Semi-supervised classifiers": ["svm", "tsvm", "mixture", "fields"],
}
SELECTIONS = [
    "svm+random",
    "svm+relevant",
    "svm+uncertainty",
    "svm+error",
    "svm+uncertainty+diversity",
    "svm+error+diversity",
    "svm+uncertainty+diversity+correction",
    "svm+error+diversity+correction",
    "gp+uncertainty",
    "gp+lookahead",
]


def measured(current, members):
    ranking = current.ranking(len(members))[0]
    return user.average_precision(ranking, members), float(members[ranking[:100]].sum())


def trained(space, lessons, strategy):
    figures = []
    for members, lesson in lessons:
        start = time.perf_counter()
        current = Round(space, lesson, Strategy.parse(strategy))
        quality = measured(current, members)
        milliseconds = 1000 * (time.perf_counter() - start)
        wrong = 100 * ((current.scores(space.rows) > 0) != members).mean()
        figures.append([*quality, wrong, milliseconds])
    return [strategy, *np.mean(figures, 0)[:3].tolist(), float(np.median(figures, 0)[3])]


def taught(space, tasks, strategy, rounds, batch):
    start = time.perf_counter()
    figures = [
        measured(user.finish(space, lesson, members, rounds, batch, strategy), members)
        for members, lesson in tasks
    ]
    milliseconds = 1000 * (time.perf_counter() - start) / len(tasks) / rounds
    return [*np.mean(figures, 0).tolist(), milliseconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=ENCODERS, default="dinov2")
    parser.add_argument("--every", type=int, default=2, help="take every n-th category")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    embeddings, categories = user.load("corel5k", options.encoder, "category")
    tasks = user.sessions(list(categories.values())[:: options.every], 1, options.seed)
    space, generator = Space(embeddings), np.random.default_rng(options.seed)

    lessons = []
    for members, lesson in tasks:
        rows = np.union1d(lesson.rows, generator.choice(space.size, 199, replace=False))
        lessons.append((members, Lesson(rows, members[rows])))
    header = ["Method", "MAP", "Top 100", "Error %", "ms"]
    for title, strategies in FIXED_TRAINING.items():
        rows = [trained(space, lessons, strategy) for strategy in strategies]
        print_table(f"{title}, from one example and 199 random judgements", header, rows)
    rows = [
        [name, *taught(space, tasks, name, 10, 5), taught(space, tasks, name, 20, 10)[0]]
        for name in SELECTIONS
    ]
    header = ["Strategy", "MAP at 50", "Top 100 at 50", "ms a round", "MAP at 200"]
    print_table("Selection", header, rows)


if __name__ == "__main__":
    main()
