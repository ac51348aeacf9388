"""The step that turns captions into words and phrases."""

from collections.abc import Iterator

from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.ingest import images, labels
from cl_service.workflows.jobs.steps import Job, Payload, Step

_CAPTIONS_PER_TASK = 5_000


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    runs = images.runs(job.database, job.collection_id, "phrases", _CAPTIONS_PER_TASK)
    if not runs:
        return
    from cl_service.sources.text.captions import PARSER_HINT, load_parser

    if not load_parser().finds_phrases:
        job.progress.note(PARSER_HINT)
        runs = images.runs(job.database, job.collection_id, "words", _CAPTIONS_PER_TASK)
    for run in runs:
        yield {"first": run.first, "last": run.last}, run.size


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.cores import usable_cores
    from cl_service.sources.text.captions import load_parser

    parser = load_parser()
    waiting = images.in_run(job.database, job.collection_id, "phrases", **payload)
    results = parser.parse([image.caption for image in waiting], usable_cores())
    parsed = [
        {"image_id": i.image_id, "caption": i.caption, "words": r.words, "phrases": r.phrases}
        for i, r in zip(waiting, results, strict=True)
    ]
    notations = {pair for result in results for pair in result.notations}
    with collections.writing(job.database, job.collection_id):
        labels.set_parsed(job.database, job.collection_id, parsed, parser.finds_phrases)
        labels.add_notations(job.database, job.collection_id, notations)
    advance(len(waiting))


PARSE = Step("parse", "Parsing captions", "captions", "cpu", _plan, _run)
