"""Whole columns in and out of Postgres through COPY, with no Python work per value."""

import io
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from cl_service.store.database import Database, Parameters

# Separates the members of a list that travels as one text. Labels hold no control characters.
SEPARATOR = "\x1f"

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_SLICE = 2048


def read(
    database: Database, query: str, parameters: Parameters, **columns: pa.DataType
) -> pa.Table:
    """A query's result, as columns of the given names and types."""
    buffer = io.BytesIO()
    copy_out = f"COPY ({query}) TO STDOUT (FORMAT csv)"
    with database.cursor() as cursor, cursor.copy(copy_out, parameters) as copy:
        buffer.writelines(copy)
    if not buffer.tell():
        return pa.schema(columns).empty_table()
    return pyarrow.csv.read_csv(
        pa.BufferReader(buffer.getbuffer()),
        pyarrow.csv.ReadOptions(column_names=list(columns), block_size=1 << 24),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=columns, null_values=[], true_values=["t"], false_values=["f"]
        ),
    )


def write_text(
    database: Database, table: str, columns: Iterable[str], batches: Iterable[pa.RecordBatch]
) -> int:
    """Append Arrow batches and count their rows. A list arrives as text joined by `SEPARATOR`."""
    names = list(columns)
    copy_in = f"COPY {table} ({', '.join(names)}) FROM STDIN (FORMAT csv)"
    options = pyarrow.csv.WriteOptions(include_header=False)
    count = 0
    with database.cursor() as cursor, cursor.copy(copy_in) as copy:
        for batch in batches:
            values = [
                pc.binary_join(column, SEPARATOR) if pa.types.is_list(column.type) else column
                for column in batch.select(names).columns
            ]
            buffer = io.BytesIO()
            pyarrow.csv.write_csv(pa.record_batch(values, names), buffer, options)
            copy.write(buffer.getbuffer())
            count += len(batch)
    return count


def write_binary(database: Database, table: str, columns: Mapping[str, Any]) -> None:
    """Append NumPy columns, whose types must be those of the table's.

    A matrix is a column of `halfvec`. The last column may instead be an Arrow array of text.
    """
    copy_in = f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT binary)"
    with database.cursor() as cursor, cursor.copy(copy_in) as copy:
        copy.write(_HEADER)
        # In slices, so that the server works on one while the next is being laid out.
        for start in range(0, len(next(iter(columns.values()))), _SLICE):
            copy.write(
                _binary_rows([values[start : start + _SLICE] for values in columns.values()])
            )
        copy.write(_TRAILER)


def _binary_rows(columns: list[Any]) -> memoryview:
    """Rows in COPY's binary format: a count of fields, then each one's length and bytes."""
    fields: list[tuple[Any, Any]] = [(">i2", len(columns))]
    text = columns.pop() if isinstance(columns[-1], pa.Array) else None
    for column in columns:
        if column.ndim == 2:
            width = column.shape[1]
            fields += [(">i4", 4 + 2 * width), (">i2", width), (">i2", 0)]
            # As integers, which NumPy swaps several times as fast as half-precision floats.
            fields.append(((">u2", width), column.astype(np.float16, copy=False).view(np.uint16)))
        else:
            fields += [(">i4", column.itemsize), (column.dtype.newbyteorder(">"), column)]
    if text is not None:
        fields.append((">i4", pc.binary_length(text).to_numpy()))
    rows = np.empty(len(columns[0]), [(f"f{n}", kind) for n, (kind, _) in enumerate(fields)])
    for number, (_, values) in enumerate(fields):
        rows[f"f{number}"] = values
    if text is None:
        return rows.view(np.uint8).data
    fixed = pa.Array.from_buffers(pa.binary(rows.itemsize), len(rows), [None, pa.py_buffer(rows)])
    joined = pc.binary_join_element_wise(fixed.cast(pa.binary()), text.cast(pa.binary()), b"")
    size = pc.sum(pc.binary_length(joined)).as_py()
    return memoryview(joined.buffers()[2])[:size]


def read_vectors(
    database: Database, query: str, parameters: Parameters, width: int
) -> Iterable[tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float16]]]:
    """Batches from a query of two `bigint` columns and a `halfvec` of this width."""
    layout = np.dtype(
        [("_", "V6"), ("a", ">i8"), ("__", "V4"), ("b", ">i8"), ("___", "V8"), ("v", ">u2", width)]
    )
    copy_out = f"COPY ({query}) TO STDOUT (FORMAT binary)"
    with database.cursor() as cursor, cursor.copy(copy_out, parameters) as copy:
        messages = iter(copy)  # The server sends one for each row.
        skip = len(_HEADER)
        while data := b"".join(itertools.islice(messages, _SLICE)):
            rows = np.frombuffer(data, layout, (len(data) - skip) // layout.itemsize, skip)
            skip = 0
            vectors = rows["v"].astype(np.uint16).view(np.float16)
            yield rows["a"].astype(np.int64), rows["b"].astype(np.int64), vectors
