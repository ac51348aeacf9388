"""Setting out the generated shop, without touching anything of the user's."""

from pathlib import Path

from cl_service.errors import ConflictError
from cl_service.home import private_folder
from cl_service.progress import Progress
from cl_service.sources.demo import shop
from cl_service.sources.options import SourceOptions
from cl_service.store.database import Database
from cl_service.store.exchange import demo
from cl_service.workflows.exchange.importing import import_table

COLLECTION = "demo"
TABLE = "demo_sales"


def prepare(database: Database, progress: Progress) -> Path:
    """Draw the products and import their sales. Returns the manifest to learn from."""
    _require_ours(database)
    folder = private_folder("demo")
    with progress.bar("Drawing products", shop.PRODUCTS, "pictures") as advance:
        made = shop.make_shop(folder, advance)
    import_table(
        database,
        made.sales,
        TABLE,
        SourceOptions(),
        decimal=None,
        replace=True,
        progress=Progress(),
    )
    return made.listings


def _require_ours(database: Database) -> None:
    """Every generated image and sale says so in `origin`."""
    if demo.has_other_images(database, COLLECTION, shop.ORIGIN):
        raise ConflictError(
            f"The collection {COLLECTION} holds images of your own.",
            "Run the demo with another CL_HOME and without CL_DATABASE_URL.",
        )
    if demo.has_other_rows(database, TABLE, shop.ORIGIN):
        raise ConflictError(
            f"The table {TABLE} holds data of your own.", "Rename it, then run the demo."
        )
