"""The history of what people have judged and edited, and taking it back."""

from itertools import groupby
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from cl_service.web.visit import LARGEST_ID, Count, Here, Start
from cl_service.workflows.browsing import history
from cl_service.workflows.training import judging

api = APIRouter(tags=["History"])
pages = APIRouter()

_ANSWERS = 48


class Chosen(BaseModel):
    judgement_ids: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field(max_length=10_000)


@api.get("/history/answers")
def list_answers(
    here: Here, text: str = "", start: Start = 0, count: Count = _ANSWERS
) -> history.Answers:
    """A page of `cl.judgement_history`, the latest first. `text` is in a concept, author or key."""
    return history.answers(here.database, here.record, text, start, count)


@api.post("/history/answers/undo", status_code=204)
def take_answers_back(here: Here, chosen: Chosen) -> None:
    """Cancel answers. What else was said of their pictures holds."""
    judging.take_back(here.database, here.record.collection_id, chosen.judgement_ids)


@api.post("/history/answers/redo", status_code=204)
def repeat_answers(here: Here, chosen: Chosen) -> None:
    """Give answers that were taken back again."""
    judging.repeat(here.database, here.record.collection_id, chosen.judgement_ids)


@api.get("/history/changes")
def list_changes(here: Here, text: str = "") -> list[history.MadeChange]:
    """The renames, merges and hidden labels, the latest first."""
    return history.changes(here.database, here.record, text)


@api.post("/history/changes/undo", status_code=204)
def undo_change(here: Here, change: history.Change) -> None:
    """Undo a rename, a merge or a hiding, and learn the concepts that come back."""
    history.undo_change(here.database, here.record, change)
    if change.action != "rename" and here.record.train_options:
        here.photos.train()


@pages.get("/history")
@pages.get("/parts/history")
def history_page(here: Here, text: str = "", start: Start = 0) -> Response:
    found, changes = list_answers(here, text, start), [] if start else list_changes(here, text)
    by_sitting = groupby(found.answers, lambda a: (a.concept, a.author, a.judged_at.date()))
    runs = [list(run) for _, run in by_sitting]
    return here.page(
        "history.html", found=found, runs=runs, changes=changes, text=text, start=start
    )
