"""The step that groups near-duplicate images."""

from collections.abc import Iterator

import numpy as np

from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.vectors import duplicates, matrix
from cl_service.workflows.jobs.steps import Job, Payload, Step


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    collection = job.collection
    if collection.duplicates_found_at_stamp != collection.embeddings_stamp:
        yield {}, collection.images


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.learning.duplicates import join_groups, near_duplicate_groups

    collection = job.collection
    stored = matrix.load(job.database, job.collection_id)
    leaders = join_groups(near_duplicate_groups(stored.vectors), stored.fingerprints)
    grouped = np.bincount(leaders)[leaders] > 1
    ids = stored.image_ids
    with collections.writing(job.database, job.collection_id):
        duplicates.replace(job.database, job.collection_id, ids[grouped], ids[leaders[grouped]])
        collections.update(
            job.database, job.collection_id, duplicates_found_at_stamp=collection.embeddings_stamp
        )
    advance(collection.images)


DUPLICATES = Step("duplicates", "Finding near-duplicates", "images", "cpu", _plan, _run)
