"""The application: its routes behind the guard, and how errors are shown."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from cl_service import errors
from cl_service.api.service import Service
from cl_service.web.background import Background
from cl_service.web.guard import Guard
from cl_service.web.rendering import ASSETS, ASSETS_PATH, MAX_UPLOAD_MB, problem, wants_json
from cl_service.web.routes import (
    attributes,
    concepts,
    drivers,
    explore,
    history,
    images,
    review,
    search,
    sources,
    status,
    teaching,
)
from cl_service.web.visit import NothingLearntError, Visit
from cl_service.workflows.browsing.allowed import Allowed, NotAllowedError

_SECTIONS = (
    concepts,
    explore,
    images,
    search,
    teaching,
    review,
    attributes,
    drivers,
    history,
    sources,
    status,
)
# The status and the remedy for each class of error. The first that fits applies.
_ANSWERS = {
    errors.NotFoundError: (404, ""),
    errors.ConflictError: (409, ""),
    errors.ConfirmationError: (409, ""),
    NotAllowedError: (403, "Whoever starts the server names those folders with --folder."),
    errors.PrivateHostError: (400, "The web interface does not read from private addresses."),
    errors.DatabaseUnavailableError: (503, "Check that the database is running, and try again."),
    errors.TransientError: (503, "Try again in a moment."),
    errors.DiskFullError: (507, "Free some space on the server, and try again."),
    errors.UserError: (400, ""),
    errors.Error: (500, "The server's log may have the details."),
}


def create_app(
    service: Service,
    token: str,
    hosts: Sequence[str],
    collection: str | None = None,
    folders: Sequence[Path] = (),
) -> FastAPI:
    """The interface to a service, opening on `collection`. `Guard` explains `hosts`.

    Its pages may choose sources beneath `folders` only.
    """
    app = FastAPI(
        title="ConceptLearner",
        version=version("conceptlearner"),
        description="Send the token that `conceptlearner serve` printed as a bearer token.",
        # The interactive pages would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_UPLOAD_MB << 20,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.collection = service, collection
    app.state.allowed, app.state.background = Allowed(folders), Background(service.database)
    # The guard does the checking. This only puts the token into the OpenAPI description.
    described = [Security(HTTPBearer(auto_error=False))]
    for section in _SECTIONS:
        app.include_router(section.api, prefix="/api", dependencies=described)
        app.include_router(section.pages, include_in_schema=False)
    app.mount(ASSETS_PATH, StaticFiles(directory=ASSETS))
    for kind in (errors.Error, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token, hosts=hosts)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case NothingLearntError() if not wants_json(request):
            visit, allowed = Visit(request, None), request.app.state.allowed
            return await run_in_threadpool(sources.sources_page, visit, allowed)
        case errors.Error():
            code, remedy = next(said for kind, said in _ANSWERS.items() if isinstance(error, kind))
            return problem(request, code, f"{error.cause} {remedy}".strip())
        case HTTPException(status_code=404):
            return problem(request, 404, "There is nothing at this address.")
        case HTTPException():
            return problem(request, error.status_code, f"{error.detail}.", error.headers)
        case RequestValidationError():
            reasons = (f"{found['loc'][-1]}: {found['msg']}." for found in error.errors()[:5])
            return problem(request, 422, "\n".join(reasons))
    return problem(request, 500, "Something went wrong. The server's log has the details.")
