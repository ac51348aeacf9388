"""Teaching sessions and spot checks. Sessions are stored, so any browser can resume one."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from cl_service.api.service import Service
from cl_service.errors import UserError
from cl_service.store.database import Rows
from cl_service.store.pages import gallery
from cl_service.store.pages.details import Tile
from cl_service.store.pages.gallery import Summary
from cl_service.web.visit import Here, Id, ImageId, Start, Verdicts, Visit
from cl_service.workflows.browsing import uploads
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


class Answers(BaseModel):
    verdicts: Verdicts


class Naming(BaseModel):
    name: str
    replace: bool = False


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
    return _state(here, session, session.next(_QUESTIONS))


@api.post("/sessions/{session_id}/rounds")
def answer_round(here: Here, session_id: Id, answers: Answers) -> State:
    """Say whether each image id shows the concept. Null skips it."""
    _session(here, session_id).label(answers.verdicts)
    return resume_session(here, session_id)


@api.post("/sessions/{session_id}/undo")
def undo_round(here: Here, session_id: Id) -> State:
    """Take back the latest round. Its images are the questions, with the verdicts they had."""
    session = _session(here, session_id)
    return _state(here, session, session.undo())


@api.post("/sessions/{session_id}/save", responses={409: {"description": "It needs `replace`."}})
def save_session(here: Here, session_id: Id, naming: Naming) -> Saved:
    """Make the session a concept. `replace` deletes one of that name, with its judgements."""
    saved = _session(here, session_id).save(naming.name, replace=naming.replace, yes=True)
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


def _state(here: Visit, session: "Session", questions: Rows) -> State:
    summary, judged = _summary(here, session), session.judged()
    precision = None
    if not summary.spot_check:
        ranked = session.ranking(min(summary.relevant + _UNJUDGED, _LONGEST_RANKING))
    else:
        ranked = Rows(judged.columns, judged[:_LONGEST_RANKING])
        precision = Precision(*session.precision())
    said = {row.image_id: row.relevant for row in judged}
    undone = {row.image_id: getattr(row, "relevant", None) for row in questions}
    return State(summary, _marked(here, questions, undone), _marked(here, ranked, said), precision)


def _marked(here: Visit, hits: Rows, verdicts: Mapping[int, bool | None]) -> list[Tile]:
    return [replace(one, verdict=verdicts.get(one.image_id)) for one in tiles(here.database, hits)]
