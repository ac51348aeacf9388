"""The gallery of concepts, and a concept's page."""

from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import Response

from cl_service.store.pages.gallery import SortOrder
from cl_service.web.visit import Count, Here, Rank, Start
from cl_service.workflows.browsing import concept, gallery

api = APIRouter(tags=["Concepts"])
pages = APIRouter()

_CARDS = 24
# Two such pages lie within the best images that are stored for every concept.
_TILES = 60


class Renaming(BaseModel):
    name: str
    new_name: str


class Named(BaseModel):
    name: str


@api.get("/concepts")
def list_concepts(
    here: Here, text: str = "", order: SortOrder = "best", start: Start = 0, count: Count = _CARDS
) -> gallery.Gallery:
    """A page of concepts, each with its best images. `text` keeps those that have it in a name."""
    found = gallery.page(here.database, here.record, text, order, start, count)
    return found if found.total else gallery.nearest(here.database, here.record, text, count)


@api.get("/concept")
def describe_concept(here: Here, name: str) -> concept.Concept:
    """A concept's sub-concepts, hardest negatives, histogram, related concepts and SQL."""
    return concept.describe(here.database, here.record, name, _TILES)


@api.get("/concept/images")
def rank_images(
    here: Here, name: str, start: Rank = 0, count: Count = _TILES
) -> concept.ConceptRanking:
    """A page of `cl.top_images` for a concept or a sub-concept."""
    return concept.ranking(here.database, here.record, name, start, count)


@api.patch("/concept", status_code=204)
def rename_concept(here: Here, renaming: Renaming) -> None:
    """Rename a concept and its label. It answers to the old name too."""
    here.photos.rename_label(renaming.name, renaming.new_name)


@api.post("/concept/hide", status_code=204)
def hide_concept(here: Here, label: Named) -> None:
    """Leave a label and its concept out of everything, until `labels restore`."""
    here.photos.hide_labels(label.name)


@api.post("/concept/delete", status_code=204)
def delete_concept(here: Here, taught: Named) -> None:
    """Delete a concept that was taught, defined or selected, with its judgements."""
    here.photos.remove_concept(taught.name, yes=True)


@pages.get("/")
@pages.get("/parts/concepts")
def gallery_page(
    here: Here, text: str = "", order: SortOrder = "best", start: Start = 0
) -> Response:
    found = list_concepts(here, text, order, start)
    asked = {"text": text, "order": order, "start": start}
    status = None if found.total or text else here.photos.status()
    return here.page(
        "concepts.html", gallery=found, images=here.record.images, status=status, **asked
    )


@pages.get("/concept")
def concept_page(here: Here, name: str) -> Response:
    found = describe_concept(here, name)
    return here.page("concept.html", concept=found, ranking=rank_images(here, name), name=name)


@pages.get("/parts/ranking")
def more_of_ranking(here: Here, name: str, start: Rank) -> Response:
    return here.page("parts/ranking.html", ranking=rank_images(here, name, start), name=name)
