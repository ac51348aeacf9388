"""Search by text, by one of the collection's images, or by a file."""

import re
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from cl_service.errors import UserError
from cl_service.store.pages import details, snippets
from cl_service.web.rendering import MAX_UPLOAD_MB
from cl_service.web.routes.images import AS_JPEG, SIDES, jpeg
from cl_service.web.visit import Count, Here, ImageId, Rank
from cl_service.workflows.browsing import gallery, image, tiles, uploads

api = APIRouter(tags=["Search"])
pages = APIRouter()

_TILES = 60
_FEW = 18
_CONCEPTS = 5
# A serial number or a file's ending. Taken as words, a key would find something unrelated.
_KEY = re.compile(r"\d{3}|[-_]\d|\.[a-z]{3,4}$", re.IGNORECASE)


@dataclass
class Wanted:
    text: str | None = None
    like: Annotated[ImageId | None, Query(description="An image's id.")] = None
    upload: Annotated[str | None, Query(pattern=uploads.ID_PATTERN)] = None

    def __post_init__(self) -> None:
        self.text = (self.text or "").strip() or None


@dataclass(frozen=True)
class Upload:
    upload: str


Search = Annotated[Wanted, Depends()]


@api.get("/search")
def search(here: Here, wanted: Search, start: Rank = 0, count: Count = _TILES) -> tiles.Ranking:
    """A page of the images that best fit `text`, `like` or `upload`; with none, all by key."""
    k = start + count + 1
    match wanted:
        case Wanted(str(text), None, None):
            hits = here.photos.search(text, k)
        case Wanted(None, int(image_id), None):
            hits = here.photos.similar_images(image_id, k)
        case Wanted(None, None, str(upload)):
            hits = here.photos.similar_images(uploads.read(upload), k)
        case Wanted(None, None, None):
            hits = details.first_images(here.database, here.record.collection_id, k)
        case _:
            raise UserError("Search by only one of a text, an image and an upload.")
    return tiles.page(here.database, hits, start, count)


@api.post(
    "/uploads",
    description=f"Keep an image file of at most {MAX_UPLOAD_MB} MB, to search by or to teach from.",
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": {}}}},
    responses={413: {"description": "The file is too large."}},
)
async def upload_file(request: Request) -> Upload:
    return Upload(await run_in_threadpool(uploads.keep, await request.body()))


@api.get("/uploads/{upload}/picture", **AS_JPEG)
def upload_picture(upload: Annotated[str, Path(pattern=uploads.ID_PATTERN)]) -> Response:
    """An upright JPEG of an uploaded file."""
    return jpeg(uploads.preview(upload, SIDES["small"]))


@pages.get("/search")
def search_page(here: Here, wanted: Search, words: bool = False) -> Response:
    """The results follow as a part, since the first search has to load the encoder."""
    database, record = here.database, here.record
    concepts = []
    if not wanted.like and not wanted.upload:
        concepts = gallery.page(database, record, wanted.text or "", "best", 0, _CONCEPTS).concepts
    text = wanted.text or ""
    by_key = len(text.split()) == 1 and bool(_KEY.search(text)) and not (words or concepts)
    return here.page(
        "search.html",
        by_key=by_key,
        wanted=wanted,
        concepts=concepts,
        has_text=record.has_text,
        item=image.with_key(database, record, wanted.text, any_case=by_key) if wanted.text else [],
        example=wanted.like and image.require_in(database, record, wanted.like),
        sql=wanted.like and snippets.similar(wanted.like, _TILES),
    )


@pages.get("/parts/search")
def search_results(here: Here, wanted: Search, start: Rank = 0) -> Response:
    return here.page("parts/search.html", ranking=search(here, wanted, start), wanted=wanted)


@pages.get("/parts/similar")
def a_few_similar(here: Here, wanted: Search) -> Response:
    ranking = replace(search(here, wanted, count=_FEW), next=None)
    return here.page("parts/search.html", ranking=ranking)
