"""Writing a view or a query to a CSV or Parquet file."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cl_service.errors import UserError
from cl_service.files import written_whole
from cl_service.progress import Progress
from cl_service.sources.tables.cells import rewrite, without_secrets
from cl_service.sources.tables.chunks import distinct_names
from cl_service.spreadsheets import defused
from cl_service.store.database import Database
from cl_service.store.exchange import exports
from cl_service.store.exchange.exports import Column, Result

_VECTOR = pa.list_(pa.float32())
_ARROW_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "numeric": pa.float64(),  # Parquet's decimals need a scale, which an average has not.
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "halfvec": _VECTOR,
    "vector": _VECTOR,
}


def export_query(
    database: Database, query: str, file: Path, replace: bool, progress: Progress
) -> int:
    """Write the rows in the format of the file's extension, and count them.

    Addresses lose their passwords and signatures.
    """
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(file.suffix.lower())
    if write is None:
        raise UserError(f"Cannot tell the format of {file}.", "End its name in .csv or .parquet.")
    count = 0
    with (
        written_whole(file, replace) as partial,
        exports.stream(database, query) as result,
        progress.bar("Exporting", unit="rows") as advance,
    ):
        public = Result(result.columns, map(_without_secrets, result.batches))
        for rows in write(partial, public):
            count += rows
            advance(rows)
    return count


def _without_secrets(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch(list(map(without_secrets, batch.columns)), batch.schema)


def _write_csv(file: Path, result: Result) -> Iterator[int]:
    def cells(texts: pa.Array, column: Column) -> list[str | None]:
        if column.type not in _ARROW_TYPES:
            texts = rewrite(texts, pc.match_substring_regex(texts, r"^[^\pL\pN]"), defused)
        return list(texts.to_pylist())

    with file.open("w", newline="", encoding="utf-8") as text:
        writer = csv.writer(text)
        writer.writerow(defused(column.name) for column in result.columns)
        for batch in result.batches:
            writer.writerows(zip(*map(cells, batch.columns, result.columns), strict=True))
            yield len(batch)


def _write_parquet(file: Path, result: Result) -> Iterator[int]:
    names = distinct_names([column.name for column in result.columns])
    schema = pa.schema(zip(names, map(_arrow_type, result.columns), strict=True))
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in result.batches:
            writer.write_batch(
                pa.record_batch(list(map(_typed, batch.columns, result.columns)), schema)
            )
            yield len(batch)


def _arrow_type(column: Column) -> pa.DataType:
    kind = _ARROW_TYPES.get(column.type, pa.string())
    return pa.list_(kind) if column.is_array else kind


def _typed(texts: pa.Array, column: Column) -> pa.Array:
    kind = _arrow_type(column)
    try:
        if column.is_array:
            return pa.array([text and json.loads(text) for text in texts.to_pylist()]).cast(kind)
        if kind == _VECTOR:
            return pc.split_pattern(pc.utf8_trim(texts, "[]"), ",").cast(kind)
        return texts.cast(kind)
    except pa.ArrowException as error:
        raise UserError(
            f"Parquet cannot hold the column {column.name} ({error}).",
            "Cast it to text in a --query.",
        ) from error
