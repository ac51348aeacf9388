"""Collections, jobs and failed files, and the Train button."""

from fastapi import APIRouter
from starlette.responses import Response

from cl_service.api.collection import Collection
from cl_service.web.background import InBackground, Work
from cl_service.web.visit import Count, Here, Start
from cl_service.workflows.browsing import status

api = APIRouter(tags=["Status"])
pages = APIRouter()

_FAILURES = 50


@api.get("/status")
def describe_status(here: Here) -> status.Status:
    """Every collection's counts, and this one's latest jobs."""
    return status.describe(here.database, here.record.name)


@api.get("/failures")
def list_failures(here: Here, start: Start = 0, count: Count = _FAILURES) -> status.Failures:
    """A page of the files that could not be read, each with the reason."""
    return status.failures(here.database, here.record.name, start, count)


@api.post("/train", status_code=202)
def train(here: Here, background: InBackground) -> None:
    """Start training, with the options last used. `/api/status` shows its progress."""
    work = Work("Training", "train", here.link("/status"), here.link("/"))
    background.start(here.record.name, work, Collection.train)


@pages.get("/status")
@pages.get("/parts/status")
@pages.get("/parts/failures")
def status_page(here: Here, background: InBackground, start: Start = 0) -> Response:
    work = background.latest.get(here.record.name)
    training = bool(work and work.running)
    now, failures = describe_status(here), list_failures(here, start)
    return here.page("status.html", training=training, status=now, failures=failures)
