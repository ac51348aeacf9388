"""Reviewing labels, and judging images anywhere else."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from cl_service.store.pages.review import Issue
from cl_service.web.visit import Count, Here, Start, Verdicts
from cl_service.workflows.browsing import review
from cl_service.workflows.training import judging

api = APIRouter(tags=["Review"])
pages = APIRouter()

_ISSUES = 24


class Judgements(BaseModel):
    concept: str
    verdicts: Verdicts
    seen: Verdicts | None = Field(
        None, description="The verdicts that were shown. If one has changed, the answer is 409."
    )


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
    judging.judge(here.database, here.record.collection_id, said.concept, said.verdicts, said.seen)


@pages.get("/review")
@pages.get("/parts/review")
def review_page(
    here: Here, text: str = "", issue: Issue | None = None, start: Start = 0
) -> Response:
    overview = list_issues(here, text, issue, start)
    asked = {"text": text, "issue": issue, "start": start}
    status = None if overview.labels or start else here.photos.status()
    return here.page("review.html", overview=overview, status=status, **asked)


@pages.get("/review/label")
@pages.get("/parts/issues")
def label_page(here: Here, label: str, issue: Issue | None = None, start: Start = 0) -> Response:
    return here.page("label.html", found=label_issues(here, label, issue, start), issue=issue)
