"""Typed tables: Parquet files, Arrow tables, and pandas or Polars DataFrames."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cl_service.errors import UserError
from cl_service.sources.tables.cells import holds_bytes
from cl_service.sources.tables.chunks import CHUNK_ROWS, Chunk, Table, distinct_names

_ROWS_WITH_PICTURES = 64


def open_parquet(path: Path) -> Table:
    @contextmanager
    def opened() -> Iterator[pq.ParquetFile]:
        try:
            # Without a buffer size, or with pre-buffering, a whole row group is read at once.
            with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{path.name} cannot be read as Parquet ({error}).") from error

    def batches() -> Iterator[pa.RecordBatch]:
        with opened() as file:
            heavy = any(map(holds_bytes, file.schema_arrow.types))
            yield from file.iter_batches(_ROWS_WITH_PICTURES if heavy else CHUNK_ROWS // 4)

    with opened() as file:
        return arrow_table(file.schema_arrow, batches)


def open_frame(frame: Any) -> Table:
    """Anything that offers Arrow's stream interface, as pandas and Polars DataFrames do."""
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except (pa.ArrowException, TypeError, ValueError) as error:
        reason = "; ".join(map(str, error.args))
        raise UserError(
            f"The {type(frame).__name__} cannot be read as a table ({reason}).",
            "Give a path, or a DataFrame whose columns each have one type.",
        ) from error
    return arrow_table(table.schema, lambda: table.to_batches(CHUNK_ROWS // 4))


def arrow_table(given: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]]) -> Table:
    # pandas stores an unnamed index as a column.
    kept = [n for n, name in enumerate(given.names) if not name.startswith("__index_level_")]
    names = distinct_names([given.names[n] for n in kept])
    types = [_simple(given.types[n]) for n in kept]
    schema = pa.schema(zip(names, types, strict=True), given.metadata)

    def chunks() -> Iterator[Chunk]:
        first = 1
        for batch in filter(len, batches()):
            columns = [_decoded(batch[n]).cast(kind) for n, kind in zip(kept, types, strict=True)]
            yield Chunk(pa.record_batch(columns, names), range(first, first + len(batch)))
            first += len(batch)

    return Table(schema, chunks, "row {}")


def _simple(kind: pa.DataType) -> pa.DataType:
    """The type with the same values that all of Arrow's functions take."""
    if pa.types.is_dictionary(kind):
        return _simple(kind.value_type)
    if kind in (pa.large_list(pa.large_string()), pa.large_list(pa.string_view())):
        return pa.list_(pa.string())
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)


def _decoded(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column
    return column.dictionary.cast(_simple(column.type)).take(column.indices)


def with_class_names(table: Table) -> Table:
    """The table with names in place of the class numbers that Hugging Face stores."""
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    classes, schema = {}, table.schema
    for column, feature in described.get("info", {}).get("features", {}).items():
        member = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if member.get("_type") == "ClassLabel" and column in table.columns:
            classes[column] = pa.array(member["names"], pa.string())
            kind = pa.string() if member is feature else pa.list_(pa.string())
            schema = schema.set(table.columns.index(column), pa.field(column, kind))

    def named(numbers: pa.Array, names: pa.Array) -> pa.Array:
        if pa.types.is_nested(numbers.type):
            lists = numbers.cast(pa.list_(pa.int64()))
            return pa.ListArray.from_arrays(lists.offsets, named(lists.values, names))
        # The images of a test split have the class -1.
        return names.take(pc.index_in(numbers, pa.array(range(len(names)), numbers.type)))

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            columns = [
                named(chunk.cells[name], classes[name]) if name in classes else chunk.cells[name]
                for name in table.columns
            ]
            yield replace(chunk, cells=pa.record_batch(columns, table.columns))

    return replace(table, schema=schema, chunks=chunks) if classes else table
