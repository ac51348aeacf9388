"""Teaching sessions and spot checks. Sessions are stored, so any browser can resume one."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from cl_service.api.service import Service
from cl_service.errors import ConflictError, NotFoundError, UserError
from cl_service.store import collections
from cl_service.store.database import Rows
from cl_service.store.pages import gallery
from cl_service.store.pages.details import Tile
from cl_service.store.pages.gallery import Summary
from cl_service.web.rendering import counted
from cl_service.web.visit import Here, Id, ImageId, Start, Verdicts, Visit
from cl_service.workflows.browsing import history, uploads
from cl_service.workflows.browsing.tiles import tiles

if TYPE_CHECKING:
    from cl_service.api.session import Session

api = APIRouter(tags=["Teaching"])
pages = APIRouter()

_QUESTIONS = 12
_SESSIONS = 30
_MONTAGE = 3
# The live ranking goes this far past the images judged relevant, which lead it, up to a limit.
_UNJUDGED = 48
_LONGEST_RANKING = 400


class Beginning(BaseModel):
    """With nothing given, the first questions are random."""

    text: str | None = None
    like: Annotated[list[ImageId], Field(max_length=1000)] = []
    upload: Annotated[str | None, Field(pattern=uploads.ID_PATTERN)] = None
    concept: str | None = None
    spot_check: bool = False


class Seen(BaseModel):
    seen: str | None = Field(
        None, description="The `state` that was shown. If it has changed, the answer is 409."
    )


class Answers(Seen):
    verdicts: Verdicts


class Naming(Seen):
    name: str
    replace: bool = False
    verdicts: Verdicts = Field({}, description="A last round, stored only if the concept is.")


@dataclass(frozen=True)
class Precision:
    checked: int
    correct: int
    precision: float | None
    low: float
    high: float


@dataclass(frozen=True)
class State:
    session: Summary
    state: str
    """Give it as `seen`, and a write is safe to send twice and overwrites nothing."""
    answers: dict[int, bool | None]
    """What has been said of each image id."""
    questions: list[Tile]
    ranking: list[Tile]
    """The best images so far; in a spot check, those that were checked."""
    precision: Precision | None


@dataclass(frozen=True)
class Sessions:
    sessions: list[Summary]
    next: int | None


@dataclass(frozen=True)
class Saved:
    concept: str
    matches: int


@api.get("/sessions")
def list_sessions(here: Here, start: Start = 0) -> Sessions:
    """A page of sessions, the latest first."""
    rows, end = here.photos.sessions(), start + _SESSIONS
    shown = gallery.sessions(here.database, [row.session_id for row in rows[start:end]], _MONTAGE)
    return Sessions(shown, end if len(rows) > end else None)


@api.post("/sessions")
def start_session(here: Here, given: Beginning) -> Summary:
    """Start from a text, image ids, an upload or a concept; or start a concept's spot check."""
    if not given.spot_check:
        like: list[int | bytes] = [*given.like]
        if given.upload:
            like.append(uploads.read(given.upload))
        return _summary(here, here.photos.feedback(like, text=given.text, concept=given.concept))
    if not given.concept:
        raise UserError("Name the concept to check.")
    return _summary(here, here.photos.spot_check(given.concept))


@api.get("/sessions/{session_id}")
def resume_session(here: Here, session_id: Id) -> State:
    """The images to judge next, and the ranking so far."""
    session = _session(here, session_id)
    state = session.state  # First, so that a round which comes in between makes it stale.
    return _state(here, session, state, session.next(_QUESTIONS))


@api.post("/sessions/{session_id}/rounds")
def answer_round(here: Here, session_id: Id, answers: Answers) -> State:
    """Say whether each image id shows the concept. Null skips it."""
    _session(here, session_id).label(answers.verdicts, seen=answers.seen)
    return resume_session(here, session_id)


@api.post("/sessions/{session_id}/undo")
def undo_round(here: Here, session_id: Id, shown: Seen | None = None) -> State:
    """Take back the latest round. Its images are the questions, with the verdicts they had."""
    session = _session(here, session_id)
    with here.database.transaction():
        undone, state = session.undo(seen=shown.seen if shown else None), session.state
    return _state(here, session, state, undone)


@api.post("/sessions/{session_id}/save", responses={409: {"description": "It needs `replace`."}})
def save_session(here: Here, session_id: Id, naming: Naming) -> Saved:
    """Make the session a concept. `replace` deletes one of that name, with its judgements."""
    session, database = _session(here, session_id), here.database
    with collections.writing(
        database, *collections.targets_of(database, here.record.collection_id)
    ):
        session.label(naming.verdicts, seen=naming.seen)
        try:
            saved = session.save(naming.name, replace=naming.replace, yes=True)
        except ConflictError as taken:
            lost = history.count_judgements(database, here.record, naming.name)
            loss = f" Replacing it deletes its {counted(lost, 'judgement')}." if lost else ""
            raise ConflictError(taken.cause + loss) from None
    return Saved(saved.concept, saved.matches)


@api.delete("/sessions/{session_id}", status_code=204)
def discard_session(here: Here, session_id: Id) -> None:
    """Delete a session. What it has told a concept stays."""
    _session(here, session_id).discard()


@pages.get("/teach")
@pages.get("/parts/sessions")
def sessions_page(here: Here, start: Start = 0) -> Response:
    found = list_sessions(here, start)
    return here.page("sessions.html", found=found, has_text=here.record.has_text)


@pages.get("/teach/{session_id}")
def session_page(here: Here, session_id: Id) -> Response:
    return here.page("session.html", session=_summary(here, _session(here, session_id)))


def _session(here: Visit, session_id: int) -> "Session":
    return _recent_session(here.service, here.photos.name, session_id)


@functools.lru_cache(maxsize=8)
def _recent_session(service: Service, collection: str, session_id: int) -> "Session":
    """An open session keeps its last fit, and notices when that is out of date."""
    return service.collection(collection).session(session_id)


def _summary(here: Visit, session: "Session") -> Summary:
    return gallery.sessions(here.database, [session.status().session_id], _MONTAGE)[0]


def _state(here: Visit, session: "Session", state: str, questions: Rows) -> State:
    summary, judged = _summary(here, session), session.judged()
    precision = None
    if summary.spot_check and not summary.concept:
        raise NotFoundError("The concept that this checked has been deleted or replaced.")
    if not summary.spot_check:
        ranked = session.ranking(min(summary.relevant + _UNJUDGED, _LONGEST_RANKING))
    else:
        ranked = Rows(judged.columns, judged[:_LONGEST_RANKING])
        precision = Precision(*session.precision())
    said = {row.image_id: row.relevant for row in judged}
    undone = {row.image_id: getattr(row, "relevant", None) for row in questions}
    asked, best = _marked(here, questions, undone), _marked(here, ranked, said)
    return State(summary, state, said, asked, best, precision)


def _marked(here: Visit, hits: Rows, verdicts: Mapping[int, bool | None]) -> list[Tile]:
    return [replace(one, verdict=verdicts.get(one.image_id)) for one in tiles(here.database, hits)]
