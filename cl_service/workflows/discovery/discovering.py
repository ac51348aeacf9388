"""The steps of discovery, and when `learn` takes them unasked."""

from collections.abc import Iterator

from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.training import discoveries
from cl_service.workflows import encoders
from cl_service.workflows.discovery.words import built_in
from cl_service.workflows.jobs.steps import Job, Payload, Step

# Labels give next to nothing when they give fewer visual concepts than this,
_FEW_CONCEPTS = 5
# which are on less than this share of the images.
_LITTLE_LABELLED = 0.05
# With fewer images, there is too little to find to be worth the wait for the text side.
_FEWEST_IMAGES = 30
# `learn` looks again when the collection has grown or shrunk by this share.
_CHANGED_COLLECTION = 0.1
_PROMPTS_PER_TASK = 256


def _is_due(job: Job) -> bool:
    """`discover` always runs. `learn` finds concepts where there are none, and keeps them up."""
    if "train" not in job.options:
        return True
    database, collection = job.database, job.collection
    run = discoveries.latest_run(database, job.collection_id)
    if run and run.stamps == discoveries.stamps_of(collection):
        return False
    if run and discoveries.any_retired(database, job.collection_id):
        return True
    if not collection.has_text or len(collections.sources_of(database, job.collection_id)) > 1:
        return False
    labelled = discoveries.label_counts(database, job.collection_id)
    if len(labelled) >= _FEW_CONCEPTS or sum(labelled) >= _LITTLE_LABELLED * collection.images:
        return False
    embedded = _count_embedded(job)
    changed = not run or abs(embedded - run.embedded) >= _CHANGED_COLLECTION * run.embedded
    return changed and embedded >= _FEWEST_IMAGES


def _count_embedded(job: Job) -> int:
    from cl_service.store.vectors import matrix

    return len(matrix.load(job.database, job.collection_id).image_ids)


def _plan_words(job: Job) -> Iterator[tuple[Payload, int]]:
    if job.collection.has_text and _is_due(job):
        new = encoders.unembedded_texts(job.database, job.collection, built_in().prompts)
        for start in range(0, len(new), _PROMPTS_PER_TASK):
            some = new[start : start + _PROMPTS_PER_TASK]
            yield {"prompts": some}, len(some)


def _embed_words(job: Job, payload: Payload, advance: Advance) -> None:
    prompts = payload["prompts"]
    for start in range(0, len(prompts), 32):
        some = prompts[start : start + 32]
        advance(len(encoders.embed_texts(job.database, job.collection, some)))


def _plan_discover(job: Job) -> Iterator[tuple[Payload, int]]:
    if _is_due(job) and (embedded := _count_embedded(job)):
        yield {"images": embedded}, embedded


def _discover(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.workflows.discovery import updating

    database = job.database
    with collections.writing(database, *collections.targets_of(database, job.collection_id)):
        collection = job.collection
        groups = "train" not in job.options and (job.options["groups"] or not collection.has_text)
        updating.update(database, collection, groups, job.options.get("min_images"))
    advance(payload["images"])


STEPS = [
    Step("words", "Embedding everyday words, once", "words", "gpu", _plan_words, _embed_words),
    Step("discover", "Discovering concepts", "images", "either", _plan_discover, _discover),
]
