"""Long-term learning on Corel-5k: 25 judgements, after past sessions of 100 each."""

import argparse

import numpy as np

from cl_service.learning.feedback.longterm import METHODS, consolidate
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.training_set import points
from tests.benchmarks.feedback_parts import user
from tests.benchmarks.report import print_table
from tests.data import ENCODERS


def similar_precision(space, tasks):
    """The share of its category among each example's 100 most similar images."""
    vectors = points(space, space.rows)
    hits = [m[np.argsort(-vectors @ vectors[lesson.rows[0]])[1:101]].sum() for m, lesson in tasks]
    return float(np.mean(hits))


def figures(encoder, options):
    embeddings, categories = user.load("corel5k", encoder, "category")
    categories, plain = list(categories.values()), Space(embeddings)
    generator = np.random.default_rng(options.seed)
    tasks = user.sessions(categories, options.sessions, options.seed)
    past = user.past_sessions(plain, categories, options.past, generator)
    careless = user.past_sessions(plain, categories, options.past, generator, wrong=0.1)
    # Every past session of the odd categories is left out, and then those alone are sought.
    searched = np.any(categories[::2], axis=0)
    elsewhere = [lesson for lesson in past if searched[lesson.rows[0]]]
    unsearched = [task for task in tasks if not searched[task[1].rows[0]]]
    cases = {
        "none": ("topics", [], tasks),
        **{
            f"{n}, topics": ("topics", past[:n], tasks)
            for n in (len(past) // 3, len(past) * 2 // 3)
        },
        **{f"{len(past)}, {method}": (method, past, tasks) for method in METHODS},
        f"{len(past)}, topics, a tenth of the judgements wrong": ("topics", careless, tasks),
        "none; odd categories": ("topics", [], unsearched),
        "on even categories, topics; odd categories": ("topics", elsewhere, unsearched),
    }
    found = {}
    for case, (method, lessons, sought) in cases.items():
        space = Space(embeddings, consolidate(plain, lessons, method))
        found[case] = user.mean_quality(space, sought), similar_precision(space, sought)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--past", type=int, default=150)
    parser.add_argument("--sessions", type=int, default=3, help="for each category")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    found = [figures(encoder, options) for encoder in ENCODERS]
    header = [f"{what}, {name}" for name in ENCODERS for what in ("MAP", "similar top 100")]
    rows = [[case, *(figure for own in found for figure in own[case])] for case in found[0]]
    print_table("Long-term learning", ["Past sessions", *header], rows)


if __name__ == "__main__":
    main()
