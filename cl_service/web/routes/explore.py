"""One grid of images, under filters that combine."""

import json
import re
from dataclasses import asdict, dataclass
from datetime import date
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query
from starlette.responses import Response

from cl_service.errors import UserError
from cl_service.store.pages import details
from cl_service.store.pages.explore import BEST_FOR_A_TEXT, Filters, public_query
from cl_service.web.transfers import download
from cl_service.web.visit import Count, Here, Rank, Visit
from cl_service.workflows.browsing import explore

api = APIRouter(tags=["Explore"])
pages = APIRouter()

_TILES = 96
_MOST_OF_A_KIND = 12
_NO_TEXT = re.compile(r"[\0\ud800-\udfff]")


def _repeated(description: str) -> Any:
    return Query(max_length=_MOST_OF_A_KIND, description=f"{description} May be repeated.")


@dataclass
class Wanted:
    """The filters as an address holds them."""

    text: Annotated[str, Query(max_length=1000)] = ""
    concept: Annotated[tuple[str, ...], _repeated("A concept that must be there.")] = ()
    without: Annotated[tuple[str, ...], _repeated("A concept that must not be there.")] = ()
    category: str = ""
    value: Annotated[tuple[str, ...], _repeated('An attribute\'s, as `["colour", "Red"]`.')] = ()
    folder: str = ""
    since: date | None = None
    until: date | None = None

    def filters(self, here: Visit) -> Filters:
        values = dict(self.pairs())
        if _NO_TEXT.search("".join((self.category, self.folder, *values, *values.values()))):
            raise UserError("A filter holds a character that is not text.")
        required, excluded = (
            [details.concept(here.database, here.record.collection_id, name) for name in names]
            for names in (self.concept, self.without)
        )
        filled = [row.attribute for row in here.photos.attributes()]
        others = (self.category, values, self.folder, self.since, self.until, filled)
        return Filters(self.text.strip(), required, excluded, *others)

    def pairs(self) -> list[tuple[str, str]]:
        """Names and values may hold any character, hence JSON."""
        try:
            return [(str(name), str(value)) for name, value in map(json.loads, self.value)]
        except (ValueError, TypeError, RecursionError):
            raise UserError('Write an attribute\'s value as ["colour", "Red"].') from None

    def query(self, **changes: Any) -> list[tuple[str, str]]:
        """The parameters of the address, after these changes."""
        return [
            (name, str(each))
            for name, given in (asdict(self) | changes).items()
            for each in dict.fromkeys(given if isinstance(given, tuple | list) else [given])
            if each
        ]


Asked = Annotated[Wanted, Depends()]


@api.get("/explore")
def explore_images(
    here: Here, wanted: Asked, start: Rank = 0, count: Count = _TILES
) -> explore.View:
    """A page of the images that pass all the filters, counts for further filters, and the SQL."""
    return explore.view(here.database, here.record, wanted.filters(here), start, count)


@api.get("/explore/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_images(here: Here, wanted: Asked) -> Response:
    """All the images that pass the filters."""
    filters = wanted.filters(here)
    explore.hits(here.database, here.record, filters)
    query = public_query(here.record.name, filters)
    return download("images.csv", lambda file: here.service.export(file, query))


@pages.get("/explore")
def explore_page(here: Here, wanted: Asked, start: Rank = 0) -> Response:
    def address(path: str = "/explore", **changes: Any) -> str:
        return f"{path}?{urlencode(wanted.query(**changes, collection=here.record.name))}"

    # A misspelt name is told beside the filters, where it can be taken off again.
    try:
        view, problem = explore_images(here, wanted, start), None
    except UserError as error:
        view, problem = None, error.cause
    return here.page(
        "explore.html",
        view=view,
        problem=problem,
        wanted=wanted,
        address=address,
        page_size=_TILES,
        best=BEST_FOR_A_TEXT,
    )
