"""A teaching session: starting it, asking, and recording answers."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from cl_service.errors import ConflictError, UserError
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.round import Round
from cl_service.learning.feedback.strategy import DEFAULT_STRATEGY, Strategy
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.ingest import images
from cl_service.store.judging import judgements
from cl_service.store.teaching import feedback, feedback_concepts
from cl_service.store.teaching.feedback import SessionRecord
from cl_service.workflows import lookups, search
from cl_service.workflows.lookups import ImageLike
from cl_service.workflows.teaching import loading
from cl_service.workflows.teaching.loading import Loaded
from cl_service.workflows.training import judging


def start(
    database: Database,
    collection: CollectionRecord,
    examples: Sequence[tuple[ImageLike, bool]],
    text: str | None,
    concept: str | None,
    strategy: str | None,
    seed: int,
    progress: Progress,
    definition: bool = False,
) -> int:
    """Store a new session, all or nothing, and return its id."""
    collection_id = collection.collection_id
    strategy = DEFAULT_STRATEGY if strategy in (None, "default") else str(strategy)
    Strategy.parse(strategy)
    if not 0 <= seed < 2**31:
        raise UserError("A seed is a whole number from 0 to 2,147,483,647.")
    if text is not None:
        if concept is not None:
            raise UserError("Start from a text or from a concept, not from both.")
        _check_text(database, collection, text, progress)
    corrected = (
        None if concept is None else feedback_concepts.named(database, collection_id, concept)
    )
    loaded = loading.load(database, collection)
    inside, outside = {}, []
    for image, relevant in examples:
        found = lookups.identify(database, collection, image)
        if isinstance(found, int):
            inside[found] = relevant
        else:
            outside.append((found, relevant, lookups.resolve(database, collection, image)))
    _require_embedded(database, collection_id, loaded, list(inside))

    with collections.writing(database, collection_id):
        question = corrected and judging.question_of(database, corrected.concept_id)
        session_id = feedback.create(
            database,
            collection_id,
            strategy=strategy,
            seed=seed,
            start_text=text,
            start_concept=concept,
            concept_id=corrected and corrected.concept_id,
            labels=question and question.labels,
            definition=definition,
        )
        known: dict[int, bool | None] = {}
        if corrected and question:
            known = judgements.of_concept(database, collection_id, corrected.concept_id)
            if corrected.session_id and corrected.collection_id == collection_id:
                # Its detectors only summarise that start and those judgements.
                feedback.inherit_start(database, session_id, corrected.session_id)
            judging.record(database, collection_id, [(question, inside)], session_id)
        feedback.add_round(database, session_id, known | inside, first=True)
        for content, relevant, vector in outside:
            feedback.add_file(database, session_id, content, relevant, np.asarray(vector))
    return session_id


def start_spot_check(database: Database, collection_id: int, concept: str) -> int:
    checked = feedback_concepts.named(database, collection_id, concept)
    if checked is None:
        raise UserError(f"{concept!r} is a sub-concept, which has no matches. Check its concept.")
    return feedback.create(
        database,
        collection_id,
        strategy=feedback.SPOT_CHECK,
        seed=0,
        start_concept=concept,
        concept_id=checked.concept_id,
        labels=judging.question_of(database, checked.concept_id).labels,
    )


class Teacher:
    """Works on one stored session. All it keeps is the last fit, for as long as that is valid."""

    def __init__(self, database: Database, collection_id: int, session_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        self._session_id = session_id
        self._fit: tuple[Loaded, Lesson, Mapping[int, bool | None], Round] | None = None

    @property
    def session(self) -> SessionRecord:
        return feedback.get(self._database, self._collection_id, self._session_id)

    def current(self) -> tuple[Loaded, Round]:
        """The round that follows from all that is stored, whichever process stored it."""
        database, session = self._database, self.session
        collection = collections.get(database, self._collection_id)
        loaded = loading.load(database, collection)
        answers = feedback.answers(database, self._session_id)
        if self._fit and self._fit[0] is loaded:
            _, start, fitted_to, last = self._fit
            if list(fitted_to.items()) == list(answers.items()):
                return loaded, last
            prior = last.posterior.start
        else:
            start, prior = loading.start_of(database, collection, session), None
        name = DEFAULT_STRATEGY if session.strategy == feedback.SPOT_CHECK else session.strategy
        lesson = loading.with_answers(start, loaded.stored, answers)
        fitted = Round(loaded.space, lesson, Strategy.parse(name), session.seed, prior)
        self._fit = loaded, start, answers, fitted
        return loaded, fitted

    def ask(self, k: int) -> Rows:
        _require_count(k)
        if (session := self.session).strategy == feedback.SPOT_CHECK:
            sample = feedback.random_matches(self._database, session, k)
            image_ids, scores = [row.image_id for row in sample], [row.score for row in sample]
        else:
            loaded, current = self.current()
            rows = current.questions(k)
            image_ids = loaded.stored.image_ids[rows].tolist()
            scores = current.scores(rows).tolist()
        feedback.update(self._database, self._session_id, asked=image_ids)
        return feedback.described(self._database, image_ids, scores)

    def ranking(self, k: int | None) -> Rows:
        _require_count(k or 0)
        loaded, current = self.current()
        rows, scores = current.ranking(loaded.space.size if k is None else k)
        image_ids = loaded.stored.image_ids[rows].tolist()
        return feedback.described(self._database, image_ids, scores.tolist())

    @property
    def state(self) -> str:
        return feedback.state(self._database, self.session)

    def record(
        self,
        answers: Mapping[ImageLike, bool | None],
        rest: bool | None = None,
        seen: str | None = None,
    ) -> int:
        """Store one round. `rest` answers the latest questions that are left over."""
        collection = collections.get(self._database, self._collection_id)
        asked = self.session.asked
        said: dict[int, bool | None] = {}
        for image, answer in answers.items():
            if answer not in (True, False, None):
                raise UserError(f"A judgement is True, False or None for a skip, not {answer!r}.")
            said[self._image_id(collection, image, asked)] = (
                answer if answer is None else bool(answer)
            )
        images.require_in(self._database, self._collection_id, list(said))
        with self._writing() as session:
            done = feedback.answers(self._database, self._session_id)
            if seen not in (None, self.state) and said and said.items() <= done.items():
                return 0  # The same round, sent again.
            self._require_state(seen)
            if session.strategy == feedback.SPOT_CHECK and not session.concept_id:
                raise ConflictError("The concept that this checks has been deleted or replaced.")
            if rest is not None:
                left = feedback.described(self._database, asked, [0.0] * len(asked))
                said = {row.image_id: rest for row in left if row.image_id not in done} | said
            feedback.add_round(self._database, self._session_id, said)
            # A skip withdraws only this session's own word.
            skipped = [image_id for image_id, answer in said.items() if answer is None]
            given = judgements.given_in(self._database, self._session_id, skipped)
            self._tell(session, [*itertools.chain(*given.values())], said)
        return len(said)

    def undo(self, seen: str | None = None) -> Rows:
        with self._writing() as session:
            self._require_state(seen)
            before = feedback.answers(self._database, self._session_id)
            undone = feedback.drop_round(self._database, self._session_id)
            if undone is None:
                raise UserError("The session has no round to undo.")
            given = judgements.given_in(self._database, self._session_id, undone)
            # An answer from an earlier round may have been withdrawn by a skip, or predate saving.
            earlier = {
                row.image_id: row.relevant
                for row in feedback.judged(self._database, self._session_id)
                if row.round and row.image_id in undone and len(given.get(row.image_id, ())) < 2
            }
            self._tell(session, [ids[-1] for ids in given.values()], earlier)
            feedback.update(self._database, self._session_id, asked=undone)
        rows = feedback.described(self._database, undone, [0.0] * len(undone))
        columns = ("image_id", "key", "path", "relevant")
        return Rows(columns, ((*row[:3], before[row.image_id]) for row in rows))

    def discard(self) -> None:
        session_id = self.session.session_id
        if names := feedback_concepts.made_by(self._database, self._collection_id, session_id):
            raise UserError(
                f"The concept {names[0]!r} is made from this session.",
                "Delete that first, with `remove --concept`.",
            )
        feedback.delete(self._database, session_id)

    @contextmanager
    def _writing(self) -> Iterator[SessionRecord]:
        """A transaction that has the session to itself."""
        # The collection's lock comes first, as in saving. Training holds it for long, so a
        # session that changes no match does without.
        needed = [self._collection_id] if self.session.concept_id else []
        with collections.writing(self._database, *needed):
            feedback.lock(self._database, self._session_id)
            yield self.session

    def _require_state(self, seen: str | None) -> None:
        if seen not in (None, self.state):
            raise ConflictError("The session has changed meanwhile, so nothing was stored.")

    def _tell(
        self, session: SessionRecord, taken_back: list[int], answers: Mapping[int, bool | None]
    ) -> None:
        """Take back judgements of the session's concept, and pass new answers on to it."""
        if session.concept_id and session.labels:
            judging.take_back(self._database, self._collection_id, taken_back)
            said = {image_id: answer for image_id, answer in answers.items() if answer is not None}
            # The person is still answering the question that the session began with.
            question = judging.question_of(self._database, session.concept_id)
            asked = replace(question, labels=session.labels)
            judging.record(self._database, self._collection_id, [(asked, said)], self._session_id)

    def _image_id(self, collection: CollectionRecord, image: ImageLike, asked: list[int]) -> int:
        """Of a key's several photos, the one that was asked about is meant."""
        if isinstance(image, str):
            own = images.with_key(self._database, self._collection_id, image)
            if shown := [image_id for image_id in asked if image_id in own]:
                return shown[0]
        found = lookups.identify(self._database, collection, image)
        if not isinstance(found, int):
            raise UserError("Only the collection's images are judged. Start from other files.")
        return found


def _check_text(
    database: Database, collection: CollectionRecord, text: str, progress: Progress
) -> None:
    if not text.strip() or len(text) > search.MAX_TEXT_CHARACTERS:
        raise UserError(f"Give 1 to {search.MAX_TEXT_CHARACTERS:,} characters of text.")
    if not collection.has_text:
        names = search.concepts_named_in(database, collection, text)
        progress.note(
            f"The encoder {collection.encoder['name']} has no text side, so concepts stand in "
            f"for the text: {', '.join(names)}."
        )


def _require_embedded(
    database: Database, collection_id: int, loaded: Loaded, image_ids: list[int]
) -> None:
    images.require_in(database, collection_id, image_ids)
    for image_id, row in zip(image_ids, loaded.stored.rows_of(image_ids), strict=True):
        if row < 0:
            image = images.get(database, image_id)
            raise UserError(f"{image.key!r} is {image.status}. Choose an image that is ready.")


def _require_count(k: int) -> None:
    if k < 0:
        raise UserError("The number of images cannot be negative.")
