"""The step that fills attributes again when anything that they depend on has changed."""

import hashlib
from collections.abc import Iterator
from dataclasses import fields

from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.attributes import answers, definitions, given, results
from cl_service.store.attributes.definitions import Attribute, Definition
from cl_service.store.ingest import images
from cl_service.workflows.attributes.defining import has_source
from cl_service.workflows.jobs.steps import Job, Payload, Step


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    """One task for all that are due, so that they share the reading and appear together."""
    attributes = []
    for attribute in definitions.of_collection(job.database, job.collection_id):
        if attribute.name not in job.options.get("attributes", [attribute.name]):
            continue
        if has_source(job.database, attribute):
            attributes.append(attribute)
        else:
            job.progress.note(f"The attribute {attribute.name} stays as it is: its table is gone.")
    digests = given.digests(job.database, job.collection_id, attributes) if attributes else []
    stamps = [(a, _stamp(job, a, digest)) for a, digest in zip(attributes, digests, strict=True)]
    if due := {a.name: stamp for a, stamp in stamps if stamp != a.stamp}:
        yield {"stamps": due}, len(due)


def _fill(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.workflows.attributes.items import Items, TooManyValuesError

    database, stamps = job.database, payload["stamps"]
    due = [a for a in definitions.of_collection(database, job.collection_id) if a.name in stamps]
    items, found = Items(database, job.collection, due), []
    for attribute in due:
        try:
            found.append(items.fill(attribute, stamps[attribute.name]))
        except TooManyValuesError as error:
            if attribute.stamp is None:
                definitions.remove(database, attribute.attribute_id)
            if "attributes" in job.options:
                raise
            job.progress.note(f"{error.cause} It stays as it is.")
        advance(1)
    with collections.writing(database, job.collection_id):
        for result in found:
            results.replace(database, result)
    images.refresh_statistics(database, "attributes", "item_values", "attribute_answers")


def _stamp(job: Job, attribute: Attribute, digest: str) -> str:
    collection = job.collection
    settings = [getattr(attribute, field.name) for field in fields(Definition)]
    data = collection.embeddings_stamp, collection.labels_stamp, digest
    state = repr([settings, data, answers.count(job.database, attribute)])
    return hashlib.sha256(state.encode()).hexdigest()


STEPS = [Step("fill", "Filling in", "attributes", "either", _plan, _fill)]
