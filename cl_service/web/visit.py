"""What every route starts from: the collection in view, and the types of common parameters."""

from functools import cached_property
from typing import Annotated, Any
from urllib.parse import unquote, urlencode

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator, Field
from starlette.responses import HTMLResponse

import cl_service
from cl_service import authors
from cl_service.api.collection import Collection
from cl_service.api.service import Service
from cl_service.errors import NotFoundError
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.web.rendering import render
from cl_service.workflows.browsing.tiles import DEEPEST

LARGEST_ID = 2**63 - 1
_LONGEST_NAME = 60

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
PathImageId = Annotated[Id, AfterValidator(cl_service.ImageId)]
ImageId = Annotated[int, Field(ge=1, le=LARGEST_ID), AfterValidator(cl_service.ImageId)]
Verdicts = Annotated[dict[ImageId, bool | None], Field(max_length=10_000)]
Start = Annotated[int, Query(ge=0, lt=2**31, description="The `next` of the page before.")]
Rank = Annotated[int, Query(ge=0, lt=DEEPEST, description="The `next` of the page before.")]
Count = Annotated[int, Query(ge=1, le=500, description="How many to return.")]


class NothingLearntError(NotFoundError):
    """The database has no collection at all."""


class Visit:
    """One request's view of the service.

    Names travel in the query string, never in the path, since they may hold slashes and dots.
    """

    def __init__(self, request: Request, wanted: str | None) -> None:
        self.service: Service = request.app.state.service
        self.database = self.service.database
        self.wanted = wanted or request.app.state.collection
        given = unquote(request.cookies.get("cl_author", ""))
        self.author = "".join(filter(str.isprintable, given)).strip()[:_LONGEST_NAME] or None
        self._path: str = request.scope["path"]

    @cached_property
    def names(self) -> list[str]:
        return collections.names(self.database)

    @cached_property
    def photos(self) -> Collection:
        """The collection asked for, else `default`, else the first."""
        if not self.names:
            raise NothingLearntError("There is no collection yet.")
        usual = "default" if "default" in self.names else self.names[0]
        return self.service.collection(self.wanted or usual)

    @cached_property
    def record(self) -> CollectionRecord:
        return self.photos.record

    def link(self, path: str, **query: Any) -> str:
        """An address that stays in this collection."""
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{path}?{urlencode(given | {'collection': self.photos.name})}"

    def page(self, template: str, **values: Any) -> HTMLResponse:
        """Render the template. At `/parts/NAME`, a page gives only its `parts/NAME.html`."""
        if self._path.startswith("/parts/") and not template.startswith("parts/"):
            template = f"{self._path[1:]}.html"
        values |= {"collection": self.record.name, "collections": self.names}
        return render(template, link=self.link, author=self.author, **values)


async def _visit(request: Request, collection: str | None = None) -> Visit:
    visit = Visit(request, collection)
    # A script with the token speaks for whoever started the server. A browser never does.
    if visit.author or "authorization" not in request.headers:
        authors.visitor.set(visit.author)
    return visit


Here = Annotated[Visit, Depends(_visit)]
