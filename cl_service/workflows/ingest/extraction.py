"""The step that embeds the images that have no embedding."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cl_service.arrays import Floats
from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.database import Record
from cl_service.store.ingest import images
from cl_service.store.vectors import embeddings
from cl_service.vision.unreadable import PrivateImageError
from cl_service.workflows import encoders
from cl_service.workflows.jobs import crashes, dispatch
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.training import scoring

if TYPE_CHECKING:
    from cl_service.vision.extraction import Extracted

# The default encoder takes about half a minute over so many on one core.
_IMAGES_PER_TASK = 64
# An accelerator idles while a task's first batch is decoded, so its tasks have many batches.
_IMAGES_PER_ACCELERATED_TASK = 8192


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    if job.files.allow_private_hosts:
        images.reset(job.database, job.collection_id, "failed", PrivateImageError.kind)
    length = job.options.get("images_per_task")
    runs = images.runs(job.database, job.collection_id, "embedding", length or _IMAGES_PER_TASK)
    if len(runs) > 1 and not length and _runs_on_accelerator(job):
        runs = images.runs(
            job.database, job.collection_id, "embedding", _IMAGES_PER_ACCELERATED_TASK
        )
    for run in runs:
        yield {"first": run.first, "last": run.last}, run.size


def _runs_on_accelerator(job: Job) -> bool:
    """Known only without a broker: the worker that plans a task is not the one that does it."""
    return not dispatch.has_broker() and encoders.load(job.collection).device.type != "cpu"


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    waiting = images.in_run(job.database, job.collection_id, "embedding", **payload)
    side = encoders.load(job.collection).spec.decoding_side
    with crashes.guard(job, {image.image_id: image.path for image in waiting}, side) as crashing:
        images.fail(job.database, list(crashing), crashes.REASON)
        _embed(job, [image for image in waiting if image.image_id not in crashing], advance)


def _embed(job: Job, waiting: Sequence[Record], advance: Advance) -> None:
    from cl_service.vision.extraction import extract

    collection = job.collection
    vectors: dict[bytes, Floats] = {}

    def known(digests: list[bytes]) -> dict[bytes, Floats]:
        vectors.update(embeddings.of_contents(job.database, job.collection_id, digests))
        return vectors

    paths = [image.path or "" for image in waiting]
    for results in extract(encoders.load(collection), paths, known, job.files.read):
        for result in results:
            if result.digest and result.embedding is not None:
                vectors[result.digest] = result.embedding.astype(np.float16)
        with collections.writing(job.database, job.collection_id):
            if job.collection.encoder != collection.encoder:
                return
            # Another worker may have stored the same content meanwhile, and equal stays equal.
            known([result.digest for result in results if result.digest])
            _store(job, waiting, results, vectors)
        advance(len(results))


def _store(
    job: Job, waiting: Sequence[Record], results: list["Extracted"], vectors: dict[bytes, Floats]
) -> None:
    read = [(waiting[result.index], result) for result in results]
    settled = images.settle(
        job.database,
        [
            {
                "image_id": image.image_id,
                "path": image.path,
                "modified_ns": image.modified_ns,
                "digest": result.digest and result.digest.hex(),
                "width": result.width,
                "height": result.height,
                "error": result.error,
                "error_kind": result.error_kind,
            }
            for image, result in read
        ],
    )
    good = [
        (image.image_id, image.key, vectors[result.digest])
        for image, result in read
        if image.image_id in settled and result.digest and not result.error
    ]
    embeddings.forget(job.database, job.collection_id, list(settled - {row[0] for row in good}))
    if good:
        ids, keys, rows = zip(*good, strict=True)
        scoring.store_embeddings(
            job.database, job.collection_id, np.array(ids), pa.array(keys), np.stack(rows)
        )


EXTRACT = Step("extract", "Embedding", "images", "gpu", _plan, _run)
