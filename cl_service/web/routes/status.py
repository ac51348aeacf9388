"""Collections, jobs and failed files, and the Train button."""

import logging
import threading

from fastapi import APIRouter, Request
from starlette.responses import Response

from cl_service.api.collection import Collection
from cl_service.errors import Error
from cl_service.web.visit import Count, Here, Start
from cl_service.workflows.browsing import status

api = APIRouter(tags=["Status"])
pages = APIRouter()

_FAILURES = 50


class Trainings:
    """The collections that this server is training, each in one thread."""

    def __init__(self) -> None:
        self._threads: dict[str, threading.Thread] = {}
        self._starting = threading.Lock()

    def __contains__(self, name: str) -> bool:
        return name in self._threads and self._threads[name].is_alive()

    def start(self, photos: Collection) -> None:
        options = photos.record.train_options or {}

        def train() -> None:
            try:
                photos.train(**options)
            except Error as error:
                logging.getLogger(__name__).error("Training failed. %s", error)

        with self._starting:
            if photos.name not in self:
                # A daemon, so that the server stops when told to. The next training resumes.
                self._threads[photos.name] = threading.Thread(target=train, daemon=True)
                self._threads[photos.name].start()


@api.get("/status")
def describe_status(here: Here) -> status.Status:
    """Every collection's counts, and this one's latest jobs."""
    return status.describe(here.database, here.record.name)


@api.get("/failures")
def list_failures(here: Here, start: Start = 0, count: Count = _FAILURES) -> status.Failures:
    """A page of the files that could not be read, each with the reason."""
    return status.failures(here.database, here.record.name, start, count)


@api.post("/train", status_code=202)
def train(here: Here, request: Request) -> None:
    """Start training, with the options last used. `/api/status` shows its progress."""
    request.app.state.trainings.start(here.photos)


@pages.get("/status")
@pages.get("/parts/status")
@pages.get("/parts/failures")
def status_page(here: Here, request: Request, start: Start = 0) -> Response:
    training = here.record.name in request.app.state.trainings
    now, failures = describe_status(here), list_failures(here, start)
    return here.page("status.html", training=training, status=now, failures=failures)
