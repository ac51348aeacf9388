"""Recording judgements, and working out what they mean for today's images and concepts."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from cl_service.errors import ConflictError
from cl_service.sources.text.labels import stem
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.store.judging import judgements, pictures
from cl_service.store.judging.judgements import Answer, Judgement, Question
from cl_service.store.teaching import feedback, feedback_concepts
from cl_service.store.teaching.feedback import SessionRecord
from cl_service.store.training import concepts
from cl_service.workflows.training import rules
from cl_service.workflows.training.rules import Rules

Verdicts = Mapping[int, bool | None]


def judge(
    database: Database,
    collection_id: int,
    concept: str,
    verdicts: Verdicts,
    seen: Verdicts | None = None,
) -> None:
    """Record answers. `seen` has the judgements that the person was shown.

    With it, no other is overwritten, and sending the same answers again changes nothing.
    """
    said = {int(id_): None if value is None else bool(value) for id_, value in verdicts.items()}
    with collections.writing(database, collection_id):
        images.require_in(database, collection_id, list(said))
        concept_id = concepts.named(database, collection_id, concept).concept_id
        question = question_of(database, concept_id)
        if seen is not None:
            _require_unmerged(database, question, concept)
            now = judgements.in_force(database, concept_id, list(said))
            said = {id_: value for id_, value in said.items() if value != now.get(id_)}
            if any(seen.get(id_) != now.get(id_) for id_ in said):
                raise ConflictError(f"Someone has given another answer for {concept!r} meanwhile.")
        record(database, collection_id, [(question, said)])


def _require_unmerged(database: Database, question: Question, name: str) -> None:
    """A no to a label must not become a no to all that it has since been merged into."""
    key = stem(name)
    if (
        key != stem(question.concept)
        and rules.load(database, question.collection_id).head(key) != key
    ):
        raise ConflictError(f"{name!r} has been merged into {question.concept!r}.")


def question_of(database: Database, concept_id: int) -> Question:
    """What it means, as things stand, to be asked about a concept."""
    concept = feedback_concepts.get(database, concept_id)
    labels = rules.load(database, concept.collection_id).members(concept.stem)
    return Question(concept.collection_id, concept.name, sorted(labels))


def record(
    database: Database,
    collection_id: int,
    answers: Sequence[tuple[Question, Verdicts]],
    session_id: int | None = None,
) -> None:
    """Add answers on a collection's images. None takes back what was said before."""
    image_ids = sorted({image_id for _, verdicts in answers for image_id in verdicts})
    if not image_ids:
        return
    with collections.writing(database, collection_id):
        pictures.identify(database, image_ids)
        for question, verdicts in answers:
            judgements.append(database, question, verdicts, session_id)
        refresh(database, pictures.images_like(database, image_ids))


def take_back(database: Database, collection_id: int, judgement_ids: list[int]) -> None:
    """Cancel single answers of the history. What others said, before or after, holds."""
    _amend(database, collection_id, judgement_ids, judgements.take_back)


def repeat(database: Database, collection_id: int, judgement_ids: list[int]) -> None:
    """Give answers that were taken back again."""
    _amend(database, collection_id, judgement_ids, judgements.repeat)


def _amend(
    database: Database,
    collection_id: int,
    judgement_ids: list[int],
    write: Callable[[Database, list[int]], None],
) -> None:
    if judgement_ids:
        with collections.writing(database, collection_id):
            image_ids = judgements.images_of(database, collection_id, judgement_ids)
            write(database, judgement_ids)
            refresh(database, image_ids)


def move_answers(database: Database, session: SessionRecord, concept_id: int) -> None:
    """Make a session speak for another concept. Its old one loses the unsaved answers."""
    judged = feedback.judged(database, session.session_id)
    given_in = functools.partial(
        judgements.given_in, database, session.session_id, [row.image_id for row in judged]
    )
    # A correction starts with the concept's judgements, which say nothing of another concept.
    own = given_in()
    said = {
        row.image_id: row.relevant
        for row in reversed(judged)
        if row.relevant is not None and (row.round or row.image_id in own or not session.concept_id)
    }
    unsaved = given_in(after=session.saved_at)
    take_back(database, session.collection_id, [*itertools.chain(*unsaved.values())])
    question = question_of(database, concept_id)
    record(database, session.collection_id, [(question, said)], session.session_id)
    feedback.update(database, session.session_id, concept_id=concept_id, labels=question.labels)


def follow_pictures(database: Database, collection_id: int, image_ids: list[int]) -> None:
    """Give images whose content has changed the judgements of the pictures that they show now."""
    if pictures.any_in(database, collection_id):
        refresh(database, pictures.recognize(database, collection_id, image_ids))


def follow_concepts(database: Database, collection_id: int) -> None:
    """Give a collection's new concepts what was said of the applied ones that they replace."""
    refresh(database, judgements.images_judged_for_others(database, collection_id))


def refresh(database: Database, image_ids: list[int]) -> None:
    """Derive these images' judgements anew from their pictures' history and from the rules."""
    if not image_ids:
        return
    rules_of = functools.cache(functools.partial(rules.load, database))
    # An answer on an applied concept also holds for the collection's own of the same label.
    history = (
        answer._replace(concept_collection_id=source)
        for answer in judgements.answers_on(database, image_ids)
        for source in {answer.concept_collection_id, answer.collection_id}
    )
    found = [
        verdict
        for _, answers in itertools.groupby(history, lambda answer: answer.image_id)
        for verdict in _in_force(answers, rules_of)
    ]
    ids = {
        source: concepts.ids_of(database, source, {head for head, _ in found})
        for source in {answer.concept_collection_id for _, answer in found}
    }
    new = [
        Judgement(
            concept_id, answer.image_id, bool(answer.present), answer.judged_at, answer.author
        )
        for head, answer in found
        if (concept_id := ids[answer.concept_collection_id].get(head))
    ]
    for collection_id in judgements.replace(database, image_ids, new):
        collections.restamp(database, collection_id, "labels")


def _in_force(
    answers: Iterator[Answer], rules_of: Callable[[int], Rules]
) -> Iterator[tuple[str, Answer]]:
    """For one picture: each concept's stem, with the answer that decides it."""
    latest: dict[tuple[int, frozenset[str]], Answer] = {}
    for answer in answers:
        question = answer.concept_collection_id, frozenset(map(_stem, answer.labels))
        latest.pop(question, None)
        latest[question] = answer
    bearing: dict[tuple[int, str], list[tuple[frozenset[str], Answer]]] = defaultdict(list)
    for (source, labels), answer in latest.items():
        for head in {rules_of(source).head(label) for label in labels}:
            bearing[source, head].append((labels, answer))
    for (source, head), said in bearing.items():
        if deciding := _deciding(rules_of(source).members(head), said):
            yield head, deciding


def _deciding(members: set[str], said: list[tuple[frozenset[str], Answer]]) -> Answer | None:
    """The answer that settles whether a picture shows any of a concept's members, if one does.

    A yes counts if it was to members only. Noes count once they cover all the members.
    """
    yeses: list[tuple[frozenset[str], Answer]] = []
    denied: set[str] = set()
    last_no = None
    for labels, answer in said:
        if answer.present:
            if labels <= members:
                denied -= labels
                yeses.append((labels, answer))
            continue
        yeses = [(left, yes) for some, yes in yeses if (left := some - labels)]
        if answer.present is None:
            denied -= labels
        else:
            denied, last_no = denied | labels, answer
    if yeses:
        return yeses[-1][1]
    return last_no if members <= denied else None


_stem = functools.lru_cache(maxsize=100_000)(stem)
