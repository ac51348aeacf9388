"""Which concepts go with an outcome in one of the user's tables."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from cl_service.store.analysis.drivers import attribute_names
from cl_service.store.pages.tables import OwnTable, readable
from cl_service.web.transfers import TAKES_A_FILE, Content
from cl_service.web.visit import Count, Here
from cl_service.workflows.browsing import drivers, tables

api = APIRouter(tags=["Drivers"])
pages = APIRouter()

_EFFECTS = 15

Within = Annotated[list[str], Query(description="Columns that make the stratum, or `none`.")]


@api.get("/tables")
def list_tables(here: Here) -> list[OwnTable]:
    """Your own tables and views, with their columns."""
    return readable(here.database)


@api.post("/tables", **TAKES_A_FILE)
def upload_table(
    here: Here, name: str, content: Content, replace: str | None = None
) -> tables.UploadedTable:
    """Import the file called `name` as a new table, or in place of the imported table `replace`."""
    return tables.upload(here.database, name, content, replace)


@api.get("/drivers")
def find_drivers(
    here: Here, table: str, outcome: str, within: Within, key: str = "", count: Count = _EFFECTS
) -> drivers.Effects:
    """The strongest rows of `cl.drivers` that repeat no other, each with its best images."""
    return drivers.strongest(here.database, here.record, table, outcome, within, key or None, count)


@pages.get("/drivers")
def drivers_page(
    here: Here,
    table: str = "",
    outcome: str = "",
    within: str = "",
    key: str = "",
    count: Count = _EFFECTS,
) -> Response:
    """The effects follow as a part. A choice that the table does not offer counts as none."""
    chosen = tables.named(here.database, table) if table else None
    outcomes = chosen.booleans + chosen.numbers if chosen else []
    columns = chosen.columns if chosen else []
    listed = attribute_names(here.database, here.record.name) if chosen else []
    strata = [name for name in dict.fromkeys(columns + listed) if name != outcome]
    return here.page(
        "drivers.html",
        tables=list_tables(here),
        table=chosen,
        outcomes=outcomes,
        strata=strata,
        outcome=outcome if outcome in outcomes else "",
        within=within if within in (*strata, "none") else "",
        key=key if key in columns else "",
        count=count,
    )


@pages.get("/parts/drivers")
def effects_part(
    here: Here, table: str, outcome: str, within: str, key: str = "", count: Count = _EFFECTS
) -> Response:
    found = find_drivers(here, table, outcome, [within], key, count)
    asked = {"table": table, "outcome": outcome, "within": within, "key": key}
    return here.page("parts/drivers.html", found=found, asked=asked, count=count)
