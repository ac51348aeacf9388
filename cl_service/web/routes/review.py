"""Reviewing labels, and judging images anywhere else."""

from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import Response

from cl_service.store.pages.review import Issue
from cl_service.web.visit import Count, Here, Start, Verdicts
from cl_service.workflows.browsing import review

api = APIRouter(tags=["Review"])
pages = APIRouter()

_ISSUES = 24


class Judgements(BaseModel):
    concept: str
    verdicts: Verdicts


@api.get("/issues")
def list_issues(
    here: Here, text: str = "", issue: Issue | None = None, start: Start = 0
) -> review.Overview:
    """The surest open issues of a few labels. `text` keeps the labels that contain it."""
    return review.overview(here.database, here.record, text, issue, start)


@api.get("/label/issues")
def label_issues(
    here: Here, label: str, issue: Issue | None = None, start: Start = 0, count: Count = _ISSUES
) -> review.LabelIssues:
    """A page of one label's rows in `cl.label_issues`, the most confident first."""
    return review.of_label(here.database, here.record, label, issue, start, count)


@api.post("/judgements", status_code=204)
def judge(here: Here, said: Judgements) -> None:
    """Say whether a concept is present in each image id. Null takes a judgement back."""
    here.photos.judge(said.concept, said.verdicts)


@pages.get("/review")
@pages.get("/parts/review")
def review_page(
    here: Here, text: str = "", issue: Issue | None = None, start: Start = 0
) -> Response:
    overview = list_issues(here, text, issue, start)
    return here.page("review.html", overview=overview, text=text, issue=issue, start=start)


@pages.get("/review/label")
@pages.get("/parts/issues")
def label_page(here: Here, label: str, issue: Issue | None = None, start: Start = 0) -> Response:
    return here.page("label.html", found=label_issues(here, label, issue, start), issue=issue)
