"""From a folder or a manifest to a learnt collection: choosing, looking, learning and watching."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request
from starlette.responses import RedirectResponse, Response

from cl_schema.addresses import without_secrets
from cl_service.api.collection import Collection
from cl_service.errors import NotFoundError
from cl_service.store.ingest.sources import of_named
from cl_service.web.background import InBackground, Work
from cl_service.web.rendering import render
from cl_service.web.transfers import TAKES_A_FILE, Content
from cl_service.web.visit import Here, Visit
from cl_service.workflows.browsing import sources
from cl_service.workflows.browsing.allowed import Allowed
from cl_service.workflows.browsing.notes import Notes
from cl_service.workflows.browsing.sources import Choice

api = APIRouter(tags=["Sources"])
pages = APIRouter()


@dataclass(frozen=True)
class Kept:
    source: str
    images: str
    """The allowed folder in which its files were found, if any."""


@dataclass(frozen=True)
class Understood:
    notes: list[str]
    counts: dict[str, int]
    sample: list[dict[str, Any]]
    problems: list[tuple[str, str]]
    """The first refused rows or files, each with the reason."""


@dataclass(frozen=True)
class Watched:
    title: str
    running: bool
    error: str


async def _allowed(request: Request) -> Allowed:
    allowed: Allowed = request.app.state.allowed
    return allowed


MayRead = Annotated[Allowed, Depends(_allowed)]
Chosen = Annotated[Choice, Depends()]


@api.post("/sources", **TAKES_A_FILE)
def upload_manifest(allowed: MayRead, name: str, content: Content) -> Kept:
    """Keep the manifest called `name`, to preview and to learn from."""
    file = sources.keep(name, content)
    return Kept(str(file), sources.find_images(allowed, file))


@api.get("/sources/preview")
def preview_source(here: Here, allowed: MayRead, choice: Chosen) -> Understood:
    """How a source is understood, and what learning would take in. Stores nothing."""
    notes, arguments = Notes(), sources.arguments(here.database, allowed, choice)
    report = Collection(here.database, choice.into, notes).preview(learn=True, **arguments)
    counts = {name: count for name, count in vars(report).items() if isinstance(count, int)}
    counts["refused"] = report.problems.count
    return Understood(notes.lines, counts, report.sample, report.problems.first)


@api.post("/learn", status_code=202)
def learn(here: Here, allowed: MayRead, background: InBackground, choice: Choice) -> None:
    """Start learning, and discover concepts if there are no labels. `/api/work` follows it."""
    arguments = sources.arguments(here.database, allowed, choice)

    def action(photos: Collection) -> None:
        report = photos.learn(**arguments)
        if report.status.ready and not report.status.concepts:
            photos.discover()

    addresses = _link("/sources/preview", **asdict(choice)), _link("/", collection=choice.into)
    background.start(choice.into, Work(f"Learning {choice.into}", choice, *addresses), action)


@api.get("/work")
def describe_work(background: InBackground, on: str) -> Watched:
    """The latest learning or filling that this server started on the collection `on`."""
    if work := background.latest.get(on):
        return Watched(work.title, work.running, without_secrets(work.error))
    raise NotFoundError(f"This server has started no work on {on!r}.")


@pages.get("/sources")
def sources_page(here: Here, allowed: MayRead, folder: str = "") -> Response:
    if not folder and len(allowed.folders) == 1:
        folder = str(allowed.folders[0])
    known = of_named(here.database, here.record.name) if here.names else []
    return _page(
        here,
        "sources.html",
        roots=allowed.folders,
        listing=sources.listing(allowed, folder) if folder else None,
        known=[_name_of(record.origin) for record in known],
    )


@pages.get("/sources/preview")
def preview_page(here: Here, allowed: MayRead, choice: Chosen) -> Response:
    """The form. What is understood follows as a part, since that reads the whole source."""
    source = choice.source
    places = sources.places(allowed) if source and sources.is_uploaded(source) else []
    return _page(
        here,
        "preview.html",
        choice=choice,
        asked=_given(choice),
        name=_name_of(source),
        is_new=choice.into not in here.names,
        columns=sources.columns(allowed, source) if source else [],
        places=places,
    )


@pages.get("/parts/preview")
def understood_part(here: Here, allowed: MayRead, choice: Chosen) -> Response:
    found = preview_source(here, allowed, choice)
    return render("parts/preview.html", found=found, choice=choice, asked=_given(choice))


@pages.get("/work")
def work_page(here: Here, background: InBackground, on: str) -> Response:
    if on not in background.latest:  # The server has restarted. The database knows the jobs.
        return RedirectResponse(_link("/status", collection=on), 303)
    here.wanted = on if on in here.names else here.wanted
    return _page(here, "work.html", work=background.latest[on], on=on)


@pages.get("/parts/work")
def work_part(background: InBackground, on: str) -> Response:
    describe_work(background, on)
    return render("parts/work.html", work=background.latest[on])


def _page(here: Visit, template: str, **values: Any) -> Response:
    """These pages also serve a database without a collection."""
    if here.names:
        return here.page(template, **values)
    return render(template, collection=None, link=_link, **values)


def _link(path: str, **query: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"


def _given(choice: Choice) -> dict[str, str]:
    return {name: value for name, value in asdict(choice).items() if value}


def _name_of(origin: str) -> str:
    return f"{Path(origin).name} (uploaded)" if origin and sources.is_uploaded(origin) else origin
