"""Training time and memory, beside Algorithm 1 looped over scikit-learn's LinearSVC.

The paper's size: --images 935000 --labels 7437 --sampled 0
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from cl_service.learning.robust import RobustLearner
from cl_service.workflows import encoders
from tests.benchmarks.learning.peers import algorithm_1
from tests.benchmarks.report import measured, print_table, scratch_service, timed
from tests.benchmarks.synthetic import mixed_collection
from tests.commands import COMMAND
from tests.data import ENCODERS
from tests.learning.worlds import evidence_of

LABELS_PER_BATCH = 256
LARGEST_SAMPLED = 3000


def peer_seconds(embeddings, tags, sampled):
    """Algorithm 1 on all cores, from labels of evenly spread log sizes.

    The time per positive is interpolated between them, and not raised for larger labels.
    """
    sizes = np.diff(tags.indptr)
    wanted = np.geomspace(max(sizes.min(), 5), min(sizes.max(), LARGEST_SAMPLED), sampled)
    columns = np.abs(sizes - wanted[:, None]).argmin(1)

    def one(column):
        return timed(lambda: algorithm_1(embeddings, tags[:, [column]].indices))

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        seconds = np.array(list(pool.map(one, columns)))
    return np.interp(sizes, sizes[columns], seconds / sizes[columns]) @ sizes / os.cpu_count()


def fit_all(evidence):
    learner = RobustLearner().fit(evidence)
    columns = range(len(evidence.names))
    for start in columns[::LABELS_PER_BATCH]:
        learner.learn(columns[start : start + LABELS_PER_BATCH])


def ingest(collection, embeddings, tags, names, encoder):
    folder, by_image = Path(os.environ["CL_HOME"]), tags.tocsr()
    lists = pa.LargeListArray.from_arrays(by_image.indptr, pa.array(names).take(by_image.indices))
    files = [f"{row}.jpg" for row in range(len(embeddings))]
    pq.write_table(pa.table({"image": files, "tags": lists}), folder / "images.parquet")
    np.save(folder / "images.npy", embeddings)
    collection.ingest(
        folder / "images.parquet",
        embeddings=folder / "images.npy",
        encoder=ENCODERS[encoder],
        index=False,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=200_000)
    parser.add_argument("--labels", type=int, default=2000)
    parser.add_argument("--encoder", choices=ENCODERS, default="dinov2")
    parser.add_argument("--sampled", type=int, default=8, help="labels that the peer is timed on")
    options = parser.parse_args()
    embeddings, tags, names = mixed_collection(options.images, options.labels, options.encoder)

    rows, text = [], None
    with scratch_service() as service:
        collection = service.collection()
        ingest(collection, embeddings, tags, names, options.encoder)
        if collection.record.has_text:
            arguments = service.database, collection.record, names
            seconds = timed(lambda: encoders.embed_labels(*arguments))
            rows.append(["Text vectors, once for each name", seconds, "", ""])
            text = encoders.embed_labels(*arguments)
        whole, megabytes = measured(*COMMAND, "train", "--min-images", "5")
    evidence = evidence_of(embeddings, tags, names=names, text=text)
    fitting = timed(lambda: fit_all(evidence))

    peer = peer_seconds(embeddings, tags, options.sampled) if options.sampled else None
    if peer:
        rows.append([f"Algorithm 1 on `LinearSVC`, from {options.sampled} labels", peer, 1, ""])
    rows.append(["Fitting the detectors", fitting, peer / fitting if peer else "", ""])
    rows.append(["The whole `train` command", whole, peer / whole if peer else "", megabytes])
    title = f"Training: {options.images:,} {options.encoder} embeddings, {options.labels:,} labels"
    print_table(title, ["", "Seconds", "Times as fast", "Peak MB"], rows)


if __name__ == "__main__":
    main()
