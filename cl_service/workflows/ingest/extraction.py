"""The step that embeds the images that have no embedding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pgvector import HalfVector

from cl_service.arrays import Floats
from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import image_states
from cl_service.store.ingest.image_states import WaitingImage
from cl_service.store.vectors import embeddings, next_embeddings
from cl_service.store.vectors.next_embeddings import Embedded
from cl_service.vision.unreadable import PrivateImageError
from cl_service.workflows import encoders
from cl_service.workflows.jobs import crashes, dispatch
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.training import scoring

if TYPE_CHECKING:
    from cl_service.vision.encoder import Encoder
    from cl_service.vision.extraction import Extracted

# The default encoder takes about half a minute over so many on one core.
_IMAGES_PER_TASK = 64
# An accelerator idles while a task's first batch is decoded, so its tasks have many batches.
_IMAGES_PER_ACCELERATED_TASK = 8192


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    if job.files.allow_private_hosts:
        image_states.reset(job.database, job.collection_id, "failed", PrivateImageError.kind)
    collection, length = job.collection, job.options.get("images_per_task")
    if collection.next_encoder and "revision" not in collection.next_encoder:
        return  # Its embeddings come ready.
    waiting_for = _waiting_for(collection)
    runs = image_states.runs(
        job.database, job.collection_id, waiting_for, length or _IMAGES_PER_TASK
    )
    if len(runs) > 1 and not length and _runs_on_accelerator(collection):
        runs = image_states.runs(
            job.database, job.collection_id, waiting_for, _IMAGES_PER_ACCELERATED_TASK
        )
    for run in runs:
        yield {"first": run.first, "last": run.last}, run.size


def _waiting_for(collection: CollectionRecord) -> image_states.Waiting:
    """During a change of encoder, every image waits for an embedding of the new one."""
    return "next embedding" if collection.next_encoder else "embedding"


def _encoder(collection: CollectionRecord) -> "Encoder":
    return encoders.load(replace(collection, encoder=collection.next_encoder or collection.encoder))


def _runs_on_accelerator(collection: CollectionRecord) -> bool:
    """Known only without a broker: the worker that plans a task is not the one that does it."""
    return not dispatch.has_broker() and _encoder(collection).device.type != "cpu"


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.vision.extraction import Extracted

    collection = job.collection
    waiting = image_states.in_run(
        job.database, job.collection_id, _waiting_for(collection), **payload
    )
    side = _encoder(collection).spec.decoding_side
    with crashes.guard(job, {image.image_id: image.path for image in waiting}, side) as crashing:
        failed = [
            (i, Extracted(0, error=crashes.REASON)) for i in waiting if i.image_id in crashing
        ]
        _keep(job, collection, failed, {})
        _embed(job, collection, [i for i in waiting if i.image_id not in crashing], advance)


def _embed(
    job: Job, collection: CollectionRecord, waiting: Sequence[WaitingImage], advance: Advance
) -> None:
    from cl_service.vision.extraction import extract

    vectors: dict[bytes, Floats] = {}

    def known(digests: list[bytes]) -> dict[bytes, Floats]:
        if not collection.next_encoder:
            vectors.update(embeddings.of_contents(job.database, job.collection_id, digests))
        return vectors

    paths = [image.path or "" for image in waiting]
    for results in extract(_encoder(collection), paths, known, job.files.read):
        for result in results:
            if result.digest and result.embedding is not None:
                vectors[result.digest] = result.embedding.astype(np.float16)
        with collections.writing(job.database, job.collection_id):
            # Another worker may have stored the same content meanwhile, and equal stays equal.
            known([result.digest for result in results if result.digest])
            _keep(job, collection, [(waiting[result.index], result) for result in results], vectors)
        advance(len(results))


def _keep(
    job: Job,
    collection: CollectionRecord,
    read: list[tuple[WaitingImage, "Extracted"]],
    vectors: dict[bytes, Floats],
) -> None:
    """Store what reading these images gave, unless the collection's encoders have changed since."""
    rows = [_as_row(image, result, vectors) for image, result in read]
    if not rows:
        return
    with collections.writing(job.database, job.collection_id):
        now = job.collection
        if (now.encoder, now.next_encoder) != (collection.encoder, collection.next_encoder):
            return
        if collection.next_encoder:
            next_embeddings.put(job.database, collection, rows)
        else:
            store(job.database, job.collection_id, rows)


def _as_row(image: WaitingImage, result: "Extracted", vectors: dict[bytes, Floats]) -> Embedded:
    outcome = {
        "image_id": image.image_id,
        "path": image.path,
        "modified_ns": image.modified_ns,
        "digest": result.digest and result.digest.hex(),
        "width": result.width,
        "height": result.height,
        "error": result.error,
        "error_kind": result.error_kind,
    }
    if result.error or not result.digest or result.appearance is None:
        return Embedded(image.image_id, image.key, outcome, None, None)
    appearance, embedding = HalfVector(result.appearance), HalfVector(vectors[result.digest])
    return Embedded(image.image_id, image.key, outcome, appearance, embedding)


def store(database: Database, collection_id: int, rows: Sequence[Embedded]) -> None:
    """Make pending images ready or failed, by what reading their files gave."""
    keys = image_states.settle(database, [row.outcome for row in rows if row.outcome])
    good = [
        (row.image_id, keys[row.image_id], row.embedding.to_numpy(), row.appearance.to_numpy())
        for row in rows
        if row.image_id in keys and row.embedding and row.appearance
    ]
    embeddings.forget(database, collection_id, list(keys.keys() - {row[0] for row in good}))
    if good:
        ids, names, vectors, appearances = zip(*good, strict=True)
        scoring.store_embeddings(
            database,
            collection_id,
            np.array(ids),
            pa.array(names),
            np.array(vectors, np.float16),
            np.array(appearances, np.float16),
        )


EXTRACT = Step("extract", "Embedding", "images", "gpu", _plan, _run)
