"""The time of a round through Postgres, and what the shortlist of a large collection costs."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.vectors import split, widen
from tests.benchmarks.feedback_parts import baseline, user
from tests.benchmarks.report import print_table, scratch_service, timed
from tests.data import ENCODERS
from tests.shop import write_manifest

SVC_LIMIT = 200_000


class Exhaustive(Space):
    """A large collection's features, with every image scored in every round."""

    def __init__(self, embeddings):
        super().__init__(embeddings)
        self.small = True
        self._smoothed = np.vstack([self.whiten(self.vectors(rows)) for rows in split(self.rows)])


def time_rounds(photos, members):
    """The median seconds of ten rounds of five, of opening the session anew, and its rows."""
    session = photos.feedback(like=str(np.argmax(members)))
    batch, seconds = session.next(5), []
    for _ in range(10):
        start = time.perf_counter()
        session.label({hit.image_id: members[int(hit.key)] for hit in batch})
        batch = session.next(5)
        session.ranking(100)
        seconds.append(time.perf_counter() - start)
    opening = timed(lambda: photos.session().next(5), 3)
    return statistics.median(seconds), opening, [int(row.key) for row in session.judged()]


def speed(embeddings, members):
    with scratch_service() as service, tempfile.TemporaryDirectory() as folder:
        keys = [{"key": row} for row in range(len(embeddings))]
        manifest, vectors = write_manifest(Path(folder), keys, embeddings)
        service.collection().ingest(manifest, embeddings=vectors, index=False)
        ours, opening, judged = time_rounds(service.collection(), members)
    matrix = torch.from_numpy(embeddings)
    one_pass = timed(lambda: matrix @ matrix[0], 7)
    row = [1000 * ours, 1000 * opening, 1000 * one_pass, ours / one_pass]
    if len(embeddings) > SVC_LIMIT:
        return [*row, "", ""]
    wide, machine = widen(embeddings), baseline.machine(gamma=1)
    theirs = timed(lambda: machine.fit(wide[judged], members[judged]).decision_function(wide), 3)
    return [*row, 1000 * theirs, theirs / ours]


def accuracy(embeddings, tasks):
    """MAP after 25 judgements either way, and how much of the exact top 100 the shortlist holds."""
    shortlisted, exhaustive, figures = Space(embeddings), Exhaustive(embeddings), []
    for members, lesson in tasks:
        quick, slow = (user.finish(s, lesson, members, 5, 5) for s in (shortlisted, exhaustive))
        exact = user.finish(exhaustive, quick.lesson, members, 0, 0)
        kept = np.isin(quick.ranking(100)[0], exact.ranking(100)[0]).sum()
        figures.append([user.quality(slow, members), user.quality(exact, members), kept])
    return np.mean(figures, 0).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--encoder", choices=ENCODERS, default="dinov2")
    parser.add_argument("--categories", type=int, default=50, help="for the accuracy")
    options = parser.parse_args()
    real, categories = user.load("corel5k", options.encoder, "category")
    speeds, accuracies = [], []
    for size in options.images:
        embeddings, sources = user.enlarged(real, size, np.random.default_rng(0))
        sought = [members[sources] for members in categories.values()]
        speeds.append([f"{size:,}", *speed(embeddings, sought[0])])
        if options.categories:
            tasks = user.sessions(sought[: options.categories], 1, 0)
            accuracies.append([f"{size:,}", *accuracy(embeddings, tasks)])
    header = ["Images", "Round, ms", "Resuming, ms", "float16 pass, ms", "Passes a round"]
    print_table("A round of feedback", [*header, "SVC, ms", "Times as fast"], speeds)
    header = ["Images", "MAP, all scored", "MAP, shortlist", "Exact top 100 found"]
    print_table("The shortlist, after 25 judgements", header, accuracies)


if __name__ == "__main__":
    main()
