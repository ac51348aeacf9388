"""The step that builds a large collection's index for similarity search."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from cl_service.errors import Error
from cl_service.progress import Advance
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.vectors import matrix, similarity_index
from cl_service.workflows.jobs.steps import Job, Payload, Step

# Signs suffice if their best 300, a third of what a search takes, hold 98% of the neighbours.
_CANDIDATES = 300
_LEAST_RECALL = 0.98


def build(database: Database, collection: CollectionRecord) -> None:
    """Index the embeddings' signs if a sample shows that they suffice, and else the embeddings."""
    from cl_service.learning import signs
    from cl_service.learning.scoring import mean_of

    vectors = matrix.load(database, collection.collection_id).vectors
    centre = mean_of(vectors)[: similarity_index.MAX_SIGNS].cpu().numpy()
    if signs.recall(vectors, centre, _CANDIDATES) >= _LEAST_RECALL:
        similarity_index.build_on_signs(database, collection, centre)
    elif collection.dimensions <= similarity_index.MAX_VECTOR_DIMENSIONS:
        similarity_index.build_on_vectors(database, collection)


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    collection = job.collection
    if similarity_index.is_due(job.database, collection):
        yield {}, collection.images


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    built = threading.Event()

    def report() -> None:
        reported = 0
        with suppress(Error):  # The build itself will report a lost server.
            while not built.wait(1):
                done = max(similarity_index.built_so_far(job.database), reported)
                advance(done - reported)
                reported = done

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        build(job.database, job.collection)
    finally:
        built.set()
        reporter.join()


INDEX = Step("index", "Indexing for similarity search", "images", "cpu", _plan, _run)
