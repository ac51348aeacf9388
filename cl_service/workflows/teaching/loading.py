"""From stored embeddings and sessions to the arrays that relevance feedback works on."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.learning.feedback import wording
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.space import LEARNED, Learned, Space
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.teaching import feedback, feedback_memory
from cl_service.store.teaching.feedback import SessionRecord
from cl_service.store.training import concepts
from cl_service.store.vectors import matrix
from cl_service.store.vectors.matrix import Matrix
from cl_service.workflows import encoders
from cl_service.workflows.search import concepts_named_in

_TEXT_SAMPLE = 16_384


@dataclass(frozen=True, eq=False)
class Loaded:
    stored: Matrix
    space: Space


def load(database: Database, collection: CollectionRecord, *, learned: bool = True) -> Loaded:
    """The collection as it is now. Arrays are mapped from the disk cache once in each process."""
    learning = feedback_memory.state(database, collection.collection_id) if learned else None
    return _load(database, collection.collection_id, collection.embeddings_stamp, learning)


@functools.lru_cache(maxsize=4)
def _load(database: Database, collection_id: int, stamp: UUID, learning: Record) -> Loaded:
    stored = matrix.load(database, collection_id)
    if not len(stored.image_ids):
        raise UserError("No image of the collection has an embedding yet.", "Run `extract` first.")

    def cache(name: str, compute: Callable[[], Floats]) -> Floats:
        suffix = f"-{learning.stamp}" if name.startswith(LEARNED) else ""
        return stored.derived(f"feedback-{name}{suffix}", compute)

    @functools.cache
    def download() -> Learned:
        for outdated in stored.folder.glob(f"feedback-{LEARNED}*"):
            if str(learning.stamp) not in outdated.name:
                outdated.unlink(missing_ok=True)
        image_ids, vectors = feedback_memory.read(database, learning, stored.vectors.shape[1])
        rows = stored.rows_of(image_ids)
        return Learned(rows[rows >= 0], vectors[rows >= 0])

    learned = None
    if learning:
        rows = stored.derived(f"feedback-{LEARNED}rows-{learning.stamp}", lambda: download().rows)
        learned = Learned(rows, cache(f"{LEARNED}vectors", lambda: download().vectors))
        download.cache_clear()
    return Loaded(stored, Space(stored.vectors, learned, cache, stored.fingerprints))


def start_of(database: Database, collection: CollectionRecord, session: SessionRecord) -> Lesson:
    """The session's text, detectors and outside examples, under the collection's encoder."""
    outside = []
    for file in feedback.files(database, session.session_id):
        if file.embedding is None:
            vector = encoders.embed_file(collection, file.content).astype(np.float16)
            feedback.embed_file(database, session.session_id, file.number, vector)
        else:
            vector = file.embedding.to_numpy()
        outside.append((vector.astype(np.float32), file.relevant))
    text = None
    if session.start_text and collection.has_text:
        text = encoders.embed_texts(database, collection, [session.start_text])[0]
    if session.weights:
        weights = np.stack([vector.to_numpy() for vector in session.weights])
        detectors = weights, np.array(session.biases, np.float32)
    elif detectors := _start_detectors(database, collection, session):  # type: ignore[assignment]
        feedback.set_detectors(database, session.session_id, *detectors)
    return Lesson(outside=tuple(outside), text=text, detectors=detectors)


def text_detectors(
    database: Database, collection: CollectionRecord, texts: Floats
) -> tuple[Floats, Floats]:
    """Weights (T, d) and biases (T,) that respond positively to what these text vectors match."""
    prompts = [f"a photo of {word}" for word in wording.BROAD_WORDS]
    broad = encoders.embed_texts(database, collection, prompts)
    vectors = load(database, collection).stored.vectors
    sample = vectors[:: 1 + len(vectors) // _TEXT_SAMPLE].astype(np.float32)
    return wording.text_detectors(sample, texts, broad, encoders.logit_scale(collection))


def with_answers(start: Lesson, stored: Matrix, answers: Mapping[int, bool | None]) -> Lesson:
    """The start with these answers on image ids, leaving out images without an embedding."""
    rows = stored.rows_of(list(answers))
    relevant = np.array([bool(answer) for answer in answers.values()], bool)
    judged = np.array([answer is not None for answer in answers.values()], bool) & (rows >= 0)
    skipped = rows[~judged & (rows >= 0)]
    return Lesson(
        rows[judged], relevant[judged], skipped, start.outside, start.text, start.detectors
    )


def _start_detectors(
    database: Database, collection: CollectionRecord, session: SessionRecord
) -> tuple[Floats, Floats] | None:
    """Those of the start's concept, or of the concepts that stand in for its text, if any."""
    try:
        if session.start_concept:
            names = [session.start_concept]
        elif session.start_text and not collection.has_text:
            names = concepts_named_in(database, collection, session.start_text)
        else:
            return None
        with database.transaction():  # So that an unknown name leaves the caller's intact.
            found = [concepts.named(database, collection.collection_id, name) for name in names]
    except UserError:  # They did not outlive a change of encoder. The judgements remain.
        return None
    if len(found) == 1:
        return found[0].weights, found[0].biases
    # Several words ask for all their concepts at once, and a sum of log-odds comes close to that.
    weights = np.sum([concept.weights[:1] for concept in found], axis=0)
    return weights, np.sum([concept.biases[:1] for concept in found], axis=0)
