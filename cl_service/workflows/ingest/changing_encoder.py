"""Changing a collection's encoder. All that the old one made stays until the new is ready.

An ingest records the next encoder, and its embeddings are kept apart as they come. One transaction
then swaps them in and learns the concepts again.
"""

import functools
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from cl_service import parquet_pictures
from cl_service.errors import ConfirmationError, UserError
from cl_service.progress import Advance, Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import image_states, removal, sources
from cl_service.store.training import applied
from cl_service.store.vectors import next_embeddings, similarity_index
from cl_service.workflows.ingest import extraction
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.training import applying, scoring


def begin(
    database: Database, collection: CollectionRecord, encoder: dict[str, Any], yes: bool
) -> None:
    users = collections.targets_of(database, collection.collection_id)
    names = [collections.get(database, i).name for i in users if i != collection.collection_id]
    if names and not yes:
        raise ConfirmationError(
            f"The concepts of {collection.name!r} answer for {', '.join(map(repr, names))}, which "
            "will have none of their matches until it has the new encoder too. Its judgements stay."
        )
    collections.update(database, collection.collection_id, next_encoder=encoder)
    next_embeddings.drop_unusable(database, collections.get(database, collection.collection_id))


def require_files(database: Database, collection: CollectionRecord) -> None:
    """Fail before hours of embedding, if it is plain that some images will get no new vector."""
    if not collection.next_encoder:
        return
    collection_id, has_model = collection.collection_id, "revision" in collection.next_encoder
    for run in image_states.runs(database, collection_id, "next embedding", 100_000):
        for image in image_states.in_run(
            database, collection_id, "next embedding", run.first, run.last
        ):
            path = parquet_pictures.file_of(image.path or "/")
            has_file = not path.startswith("/") or os.path.isfile(path)  # noqa: PTH113 (never raises)
            if image.status == "ready" and not (has_model and has_file):
                reason = f"The image {image.key!r} has no new vector, and no file to embed."
                _give_up(database, collection_id, reason)


def step(training: list[Step]) -> Step:
    """The step that swaps the new embeddings in, and runs `training` in the same transaction."""
    run = functools.partial(_switch, training)
    return Step("switch", "Changing the encoder", "images", "gpu", _plan_switch, run)


def _plan_switch(job: Job) -> Iterator[tuple[Payload, int]]:
    if (collection := job.collection).next_encoder:
        yield {}, collection.images


def _switch(training: list[Step], job: Job, payload: Payload, advance: Advance) -> None:
    database, collection_id = job.database, job.collection_id
    if not job.collection.next_encoder:
        return
    lost, example = next_embeddings.losses(database, collection_id)
    if lost and not job.options.get("allow_missing"):
        _give_up(
            database,
            collection_id,
            f"{lost:,} of the images got no new embedding, such as {example}",
        )
    # Beforehand, since dropping it keeps readers out until the transaction ends.
    similarity_index.drop(database, collection_id)
    linked = {end for link in applied.paused(database, collection_id) for end in link}
    with collections.writing(database, *linked, *collections.targets_of(database, collection_id)):
        if not (encoder := job.collection.next_encoder):
            return
        removal.clear_embeddings(database, collection_id)
        collections.update(database, collection_id, encoder=encoder, next_encoder=None)
        sources.take_next_embeddings(database, collection_id)
        image_states.reset(database, collection_id, "ready")
        image_states.reset(database, collection_id, "failed")
        for batch in next_embeddings.take(database, collection_id):
            _store(job, batch)
            advance(len(batch))
        if "revision" not in encoder:
            left = image_states.in_run(database, collection_id, "embedding", 0, 2**63 - 1)
            image_states.fail(
                database, [i.image_id for i in left], "The new encoder gave it no vector."
            )
        for part in training:
            for task, _ in list(part.plan(job)):
                part.run(job, task, lambda amount: advance(0))
        _resume_links(job)


def _store(job: Job, batch: list[next_embeddings.Embedded]) -> None:
    extraction.store(job.database, job.collection_id, batch)
    if ready := [
        (r.image_id, r.key, r.embedding.to_numpy()) for r in batch if not r.outcome and r.embedding
    ]:
        ids, keys, vectors = zip(*ready, strict=True)
        image_states.set_ready(job.database, list(ids))
        scoring.store_embeddings(
            job.database,
            job.collection_id,
            np.array(ids),
            pa.array(keys),
            np.array(vectors, np.float16),
        )


def _resume_links(job: Job) -> None:
    for link in applied.paused(job.database, job.collection_id):
        target, source = (collections.get(job.database, end) for end in link)
        if target.encoder == source.encoder:
            with suppress(UserError):
                applying.apply(job.database, target, source, Progress())
                continue
        job.progress.note(
            f"The concepts of {source.name!r} will answer for {target.name!r} again once both "
            "have the same encoder."
        )


def _give_up(database: Database, collection_id: int, reason: str) -> NoReturn:
    """The new embeddings that there are stay, for another attempt."""
    collections.update(database, collection_id, next_encoder=None)
    raise UserError(
        f"{reason} The collection keeps its encoder, its embeddings and its concepts.",
        "Bring the files back and run the command again, or leave those images out with "
        "`learn --change-encoder --allow-missing`.",
    )
