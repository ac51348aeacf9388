"""Any tabular file as a header and batches of columns."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cl_service.errors import UserError
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables import json_records
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.delimited import open_delimited
from cl_service.sources.tables.feeds import open_feed
from cl_service.sources.tables.frames import open_parquet
from cl_service.sources.tables.text_files import find_encoding

PARQUET = (".parquet", ".pq")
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
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if suffix in PARQUET:
        return open_parquet(path)
    if suffix in _WORKBOOKS:
        from cl_service.sources.tables.workbooks import open_workbook

        return open_workbook(path, options, expected)
    if suffix in (".xml", ".rss", ".atom"):
        return open_feed(path)
    encoding = find_encoding(path, options.encoding)
    if suffix in json_records.SUFFIXES:
        return replace(json_records.open_records(path, encoding), encoding=encoding)
    return replace(open_delimited(path, encoding, options, expected), encoding=encoding)
