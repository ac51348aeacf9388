"""Making a concept of a session, and making it again under another encoder."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.sources.text.labels import spellings, stem
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.teaching import feedback, feedback_concepts
from cl_service.store.training import matches
from cl_service.store.training.concepts import LABEL_KINDS, Draft
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.lookups import ImageLike
from cl_service.workflows.training import scoring
from cl_service.workflows.training.curation import clean_name

if TYPE_CHECKING:  # Every training imports this module, and most have nothing to refit.
    from cl_service.learning.feedback.round import Round
    from cl_service.workflows.teaching.sessions import Teacher


def define(
    database: Database,
    collection: CollectionRecord,
    name: str,
    examples: Sequence[tuple[ImageLike, bool]],
    text: str | None,
    replace: bool,
    progress: Progress,
) -> Record:
    """A session with no judgements, saved at once."""
    from cl_service.workflows.teaching.sessions import Teacher, start

    _holder(database, collection.collection_id, clean_name(name), None, replace)
    if text is None and not any(relevant for _, relevant in examples):
        text = name
    session_id = start(database, collection, examples, text, None, None, 0, progress)
    try:
        teacher = Teacher(database, collection.collection_id, session_id)
        teacher.current()  # The encoder runs here, before saving locks the collection.
        return save(database, teacher, name, "defined", replace)
    except UserError:
        feedback.delete(database, session_id)
        raise


def _holder(
    database: Database, collection_id: int, name: str, own_id: int | None, replace: bool
) -> Record:
    """The concept that saving under this name overwrites, if any, provided that it may."""
    holder = feedback_concepts.holder(database, collection_id, stem(name), name)
    if holder is None or holder.concept_id == own_id:
        return holder
    if holder.kind in LABEL_KINDS:
        raise UserError(
            f"{holder.name!r} is a concept learnt from labels. Choose another name, or correct it "
            "with `feedback start --concept`."
        )
    if not replace:
        raise UserError(
            f"There is a concept {holder.name!r} already. Choose another name, or give --replace."
        )
    return holder


def save(
    database: Database, teacher: "Teacher", name: str | None, kind: str, replace: bool
) -> Record:
    """Publish the session's ranking, with its judgements. Returns the concept's summary."""
    collection_id = teacher.session.collection_id
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        own_id = feedback.lock(database, teacher.session.session_id)
        session = teacher.session
        name = name if name is not None else feedback_concepts.name_of(database, own_id)
        if name is None:
            raise UserError("Give the concept a name.")
        name = clean_name(name)
        holder = _holder(database, collection_id, name, own_id, replace)
        corrects = holder is not None and holder.concept_id == own_id
        if holder and not corrects:
            feedback_concepts.disown(database, holder.concept_id)
        if corrects and holder.kind not in ("taught", "defined"):
            kind = holder.kind
        draft = _draft(teacher.current()[1], name, kind, holder, session.session_id)
        [concept_id] = scoring.publish(database, collection_id, [draft])
        if not corrects:
            answers = feedback.answers(database, session.session_id)
            matches.judge(database, collection_id, concept_id, answers)
            feedback.update(database, session.session_id, concept_id=concept_id)
        return feedback_concepts.summary(database, concept_id)


def _draft(current: "Round", name: str, kind: str, holder: Record, session_id: int | None) -> Draft:
    from cl_service.learning.feedback.distillation import THRESHOLD, distil

    if current.lesson.aimless:
        raise UserError("Nothing says yet what the concept looks like. Judge an image relevant.")
    weights, biases = distil(current)
    key, name = (holder.stem, holder.name) if holder else (stem(name), name)
    if kind in LABEL_KINDS:
        # Without a recipe, the next training learns it again, from its labels and judgements.
        kept = ("positives", "labels", "visualness", "issue_images", "issue_confidences")
        rest = {column: getattr(holder, column) for column in kept}
    else:
        recipe = (holder and holder.recipe) or {}
        rest = {
            "positives": int(current.lesson.answers.sum()),
            "aliases": sorted(spellings(name)),
            "recipe": recipe | {"session": session_id},
        }
    return Draft(key, name, kind, weights, biases, THRESHOLD, **rest)


def _plan_refit(job: Job) -> Iterator[tuple[Payload, int]]:
    # One task, since a concept may start from an earlier one.
    if retired := feedback_concepts.retired(job.database, job.collection_id):
        yield {}, len(retired)


def _refit(job: Job, payload: Payload, advance: Advance) -> None:
    for concept in feedback_concepts.retired(job.database, job.collection_id):
        try:
            draft = _draft(
                _relearnt(job, concept), concept.name, concept.kind, concept, concept.session_id
            )
        except UserError as error:
            job.progress.note(f"The concept {concept.name!r} cannot be learnt again. {error}")
        else:
            scoring.publish(job.database, job.collection_id, [draft])
        advance(1)


def _relearnt(job: Job, concept: Record) -> "Round":
    """The default strategy's fit to the concept's start and all its judgements."""
    from cl_service.learning.feedback.lesson import Lesson
    from cl_service.learning.feedback.round import Round
    from cl_service.learning.feedback.strategy import DEFAULT_STRATEGY, Strategy
    from cl_service.workflows.teaching import loading

    database, collection = job.database, job.collection
    start = Lesson()
    if concept.session_id:
        session = feedback.get(database, job.collection_id, concept.session_id)
        start = loading.start_of(database, collection, session)
    loaded = loading.load(database, collection)
    judgements = feedback_concepts.judgements(database, job.collection_id, concept.concept_id)
    lesson = loading.with_answers(start, loaded.stored, judgements)
    return Round(loaded.space, lesson, Strategy.parse(DEFAULT_STRATEGY))


REFIT = Step("refit", "Learning taught concepts again", "concepts", "gpu", _plan_refit, _refit)
