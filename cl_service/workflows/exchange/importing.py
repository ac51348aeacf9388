"""From a user's file to a table that joins with the concepts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.cells import as_json, as_text, is_structured
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.column_types import TypedColumns
from cl_service.sources.tables.formats import open_table
from cl_service.sources.text.labels import normalise
from cl_service.store.database import Database
from cl_service.store.exchange import imports

_TOTAL = r"(?i)^((grand |sub)?totals?|sum):?$"
_SQL_TYPES = (
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_uint64, "numeric"),
    (pa.types.is_integer, "bigint"),
    (pa.types.is_floating, "double precision"),
    (pa.types.is_decimal, "numeric"),
    (pa.types.is_date, "date"),
    (pa.types.is_time, "time"),
    (lambda kind: pa.types.is_timestamp(kind) and kind.tz, "timestamptz"),
    (pa.types.is_timestamp, "timestamp"),
    (pa.types.is_duration, "interval"),
    (lambda kind: pa.types.is_binary(kind) or pa.types.is_large_binary(kind), "bytea"),
    (is_structured, "jsonb"),
)


@dataclass(frozen=True)
class ImportedTable:
    name: str
    """As a query must write it."""
    columns: dict[str, str]
    """Each column's SQL type."""
    rows: int


def import_table(
    database: Database,
    given: Path | Table,
    name: str | None,
    options: SourceOptions,
    *,
    decimal: str | None,
    replace: bool,
    progress: Progress,
) -> ImportedTable:
    """Load a file whole or not at all. Names become lower case, so that they need no quotes."""
    if not name and isinstance(given, Table):
        raise UserError("A DataFrame has no name for the table to take.", "Give one with --table.")
    name = _identifier(given.stem if isinstance(given, Path) and not name else str(name))
    if not name:
        raise UserError("A table's name needs a letter or a digit.", "Give one with --table.")
    if not replace:
        imports.require_absent(database, name)
    table = open_table(given, options) if isinstance(given, Path) else given
    batches: Iterator[pa.RecordBatch]
    if table.typed:
        types = [_sql_type(field.type) for field in table.schema]
        batches = (_for_copy(batch, types) for batch in table.batches())
        notes: list[str] = []
    else:
        typed = TypedColumns(table.columns, table.batches(), decimal, options.date_format)
        types, notes = list(typed.types.values()), typed.notes
        batches = (_converted(batch, typed, notes) for batch in table.batches())
    columns = dict(zip(_column_names(table.columns), types, strict=True))
    with progress.bar("Importing", unit="rows") as advance:
        rows = imports.load(database, name, columns, _counted(batches, advance), replace)
    for note in dict.fromkeys(notes):
        progress.note(note)
    return ImportedTable(imports.quoted(database, name), columns, rows)


def _identifier(text: str, room: int = imports.LONGEST_NAME) -> str:
    name = re.sub(r"[\s\x00-/:-@\[-`{-\xbf]+", "_", normalise(text)).strip("_")
    return name.encode()[:room].decode(errors="ignore")


def _column_names(columns: list[str]) -> list[str]:
    names: list[str] = []
    for position, column in enumerate(columns, 1):
        name = _identifier(column, imports.LONGEST_NAME - 8) or f"column_{position}"
        name += "_" * (name in imports.SYSTEM_COLUMNS)
        while name in names:
            name += f"_{position}"
        names.append(name)
    return names


def _sql_type(kind: pa.DataType) -> str:
    return next((name for test, name in _SQL_TYPES if test(kind)), "text")


def _converted(batch: pa.RecordBatch, typed: TypedColumns, notes: list[str]) -> pa.RecordBatch:
    """The rows as SQL reads them. A row of totals adds to the notes."""
    for total in batch[0].filter(pc.match_substring_regex(batch[0], _TOTAL))[:1]:
        notes.append(f"A row begins with {total}: unless you delete it, sums count twice.")
    return pa.record_batch({name: typed.convert(name, batch[name]) for name in typed.types})


def _for_copy(batch: pa.RecordBatch, types: list[str]) -> pa.RecordBatch:
    def written(column: pa.Array, kind: str) -> pa.Array:
        match kind:
            case "text":
                return as_text(column)
            case "jsonb":
                return as_json(column)
            case "bytea":
                return pa.array([v if v is None else f"\\x{v.hex()}" for v in column.to_pylist()])
            case "interval":
                count = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
                return pc.binary_join_element_wise(count.cast(pa.string()), "microseconds", " ")
            case "timestamptz":
                return column.cast(pa.timestamp(column.type.unit, "UTC"))
        return column

    return pa.record_batch(list(map(written, batch.columns, types)), batch.column_names)


def _counted(batches: Iterable[pa.RecordBatch], advance: Advance) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch
        advance(len(batch))
