"""Any tabular file as a header and batches of columns."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cl_service.errors import UserError
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables import json_records
from cl_service.sources.tables.chunks import CHUNK_ROWS, Chunk, Table, distinct_names
from cl_service.sources.tables.delimited import open_delimited

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def open_table(
    path: Path, options: SourceOptions | None = None, expected: Collection[str] = ()
) -> Table:
    """Open a file by its extension; an unknown one is taken for delimited text.

    `expected` holds likely column names, in the form of `grid.plain_name`. They help to tell the
    header from a title, and the right sheet from the others.
    """
    options = options or SourceOptions()
    suffix = path.suffix.lower()
    try:
        path.open("rb").close()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if suffix in (".parquet", ".pq"):
        return _open_parquet(path)
    if suffix in _WORKBOOKS:
        from cl_service.sources.tables.workbooks import open_workbook

        return open_workbook(path, options, expected)
    if suffix in json_records.SUFFIXES:
        return json_records.open_records(path, options)
    return open_delimited(path, options, expected)


def _open_parquet(path: Path) -> Table:
    @contextmanager
    def opened() -> Iterator[pq.ParquetFile]:
        try:
            # Without a buffer size, or with pre-buffering, a whole row group is read at once.
            with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{path.name} cannot be read as Parquet ({error}).") from error

    with opened() as file:
        # pandas stores an unnamed index as a column.
        stored = [
            field for field in file.schema_arrow if not field.name.startswith("__index_level_")
        ]
    names = distinct_names([field.name for field in stored])
    types = [
        field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        for field in stored
    ]
    schema = pa.schema(zip(names, types, strict=True))

    def chunks() -> Iterator[Chunk]:
        first = 1
        with opened() as file:
            for batch in file.iter_batches(
                CHUNK_ROWS // 4, columns=[field.name for field in stored]
            ):
                cells = batch.rename_columns(names).cast(schema)
                yield Chunk(cells, range(first, first + len(batch)))
                first += len(batch)

    return Table(schema, chunks, "row {}")
