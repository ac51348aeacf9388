"""Extraction by one and by several single-threaded workers, beside one thread with no broker."""

import argparse
import itertools
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cl_service.workflows.jobs import dispatch
from tests.benchmarks.report import print_table, scratch_service, timed
from tests.commands import COMMAND
from tests.data import ENCODERS, data_path, read_rows
from tests.jobs.processes import Broker, Process, until
from tests.shop import write_manifest

ONE_THREAD = dict.fromkeys(["CL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=512)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--encoder", choices=ENCODERS, default="dinov2")
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)
    photos = [
        {"image": data_path("corel5k") / row["image"]} for row in read_rows("corel5k/train.csv")
    ]
    names = map(str, itertools.count())

    with scratch_service() as service, tempfile.TemporaryDirectory() as folder:

        def rate(count, **extraction):
            """Images a second, from the call to its return, for a collection of their own."""
            collection = service.collection(next(names))
            manifest, _ = write_manifest(Path(folder), photos[:count])
            collection.ingest(manifest, encoder=ENCODERS[options.encoder])
            seconds = timed(lambda: collection.extract(**extraction))
            assert collection.status().ready == count
            return count / seconds

        rate(1)  # Loading the model is not timed, here or on the workers.
        rates = {"No broker, one thread": rate(options.images)}
        with Broker() as broker:
            os.environ["CL_BROKER_URL"] = broker.url
            for count in options.workers:
                with ExitStack() as stack:
                    start_workers(service, count, stack)
                    rate(8 * count, images_per_task=8)
                    rates[f"{count} worker{'s' * (count > 1)}"] = rate(options.images)

    base = list(rates.values())[1] / options.workers[0]
    print_table(
        f"Worker scaling: {options.images:,} Corel photos, {ENCODERS[options.encoder]}",
        ["Run by", "Images/s", "Times one worker"],
        [(name, value, value / base) for name, value in rates.items()],
    )


def start_workers(service, count, stack):
    until(lambda: not service.workers())
    for _ in range(count):
        stack.callback(Process(*COMMAND, "worker", "--threads", 1).kill)
    until(lambda: dispatch.listeners(service.database)["gpu"] == count)


if __name__ == "__main__":
    main()
