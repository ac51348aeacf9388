"""Making a concept of a session, and making it again under another encoder."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cl_service.errors import ConflictError, UserError
from cl_service.progress import Advance, Progress
from cl_service.sources.text.labels import spellings, stem
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record
from cl_service.store.judging import judgements
from cl_service.store.teaching import feedback, feedback_concepts
from cl_service.store.teaching.feedback import SessionRecord
from cl_service.store.teaching.feedback_concepts import Concept
from cl_service.store.training import discoveries
from cl_service.store.training.concepts import LABEL_KINDS, Draft
from cl_service.workflows.jobs.steps import Job, Payload, Step
from cl_service.workflows.lookups import ImageLike
from cl_service.workflows.training import judging, rules, scoring
from cl_service.workflows.training.curation import clean_name, confirm_loss

if TYPE_CHECKING:  # Every training imports this module, and most have nothing to refit.
    from cl_service.arrays import Floats
    from cl_service.learning.feedback.round import Round
    from cl_service.workflows.teaching.sessions import Teacher


def define(
    database: Database,
    collection: CollectionRecord,
    name: str,
    examples: Sequence[tuple[ImageLike, bool]],
    text: str | None,
    replace: bool,
    yes: bool | None,
    progress: Progress,
) -> Record:
    """A session with no judgements, saved at once."""
    from cl_service.workflows.teaching.sessions import Teacher, start

    find_holder(database, collection.collection_id, clean_name(name), None, replace, yes)
    if text is None and not any(relevant for _, relevant in examples):
        text = name
    session_id = start(
        database, collection, examples, text, None, None, 0, progress, definition=True
    )
    try:
        teacher = Teacher(database, collection.collection_id, session_id)
        teacher.current()  # The encoder runs here, before saving locks the collection.
        return save(database, teacher, name, "defined", replace, yes)
    except UserError:
        feedback.delete(database, session_id)
        raise


def find_holder(
    database: Database,
    collection_id: int,
    name: str,
    own_id: int | None,
    replace: bool,
    yes: bool | None,
) -> Concept | None:
    """The concept that saving under this name overwrites, if any, provided that it may."""
    holder = feedback_concepts.holder(database, collection_id, stem(name), name)
    if holder is None or holder.concept_id == own_id:
        return holder
    if holder.kind in LABEL_KINDS:
        raise UserError(
            f"{holder.name!r} is a concept learnt from labels, so the name is taken.",
            "Choose another name, or correct it with `feedback start --concept`.",
        )
    if not replace and not _is_untouched_discovery(database, holder):
        raise ConflictError(
            f"There is a concept {holder.name!r} already.", "Choose another name, or add --replace."
        )
    confirm_loss(database, collection_id, holder.stem, holder.name, yes)
    return holder


def _is_untouched_discovery(database: Database, concept: Concept) -> bool:
    """A person's concept takes such a one's place unasked, since no work is lost."""
    renamed = stem(concept.name) != concept.stem
    judged = judgements.counts(database, concept.collection_id, concept.stem)
    return concept.kind == discoveries.KIND and not (renamed or judged or concept.session_id)


def clear_meaning(database: Database, holder: Concept) -> None:
    """Delete the judgements of a concept whose name is getting a new meaning."""
    judged = judgements.images_asked_about(database, holder.collection_id)
    judgements.erase(database, holder.collection_id, holder.stem)
    judging.refresh(database, judged)
    feedback_concepts.release_sessions(database, holder.concept_id)


def save(
    database: Database,
    teacher: "Teacher",
    name: str | None,
    kind: str,
    replace: bool,
    yes: bool | None,
) -> Record:
    """Publish the session's ranking, with its judgements. Returns the concept's summary."""
    collection_id = teacher.session.collection_id
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        feedback.lock(database, teacher.session.session_id)
        session = teacher.session
        own = feedback_concepts.get(database, session.concept_id) if session.concept_id else None
        if name is None and own is None:
            raise UserError("Give the concept a name.")
        name = clean_name(own.name if own and name is None else str(name))
        holder = find_holder(database, collection_id, name, session.concept_id, replace, yes)
        corrects = holder is not None and holder == own
        if holder and corrects:
            _require_same_meaning(database, holder, session)
            kind = kind if holder.kind in ("taught", "defined") else holder.kind
        elif holder:
            clear_meaning(database, holder)
        fit = _distilled(database, collection_id, teacher.current()[1])
        draft = make_draft(name, kind, fit, holder, session.session_id)
        [concept_id] = scoring.publish(database, collection_id, [draft])
        if not corrects:
            judging.move_answers(database, session, concept_id)
        feedback.mark_saved(database, session.session_id)
        return feedback_concepts.summary(database, concept_id)


def _require_same_meaning(database: Database, concept: Concept, session: SessionRecord) -> None:
    curated = rules.load(database, concept.collection_id)
    meant = set(map(stem, session.labels or ()))
    if concept.stem in curated.hidden or meant != curated.members(curated.head(concept.stem)):
        raise UserError(
            f"{concept.name!r} has been merged, split or hidden since this session began, so the "
            "session cannot be saved as that concept. Its answers are kept.",
            "Start a new one with `feedback start --concept`.",
        )


class Fit(NamedTuple):
    weights: "Floats"
    biases: "Floats"
    positives: int


def _distilled(database: Database, collection_id: int, current: "Round") -> Fit:
    from cl_service.learning.feedback.distillation import distil
    from cl_service.workflows.teaching import loading

    lesson, worded = current.lesson, None
    if lesson.aimless:
        raise UserError("Nothing says yet what the concept looks like.", "Judge an image relevant.")
    if lesson.text is not None and lesson.detectors is None and not lesson.answers.any():
        collection = collections.get(database, collection_id)
        worded = loading.text_detectors(database, collection, lesson.text[None])
    return Fit(*distil(current, worded), int(lesson.answers.sum()))


def make_draft(
    name: str, kind: str, fit: Fit, holder: Concept | None, session_id: int | None
) -> Draft:
    from cl_service.learning.feedback.distillation import THRESHOLD

    key, name = (holder.stem, holder.name) if holder else (stem(name), name)
    if kind in LABEL_KINDS:
        # Without a recipe, the next training learns it again, from its labels and judgements.
        kept = ("positives", "labels", "visualness", "issue_images", "issue_confidences")
        rest = {column: getattr(holder, column) for column in kept}
    else:
        recipe = (holder.recipe if holder else None) or {}
        rest = {
            "positives": holder.positives if holder and kind == discoveries.KIND else fit.positives,
            "aliases": sorted(spellings(name)),
            "recipe": recipe | {"session": session_id},
        }
    return Draft(key, name, kind, fit.weights, fit.biases, THRESHOLD, **rest)


def _plan_refit(job: Job) -> Iterator[tuple[Payload, int]]:
    # One task, since a concept may start from an earlier one.
    if retired := feedback_concepts.retired(job.database, job.collection_id):
        yield {}, len(retired)


def _refit(job: Job, payload: Payload, advance: Advance) -> None:
    for concept in feedback_concepts.retired(job.database, job.collection_id):
        try:
            fit = _distilled(job.database, job.collection_id, _relearnt(job, concept))
        except UserError as error:
            job.progress.note(f"The concept {concept.name!r} cannot be learnt again. {error}")
        else:
            draft = make_draft(concept.name, concept.kind, fit, concept, concept.session_id)
            scoring.publish(job.database, job.collection_id, [draft])
        advance(1)


def _relearnt(job: Job, concept: Concept) -> "Round":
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
    said = judgements.of_concept(database, job.collection_id, concept.concept_id)
    lesson = loading.with_answers(start, loaded.stored, said)
    return Round(loaded.space, lesson, Strategy.parse(DEFAULT_STRATEGY))


REFIT = Step("refit", "Learning taught concepts again", "concepts", "gpu", _plan_refit, _refit)
