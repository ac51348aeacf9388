"""The gallery of concepts, and a concept's page."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from cl_service.store.pages.gallery import SortOrder
from cl_service.web.visit import Count, Here, Rank, Start, Visit
from cl_service.workflows.browsing import concept, gallery, history

api = APIRouter(tags=["Concepts"])
pages = APIRouter()

_CARDS = 24
# Two such pages lie within the best images that are stored for every concept.
_TILES = 60


class Named(BaseModel):
    name: str
    exact: bool = Field(False, description="Refuse a former name of the concept, with 409.")

    def check(self, here: Visit, *also: str) -> None:
        if self.exact:
            history.require_name(here.database, here.record, self.name, *also)


class Renaming(Named):
    new_name: str


class Merging(Named):
    into: str


@api.get("/concepts")
def list_concepts(
    here: Here,
    text: str = "",
    order: SortOrder = "best",
    start: Start = 0,
    count: Count = _CARDS,
    category: str = "",
) -> gallery.Gallery:
    """A page of concepts, each with its best images. `text` keeps those that have it in a name.

    `category` is one of `cl.concepts`, or `unnamed` for discovered groups that need a name.
    """
    found = gallery.page(here.database, here.record, text, order, start, count, category)
    if found.total or not text.strip():
        return found
    return gallery.nearest(here.database, here.record, text, count)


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
    renaming.check(here, renaming.new_name)
    here.photos.rename_label(renaming.name, renaming.new_name)


@api.get("/merges")
def suggest_merges(here: Here) -> list[gallery.Pair]:
    """Pairs of labels that seem to mean the same, the likeliest first."""
    return gallery.pairs(here.database, here.record, here.photos.suggest_labels(_CARDS))


@api.post("/concept/merge", status_code=204)
def merge_concept(here: Here, merging: Merging) -> None:
    """Count a label as another, and learn that one's concept again."""
    merging.check(here, merging.into)
    here.photos.merge_labels(merging.name, into=merging.into)


@api.post("/concept/hide", status_code=204)
def hide_concept(here: Here, label: Named) -> None:
    """Leave a label and its concept out of everything, until that is undone."""
    label.check(here)
    here.photos.hide_labels(label.name)


@api.post("/concept/delete", status_code=204)
def delete_concept(here: Here, taught: Named) -> None:
    """Delete a concept that was taught, defined or selected, with its judgements."""
    taught.check(here)
    here.photos.remove_concept(taught.name, yes=True)


@pages.get("/")
@pages.get("/parts/concepts")
def gallery_page(
    here: Here, text: str = "", order: SortOrder = "best", start: Start = 0, category: str = ""
) -> Response:
    found = list_concepts(here, text, order, start, category=category)
    asked = {"text": text, "order": order, "start": start, "category": category}
    categories = {} if start else gallery.categories(here.database, here.record)
    status = None if categories or text or start else here.photos.status()
    return here.page(
        "concepts.html",
        gallery=found,
        images=here.record.images,
        status=status,
        categories=categories,
        **asked,
    )


@pages.get("/merges")
def merges_page(here: Here) -> Response:
    """The suggestions follow as a part, since they compare all labels."""
    return here.page("merges.html")


@pages.get("/parts/merges")
def suggested_merges(here: Here) -> Response:
    return here.page("parts/merges.html", pairs=suggest_merges(here))


@pages.get("/concept")
def concept_page(here: Here, name: str) -> Response:
    found = describe_concept(here, name)
    return here.page("concept.html", concept=found, ranking=rank_images(here, name), name=name)


@pages.get("/parts/ranking")
def more_of_ranking(here: Here, name: str, start: Rank) -> Response:
    return here.page("parts/ranking.html", ranking=rank_images(here, name, start), name=name)
