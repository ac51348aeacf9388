"""From the names that a user gives to attributes and the columns that hold their values."""

from collections.abc import Iterable, Mapping, Sequence

from cl_service.errors import NotFoundError, UserError
from cl_service.sources.tables.grid import plain_name
from cl_service.store import collections
from cl_service.store.analysis.drivers import UserTable, attribute_names, find_table
from cl_service.store.attributes import definitions, given
from cl_service.store.attributes.definitions import Attribute, Definition
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database

_LONGEST_NAME = 200


def find(database: Database, collection_id: int, name: str) -> Attribute | None:
    known = {each.name: each for each in definitions.of_collection(database, collection_id)}
    return known.get(called(name, known) or name)


def named(database: Database, collection_id: int, name: str) -> Attribute:
    if attribute := find(database, collection_id, name):
        return attribute
    raise NotFoundError(
        f"There is no attribute {name!r}.", "`conceptlearner fill COLUMN` learns one."
    )


def called(name: str, names: Iterable[str]) -> str | None:
    """The one of these names that is meant: `Base Colour` finds `base_colour`."""
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    return name if name in alike else next(iter(alike), None)


def define(
    database: Database,
    collection: CollectionRecord,
    columns: Sequence[str],
    values: Sequence[str] | Mapping[str, Sequence[str]] | None,
    picture_only: bool,
    table: str | None,
    key: str | None,
) -> list[str]:
    """Add or change the attributes, all or none, and return their names. No columns means all."""
    collection_id = collection.collection_id
    if not columns:
        if values is not None or picture_only or table or key:
            raise UserError("These options need the columns that they are for.", "Name them too.")
        if names := [each.name for each in definitions.of_collection(database, collection_id)]:
            return names
        raise UserError(
            f"The collection {collection.name!r} has no attributes yet.", "Name a column to fill."
        )
    further, names = _values_by_column(columns, values), []
    with collections.writing(database, collection_id):
        for column in columns:
            if not column.strip() or len(column) > _LONGEST_NAME:
                raise UserError(f"A column's name is 1 to {_LONGEST_NAME} characters.")
            old = find(database, collection_id, column)
            listed = further.get(column, old.further_values if old else [])
            place = _locate(database, collection, column, old, table, key, bool(listed))
            names.append(old.name if old else column)
            definition = Definition(names[-1], *place, picture_only, listed)
            definitions.define(database, collection_id, definition)
    return list(dict.fromkeys(names))


def has_source(database: Database, attribute: Definition) -> bool:
    """False if the attribute's table, or a column of it, has been dropped."""
    if attribute.table_name is None:
        return True
    table = find_table(database, ".".join(attribute.table_name))
    return bool(table and {attribute.column_name, attribute.key_column} <= set(table.columns))


def _values_by_column(
    columns: Sequence[str], values: Sequence[str] | Mapping[str, Sequence[str]] | None
) -> dict[str, list[str]]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        if len(columns) > 1:
            raise UserError(
                "It is not clear which column the values are for.",
                f"Write --values {columns[0]}=A,B.",
            )
        values = {columns[0]: values}
    further = {}
    for name, listed in values.items():
        if not (column := called(name, columns)):
            raise UserError(f"There are values for {name!r}, which is not a column to fill.")
        texts = map(str, [listed] if isinstance(listed, str) else listed)
        further[column] = [text.strip() for text in texts if text.strip()]
    return further


def _locate(
    database: Database,
    collection: CollectionRecord,
    column: str,
    old: Attribute | None,
    table_name: str | None,
    key: str | None,
    may_be_absent: bool,
) -> tuple[str, list[str] | None, str | None]:
    """The column as its source spells it, and that source's table and key column, if any."""
    if table_name:
        if not (table := find_table(database, table_name)):
            raise NotFoundError(
                f"There is no table or view named {table_name!r}.",
                "Load a file with `conceptlearner db import FILE`.",
            )
        return _in_table(database, collection, table, column, key)
    if old and old.table_name and not key and has_source(database, old):
        return old.column_name, old.table_name, old.key_column
    if not key and given.in_manifest(database, collection.collection_id, column):
        return column, None, None
    listed = attribute_names(database, collection.name)
    if not key and (found := called(column, listed)):
        return found, None, None
    tables = [table for table in given.imported_tables(database) if called(column, table.columns)]
    tables = [t for t in tables if key or _key_of(database, collection, t, column)]
    if len(tables) > 1:
        raise UserError(
            f"Several tables have a column {column!r}: {', '.join(t.name for t in tables)}.",
            "Choose one with --table.",
        )
    if tables:
        return _in_table(database, collection, tables[0], column, key)
    if may_be_absent or (old and not old.table_name):
        return column, None, None
    others = f" The manifest has values in: {', '.join(listed[:30])}." if listed else ""
    raise NotFoundError(
        f"No item has a value in a column {column!r}, in the manifest or in an imported table."
        + others,
        "Name another table with --table, or the possible values with --values.",
    )


def _in_table(
    database: Database, collection: CollectionRecord, table: UserTable, column: str, key: str | None
) -> tuple[str, list[str], str]:
    def own(name: str) -> str:
        if found := called(name, table.columns):
            return found
        raise NotFoundError(
            f"The table {table.name} has no column {name!r}. "
            f"Its columns are: {', '.join(table.columns)}."
        )

    column = own(column)
    if not (key := own(key) if key else _key_of(database, collection, table, column)):
        raise UserError(
            f"No column of {table.name} holds keys of {collection.name!r}.", "Name it with --key."
        )
    return column, [table.schema, table.name], key


def _key_of(
    database: Database, collection: CollectionRecord, table: UserTable, column: str
) -> str | None:
    """The table's column that holds the most keys."""
    found = {
        name: given.keys_found(database, collection.collection_id, table, name)
        for name in table.columns
        if name != called(column, table.columns)
    }
    best = [name for name, count in found.items() if count and count == max(found.values())]
    if len(best) > 1:
        raise UserError(
            f"The keys could be in any of these columns of {table.name}: {', '.join(best)}.",
            "Choose one with --key.",
        )
    return next(iter(best), None)
