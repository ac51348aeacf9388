"""Long-term learning as a step of a job."""

from collections.abc import Iterator

from cl_service.errors import TransientError, UserError
from cl_service.progress import Advance
from cl_service.store import collections
from cl_service.store.teaching import feedback, feedback_memory
from cl_service.workflows.jobs.steps import Job, Payload, Step


def check_method(method: str) -> None:
    from cl_service.learning.feedback import longterm

    if method not in longterm.METHODS:
        raise UserError(f"The methods of long-term learning are {', '.join(longterm.METHODS)}.")


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    yield {}, len(feedback.with_rounds(job.database, job.collection_id))


def _consolidate(job: Job, payload: Payload, advance: Advance) -> None:
    from cl_service.learning.feedback import longterm
    from cl_service.workflows.teaching import loading

    database, collection, method = job.database, job.collection, job.options["method"]
    loaded = loading.load(database, collection, learned=False)
    lessons = [
        loading.with_answers(
            loading.start_of(database, collection, session),
            loaded.stored,
            feedback.answers(database, session.session_id),
        )
        for session in feedback.with_rounds(database, job.collection_id)
    ]
    learned = longterm.consolidate(loaded.space, lessons, method)
    with collections.writing(database, job.collection_id):
        if job.collection.embeddings_stamp != collection.embeddings_stamp:
            raise TransientError("The images changed during long-term learning.")
        feedback_memory.replace(
            database,
            job.collection_id,
            loaded.stored.image_ids[learned.rows],
            learned.vectors,
            method=method,
            sessions=len(lessons),
            terms=learned.vectors.shape[1] - loaded.space.width,
        )
    advance(len(lessons))


CONSOLIDATE = Step(
    "consolidate", "Learning from past sessions", "sessions", "cpu", _plan, _consolidate
)
