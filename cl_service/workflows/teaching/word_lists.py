"""Defining many concepts at once, from words alone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from cl_service.errors import ConfirmationError, UserError
from cl_service.learning.feedback.distillation import THRESHOLD
from cl_service.learning.feedback.strategy import DEFAULT_STRATEGY
from cl_service.progress import Progress
from cl_service.sources.tables import text_files
from cl_service.sources.text.labels import normalise, stem
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.teaching import feedback, feedback_concepts
from cl_service.store.teaching.feedback_concepts import Concept
from cl_service.store.training import concepts
from cl_service.workflows import encoders
from cl_service.workflows.search import MAX_TEXT_CHARACTERS
from cl_service.workflows.teaching import loading, saving
from cl_service.workflows.training import judging, scoring
from cl_service.workflows.training.curation import clean_name

MOST_LINES = 10_000
_TEXTS_AT_ONCE = 64


def read(path: Path) -> Iterator[str]:
    try:
        for block in text_files.line_blocks(path, text_files.find_encoding(path)):
            yield from block
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def define(
    database: Database,
    collection: CollectionRecord,
    lines: Iterable[str],
    replace: bool,
    yes: bool | None,
    progress: Progress,
) -> Rows:
    """Publish a concept for each line whose name is free, all or none."""
    collection_id = collection.collection_id
    if not collection.has_text:
        raise UserError(
            f"The encoder {collection.encoder['name']} has no text side, so it cannot read words.",
            "Give `define` examples with --like, or run `discover` for groups to name.",
        )
    texts = _parse(lines)
    free = _free_names(database, collection_id, texts, replace, yes)
    if taken := [name for name in texts if name not in free]:
        progress.note(f"Skipped the names that are taken: {', '.join(taken)}.")
    fits = _fit(database, collection, {name: texts[name] for name in free}, progress)

    with collections.writing(database, *collections.targets_of(database, collection_id)):
        drafts, sessions = [], {}
        for name, holder in _free_names(database, collection_id, fits, replace, yes).items():
            if holder:
                saving.clear_meaning(database, holder)
            # The session keeps the text, for corrections and for a change of encoder.
            session_id = feedback.create(
                database,
                collection_id,
                strategy=DEFAULT_STRATEGY,
                seed=0,
                start_text=texts[name],
                definition=True,
            )
            drafts.append(saving.make_draft(name, "defined", fits[name], holder, session_id))
            sessions[drafts[-1].stem] = session_id
        scoring.publish(database, collection_id, drafts)
        ids = concepts.ids_of(database, collection_id, sessions)
        for key, session_id in sessions.items():
            labels = judging.question_of(database, ids[key]).labels
            feedback.update(database, session_id, concept_id=ids[key], labels=labels)
        saved = [feedback_concepts.summary(database, ids[key]) for key in sessions]
    return Rows(("concept", "matches"), ((row.concept, row.matches) for row in saved))


def _parse(lines: Iterable[str]) -> dict[str, str]:
    """Each name's text. Blank lines and those that start with # are skipped."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, _, text = line.partition(":")
        try:
            name = clean_name(name)
            text = normalise(text) or name
            if len(text) > MAX_TEXT_CHARACTERS:
                raise UserError(f"A text has at most {MAX_TEXT_CHARACTERS:,} characters.")
            first = entries.setdefault(stem(name), (name, text))
            if stem(first[1]) != stem(text):
                raise UserError(f"{name!r} has another text on an earlier line.")
            if len(entries) > MOST_LINES:
                raise UserError(f"At most {MOST_LINES:,} concepts can be defined at once.")
        except UserError as error:
            raise UserError(f"Line {number}: {error.cause}") from None
    if not entries:
        raise UserError("The list has no words.")
    return dict(entries.values())


def _free_names(
    database: Database, collection_id: int, names: Iterable[str], replace: bool, yes: bool | None
) -> dict[str, Concept | None]:
    """The names that may be saved under, each with the concept that it would overwrite."""
    free, overwritten = {}, set()
    for name in names:
        try:
            holder = saving.find_holder(database, collection_id, name, None, replace, yes)
        except ConfirmationError:
            raise
        except UserError:
            continue
        if holder is None or holder.concept_id not in overwritten:
            free[name] = holder
            overwritten.add(holder and holder.concept_id)
    return free


def _fit(
    database: Database, collection: CollectionRecord, texts: dict[str, str], progress: Progress
) -> dict[str, saving.Fit]:
    names, fits = list(texts), {}
    with progress.bar("Defining concepts", len(names), "concepts") as advance:
        for start in range(0, len(names), _TEXTS_AT_ONCE):
            some = names[start : start + _TEXTS_AT_ONCE]
            vectors = encoders.embed_texts(database, collection, [texts[name] for name in some])
            weights, biases = loading.text_detectors(database, collection, vectors)
            for n, name in enumerate(some):
                fits[name] = saving.Fit(weights[[n]].astype(np.float16), biases[[n]] + THRESHOLD, 0)
            advance(len(some))
    return fits
