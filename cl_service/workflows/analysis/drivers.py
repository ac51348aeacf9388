"""Which concepts go with an outcome in a user's table."""

import re
from collections.abc import Sequence

from cl_service.errors import NotFoundError, UserError
from cl_service.store.analysis import drivers
from cl_service.store.database import Database, Rows

NO_STRATUM = "none"
# A plain `id` is more often the sale's than the product's.
_KEY_NAMES = ("key", "sku", "product_id", "item_id", "asset_id", "photo_id")


def find_drivers(
    database: Database,
    collection: str,
    table_name: str,
    outcome: str,
    within: Sequence[str],
    key: str | None,
) -> Rows:
    """The rows of `cl.drivers`. A name in `within` is the table's column, else the manifest's."""
    table = drivers.find_table(database, table_name)
    if table is None:
        raise NotFoundError(
            f"There is no table or view named {table_name!r}.",
            "Load a file with `conceptlearner db import FILE`.",
        )
    listing = f"Its columns are: {', '.join(table.columns)}."

    def column(name: str) -> str:
        if found := _named(name, table.columns):
            return found
        raise NotFoundError(f"The table {table.name} has no column {name!r}. {listing}")

    key = key or next((name for name in _KEY_NAMES if _named(name, table.columns)), None)
    if key is None:
        raise UserError(
            f"It is not clear which column of {table.name} holds the images' keys. {listing}",
            "Name it with --key.",
        )
    key, outcome = column(key), column(outcome)
    columns, attributes = [], []
    for name in within:
        if found := _named(name, table.columns):
            columns.append(found)
        elif name != NO_STRATUM:
            listed = drivers.attribute_names(database, collection)
            attributes.append(_named(name, listed) or column(name))
    if key in columns or outcome in columns:
        raise UserError(
            "Within one key or one outcome there is nothing to compare.",
            "Give --within a column such as the category.",
        )
    return drivers.of_table(database, collection, table, key, outcome, columns, attributes)


def _named(name: str, names: Sequence[str]) -> str | None:
    """`Return Rate` finds `return_rate`, as an import renames it."""

    def plain(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.casefold())

    return name if name in names else next((n for n in names if plain(n) == plain(name)), None)
