"""Filling a column, checking its values, and downloading the completed file."""

from dataclasses import dataclass

from fastapi import APIRouter
from starlette.responses import Response

from cl_service.api.attributes import MIN_PROBABILITY
from cl_service.api.collection import Collection
from cl_service.errors import NotFoundError
from cl_service.store.analysis.drivers import attribute_names
from cl_service.store.pages.attributes import Queue
from cl_service.store.pages.tables import readable
from cl_service.web.background import InBackground, Work
from cl_service.web.routes.sources import MayRead
from cl_service.web.transfers import download
from cl_service.web.visit import Count, Here, Start
from cl_service.workflows.attributes.defining import named
from cl_service.workflows.browsing import attributes, tables

api = APIRouter(tags=["Attributes"])
pages = APIRouter()

_QUESTIONS = 48


@dataclass(frozen=True)
class Filling:
    column: str = ""
    table: str = ""
    picture_only: bool = False


@dataclass(frozen=True)
class Answer:
    attribute: str
    key: str
    value: str | None
    seen: str | None = None


@dataclass(frozen=True)
class Standing:
    value: str | None


@api.post("/fill", status_code=202)
def fill(here: Here, background: InBackground, filling: Filling) -> None:
    """Start filling a column; with none, bring all up to date. `/api/work` follows it."""
    column = filling.column
    table = tables.named(here.database, filling.table).name if filling.table else None

    def action(photos: Collection) -> None:
        photos.fill([column] if column else [], table=table, picture_only=filling.picture_only)

    origin = here.link("/attributes")
    result = here.link("/attribute", name=column) if column else origin
    work = Work(f"Filling {column or 'the attributes'}", filling, origin, result)
    background.start(here.record.name, work, action)


@api.get("/attribute")
def list_questions(
    here: Here, name: str, queue: Queue = "unsure", start: Start = 0, count: Count = _QUESTIONS
) -> attributes.Questions:
    """A page of the least sure values, of those that their pictures contradict, or of answers."""
    attribute = named(here.database, here.record.collection_id, name)
    return attributes.page(here.database, attribute, queue, start, count)


@api.put("/attribute/answer")
def give_answer(here: Here, said: Answer) -> Standing:
    """Say what an item's value is, or withdraw with null. 409 if `seen` is not the last answer."""
    about = (here.record.collection_id, said.attribute, said.key)
    return Standing(attributes.answer(here.database, *about, said.value, said.seen))


@api.get("/attribute/completed", response_class=Response)
def download_completed(here: Here, allowed: MayRead, name: str) -> Response:
    """The rows of the attribute's source, with answers and sure values filled in."""
    database, record = here.database, here.record
    attribute = named(database, record.collection_id, name)
    if not (file_name := attributes.completed_name(database, allowed, attribute)):
        raise NotFoundError("The rows do not come from one file that this server may read.")
    return download(
        file_name,
        lambda file: attributes.write_completed(database, record, attribute, file, MIN_PROBABILITY),
    )


@api.get("/attributes/csv", response_class=Response)
def download_values(here: Here) -> Response:
    """The collection's rows of `cl.item_attributes`."""
    return download("attributes.csv", lambda file: here.photos.export(file, "item_attributes"))


@pages.get("/attributes")
def attributes_page(here: Here, table: str = "", column: str = "", evidence: str = "") -> Response:
    if table:
        columns = tables.named(here.database, table).columns
    else:
        columns = attribute_names(here.database, here.record.name)
    return here.page(
        "attributes.html",
        known=here.photos.attributes(),
        tables=[each.name for each in readable(here.database)],
        table=table,
        columns=columns,
        column=column if column in columns else "",
        evidence=evidence,
    )


@pages.get("/attribute")
def attribute_page(
    here: Here, allowed: MayRead, name: str, queue: Queue = "unsure", start: Start = 0
) -> Response:
    attribute = named(here.database, here.record.collection_id, name)
    return here.page(
        "attribute.html",
        found=attributes.page(here.database, attribute, queue, start, _QUESTIONS),
        summary=next(row for row in here.photos.attributes() if row.attribute == attribute.name),
        can_complete=attributes.completed_name(here.database, allowed, attribute),
        least=MIN_PROBABILITY,
        queue=queue,
        page_size=_QUESTIONS,
    )
