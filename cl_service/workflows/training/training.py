"""The steps of training: text vectors for the labels, batches of drafts, and their publication.

Drafts are stored as they are made, so an interrupted training resumes. They become concepts in one
transaction, so readers see the old detectors or the new ones.
"""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.ingest import images, labels
from cl_service.store.training import concepts
from cl_service.workflows import encoders
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.training import categorising, curation, judging, rules, scoring
from cl_service.workflows.training.options import TrainOptions
from cl_service.workflows.training.rules import Rules

if TYPE_CHECKING:
    from cl_service.workflows.training.fitting import Fitter

_BATCH = "train"
_LABELS_PER_TASK = 256


def _plan_describe(job: Job) -> Iterator[tuple[Payload, int]]:
    if _is_due(job) and (fitter := _fitter(job)).uses_text:
        new = encoders.unembedded(job.database, job.collection, [t.name for t in fitter.terms])
        yield from _tasks(term.stem for term in fitter.terms if term.name in new)
        examples = categorising.examples_for(fitter.terms)
        if missing := sorted(encoders.unembedded(job.database, job.collection, examples)):
            yield {"stems": [], "examples": missing}, len(missing)


def _describe(job: Job, payload: Payload, advance: Advance) -> None:
    fitter = _fitter(job)
    names = [fitter.terms[column].name for column in _columns(fitter, payload["stems"])]
    names += payload.get("examples", [])
    for start in range(0, len(names), 16):
        advance(len(encoders.embed_labels(job.database, job.collection, names[start : start + 16])))


def _plan_fit(job: Job) -> Iterator[tuple[Payload, int]]:
    if _is_due(job):
        yield from _tasks(_undrafted(job, _fitter(job)))


def _fit(job: Job, payload: Payload, advance: Advance) -> None:
    fitter = _fitter(job)
    if columns := _columns(fitter, payload["stems"]):
        concepts.add_drafts(job.database, job.collection_id, _BATCH, fitter.draft(columns))
    advance(len(payload["stems"]))


def _plan_publish(job: Job) -> Iterator[tuple[Payload, int]]:
    if _is_due(job):
        yield {}, len(concepts.drafted(job.database, job.collection_id, _BATCH))


def _publish(job: Job, payload: Payload, advance: Advance) -> None:
    database, collection_id = job.database, job.collection_id
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        fitter = _fitter(job)
        # Usually none: those whose labels were changed while the others were being learnt.
        for late, _ in _tasks(_undrafted(job, fitter)):
            _fit(job, late, lambda amount: None)
        concepts.discard_drafts(database, collection_id, keep=_outdated(job, fitter))
        curated = rules.load(database, collection_id)
        if curated.log:
            curation.spell_out(
                database, collection_id, curated, labels.in_use(database, collection_id)
            )
        _retire_and_recount(job, fitter, curated)
        # Scoring maps the embeddings afresh, and should not hold the learner's as well.
        del fitter
        _gathered.cache_clear()
        published = scoring.publish_batch(database, collection_id, _BATCH, advance)
        judging.follow_concepts(database, collection_id)
        if not published:  # The lexicon may have changed all the same.
            categorising.assign(database, collection_id)
        collections.update(
            database,
            collection_id,
            trained_at_stamp=_stamp(job),
            train_options=job.options["train"],
        )
    if published:
        images.refresh_statistics(database, "concepts", "concept_names", "matches", "embeddings")


def _retire_and_recount(job: Job, fitter: "Fitter", curated: Rules) -> None:
    gone, counts, respelt = {}, [], {}
    for key, state in concepts.states(job.database, job.collection_id).items():
        if state.kind not in concepts.LABEL_KINDS:
            if key in fitter.column_of:
                job.progress.note(
                    f"{state.name!r} is now a label too, and is learnt from labels and judgements."
                )
            continue
        if not state.active:
            continue
        if key not in fitter.column_of:
            gone[key] = state.concept_id
            continue
        column = fitter.column_of[key]
        now = len(fitter.vocabulary.carriers(column)), fitter.terms[column].labels
        if now != (state.positives, state.labels):
            counts.append({"concept_id": state.concept_id, "positives": now[0], "labels": now[1]})
        if now[1] != state.labels or fitter.terms[column].implied:
            respelt[column] = state.concept_id
    concepts.retire(job.database, job.collection_id, list(gone.values()))
    concepts.revert_to_taught(job.database, [gone[k] for k in gone if curated.head(k) == k])
    concepts.recount(job.database, counts)
    aliases = {n: respelt[c] for c, names in fitter.aliases(list(respelt)).items() for n in names}
    concepts.add_aliases(job.database, job.collection_id, aliases)


def _outdated(job: Job, fitter: "Fitter") -> list[str]:
    """The stems whose concepts are absent, or learnt from evidence that has since changed."""
    states = concepts.states(job.database, job.collection_id)
    return [key for key, n in fitter.column_of.items() if not fitter.is_current(n, states.get(key))]


def _undrafted(job: Job, fitter: "Fitter") -> list[str]:
    drafts = concepts.drafted(job.database, job.collection_id, _BATCH)
    outdated = _outdated(job, fitter)
    return [k for k in outdated if not fitter.is_current(fitter.column_of[k], drafts.get(k))]


def _tasks(stems: Iterable[str]) -> Iterator[tuple[Payload, int]]:
    listed = list(stems)
    for start in range(0, len(listed), _LABELS_PER_TASK):
        some = listed[start : start + _LABELS_PER_TASK]
        yield {"stems": some}, len(some)


def _columns(fitter: "Fitter", stems: list[str]) -> list[int]:
    return [fitter.column_of[key] for key in stems if key in fitter.column_of]


def _stamp(job: Job) -> str:
    """Changes with anything that training depends on."""
    collection = job.collection
    stamps = [str(collection.embeddings_stamp), str(collection.labels_stamp)]
    return json.dumps([*stamps, job.options["train"]], sort_keys=True)


def _is_due(job: Job) -> bool:
    return job.collection.trained_at_stamp != _stamp(job)


def _fitter(job: Job) -> "Fitter":
    return _gathered(job.database, job.collection_id, _stamp(job))


@functools.lru_cache(maxsize=1)
def _gathered(database: Database, collection_id: int, stamp: str) -> "Fitter":
    """Gathered once in each process, for all the tasks that it runs on the same data."""
    from cl_service.workflows.training.fitting import Fitter

    options = TrainOptions(**json.loads(stamp)[-1])
    return Fitter(database, collections.get(database, collection_id), options)


DESCRIBE = Step("describe", "Embedding label names", "labels", "gpu", _plan_describe, _describe)
FIT = Step("fit", "Learning detectors", "labels", "either", _plan_fit, _fit)
PUBLISH = Step("publish", "Scoring", "concepts", "either", _plan_publish, _publish)
