"""The step that embeds the images that have no embedding."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cl_service.arrays import Floats
from cl_service.progress import Advance
from cl_service.store import collections, embeddings, images
from cl_service.store.database import Rows
from cl_service.workflows import encoders, scoring
from cl_service.workflows.steps import Job, Payload, Step

if TYPE_CHECKING:
    from cl_service.vision.extraction import Extracted

_IMAGES_PER_TASK = 128


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    for run in images.runs(job.database, job.collection_id, "embedding", _IMAGES_PER_TASK):
        yield {"first": run.first, "last": run.last}, run.size


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.vision.extraction import extract

    collection = job.collection
    waiting = images.in_run(job.database, job.collection_id, "embedding", **payload)
    vectors: dict[bytes, Floats] = {}

    def known(digests: list[bytes]) -> dict[bytes, Floats]:
        vectors.update(embeddings.of_contents(job.database, job.collection_id, digests))
        return vectors

    for results in extract(
        encoders.load(collection),
        [image.path or "" for image in waiting],
        known,
        allow_private_hosts=job.options.get("allow_private_hosts", False),
    ):
        for result in results:
            if result.digest and result.embedding is not None:
                vectors[result.digest] = result.embedding.astype(np.float16)
        with collections.writing(job.database, job.collection_id):
            if job.collection.encoder != collection.encoder:
                return
            _store(job, waiting, results, vectors)
        advance(len(results))


def _store(
    job: Job, waiting: Rows, results: list["Extracted"], vectors: dict[bytes, Floats]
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


EXTRACT = Step("Embedding", "images", "gpu", _plan, _run)
