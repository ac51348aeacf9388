"""The step that builds a large collection's index for similarity search."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from cl_service.errors import UserError
from cl_service.progress import Advance
from cl_service.store import embeddings
from cl_service.workflows.steps import Job, Payload, Step


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    collection = job.collection
    if embeddings.wants_index(job.database, collection):
        yield {}, collection.images


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    built = threading.Event()

    def report() -> None:
        reported = 0
        with suppress(UserError):  # The build itself will tell of a lost server.
            while not built.wait(1):
                done = max(embeddings.indexed_so_far(job.database), reported)
                advance(done - reported)
                reported = done

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        embeddings.build_index(job.database, job.collection)
    finally:
        built.set()
        reporter.join()


INDEX = Step("Indexing for similarity search", "images", "cpu", _plan, _run)
