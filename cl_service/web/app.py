"""The application: its routes behind the guard, and how errors reach people."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from cl_service.api.service import Service
from cl_service.errors import DatabaseUnavailableError, NotFoundError, UserError
from cl_service.web.guard import Guard
from cl_service.web.rendering import ASSETS, ASSETS_PATH, MAX_UPLOAD_MB, problem, render, wants_json
from cl_service.web.routes import concepts, images, review, search, status, teaching
from cl_service.web.visit import NothingLearntError


def create_app(
    service: Service, token: str, hosts: Sequence[str], collection: str | None = None
) -> FastAPI:
    """The interface to a service, opening on `collection`. `Guard` explains `hosts`."""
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
    app.state.trainings = status.Trainings()
    # The guard does the checking. This only puts the token into the OpenAPI description.
    described = [Security(HTTPBearer(auto_error=False))]
    for section in (concepts, images, search, teaching, review, status):
        app.include_router(section.api, prefix="/api", dependencies=described)
        app.include_router(section.pages, include_in_schema=False)
    app.mount(ASSETS_PATH, StaticFiles(directory=ASSETS))
    for kind in (UserError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token, hosts=hosts)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case NothingLearntError() if not wants_json(request):
            return render("welcome.html", collection=None)
        case NotFoundError():
            return problem(request, 404, str(error))
        case DatabaseUnavailableError():
            return problem(request, 503, str(error))
        case UserError():
            return problem(request, 400, str(error))
        case HTTPException(status_code=404):
            return problem(request, 404, "There is nothing at this address.")
        case HTTPException():
            return problem(request, error.status_code, f"{error.detail}.", error.headers)
        case RequestValidationError():
            reasons = (f"{found['loc'][-1]}: {found['msg']}." for found in error.errors()[:5])
            return problem(request, 422, "\n".join(reasons))
    return problem(request, 500, "Something went wrong. The server's terminal has the details.")
