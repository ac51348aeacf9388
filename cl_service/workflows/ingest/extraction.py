"""The step that embeds the images that have no embedding."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.database import Record
from cl_service.store.ingest import images
from cl_service.store.vectors import embeddings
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
# A process that died had in hand two batches at most, and an image for each decoding thread.
_READ_AHEAD = 32


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    if job.options.get("allow_private_hosts"):  # The user has done as those images' errors ask.
        images.reset(job.database, job.collection_id, "failed", citing="--allow-private-hosts")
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
    _embed(job, images.in_run(job.database, job.collection_id, "embedding", **payload), advance)


def _salvage(job: Job, payload: Payload) -> Iterator[int]:
    from PIL import Image

    waiting = images.in_run(job.database, job.collection_id, "embedding", **payload)
    encoder = encoders.load(job.collection)
    if waiting:  # If it is the model that kills, let that happen while no image is on trial.
        encoder.embed_pictures([Image.new("RGB", (1, 1))])
    for image in waiting[: 2 * encoder.batch_size + _READ_AHEAD]:
        crashes.try_alone(
            job.database,
            image.image_id,
            is_safe=partial(_decodes_safely, job, image),
            work=partial(_embed, job, [image], lambda amount: None),
        )
        yield 1


def _decodes_safely(job: Job, image: Record) -> bool:
    from cl_service.vision.decoding import decode
    from cl_service.vision.files import read_file

    side = encoders.load(job.collection).spec.decoding_side
    allowed = job.options.get("allow_private_hosts", False)
    with suppress(UserError):  # A file that cannot be read fails in the ordinary way.
        data = read_file(image.path or "", allow_private_hosts=allowed)
        return crashes.survives(lambda: decode(data, side))
    return True


def _embed(job: Job, waiting: Sequence[Record], advance: Advance) -> None:
    from cl_service.vision.extraction import extract

    collection = job.collection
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


EXTRACT = Step("extract", "Embedding", "images", "gpu", _plan, _run, _salvage)
