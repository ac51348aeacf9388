"""The step that turns captions into words and phrases."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cl_service.progress import Advance
from cl_service.sources.limits import PARSED_CHARACTERS
from cl_service.sources.text.labels import stem
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.ingest import image_states, labels, lexicons
from cl_service.store.ingest.lexicons import StoredLexicon
from cl_service.store.judging import judgements, rules
from cl_service.workflows.jobs.steps import Job, Payload, Step

if TYPE_CHECKING:
    from cl_service.sources.text.lexicon import Lexicon

_CAPTIONS_PER_TASK = 5_000
# The lexicon is found from this much text,
_SAMPLE_CHARACTERS = 3_000_000
# and again for any new caption in a small collection, or for this share of a large one's.
_FEW_CAPTIONS, _CHANGED_SHARE = 5_000, 0.1


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    runs = image_states.runs(job.database, job.collection_id, "phrases", _CAPTIONS_PER_TASK)
    if not runs:
        return
    from cl_service.sources.text.captions import PARSER_HINT, load_parser

    if _renew_lexicon(job):
        runs = image_states.runs(job.database, job.collection_id, "phrases", _CAPTIONS_PER_TASK)
    if not load_parser().finds_phrases:
        job.progress.note(PARSER_HINT)
        runs = image_states.runs(job.database, job.collection_id, "words", _CAPTIONS_PER_TASK)
    for run in runs:
        yield {"first": run.first, "last": run.last}, run.size


def load_lexicon(database: Database, collection_id: int) -> "Lexicon":
    """What the collection's captions say about its words. Empty if it has none."""
    from cl_service.sources.text.lexicon import Lexicon

    stored = lexicons.get(database, collection_id)
    return Lexicon(stored.compounds, stored.roles, stored.kept) if stored else Lexicon()


def _renew_lexicon(job: Job) -> bool:
    """Find the lexicon again if the captions have changed enough. Returns whether they have.

    Captions that the new lexicon reads differently are marked for parsing.
    """
    from cl_service.sources.text.collocations import find_lexicon
    from cl_service.sources.text.words import clean_lines, split_words

    database, collection_id = job.database, job.collection_id
    total, new = lexicons.count_captions(database, collection_id)
    stored = lexicons.get(database, collection_id)
    changed = max(new, abs(total - (stored.captions if stored else 0)))
    if not new or (total > _FEW_CAPTIONS and changed < _CHANGED_SHARE * total):
        return False
    before = load_lexicon(database, collection_id)
    named = [rule.subject for rule in rules.of_collection(database, collection_id) if rule.target]
    now = find_lexicon(
        lexicons.sample_captions(database, collection_id, PARSED_CHARACTERS, _SAMPLE_CHARACTERS),
        set(map(stem, named + judgements.labels_asked_about(database, collection_id))),
    )

    def differs(caption: str) -> bool:
        lines = ((line, split_words(line)) for line in clean_lines(caption))
        return any(before.reading(*line) != now.reading(*line) for line in lines)

    parsed = lexicons.parsed_captions(database, collection_id) if now != before else ()
    outdated = [image_id for image_id, caption in parsed if differs(caption)]
    with collections.writing(database, collection_id):
        lexicons.put(
            database, collection_id, StoredLexicon(total, now.compounds, now.roles, now.kept)
        )
        lexicons.parse_again(database, outdated)
    return True


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.cores import usable_cores
    from cl_service.sources.text.captions import load_parser

    parser = load_parser()
    waiting = image_states.in_run(job.database, job.collection_id, "phrases", **payload)
    lexicon = load_lexicon(job.database, job.collection_id)
    results = parser.parse([image.caption for image in waiting], lexicon, usable_cores())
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
