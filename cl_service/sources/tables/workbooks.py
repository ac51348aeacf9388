"""Sheets of Excel and OpenDocument workbooks."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from python_calamine import CalamineWorkbook

from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.chunks import CHUNK_ROWS, Chunk, Table, storable
from cl_service.sources.tables.grid import HEAD_ROWS, Row, as_chunk, find_header, grid_table

# openpyxl streams, and knows the formats that show leading zeros. Calamine reads the other kinds.
_STREAMED = (".xlsx", ".xlsm")


def open_workbook(path: Path, options: SourceOptions, expected: Collection[str]) -> Table:
    with _readable(path), CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            sheet.name: sheet.visible == sheet.visible.Visible
            for sheet in workbook.sheets_metadata
            if sheet.typ == sheet.typ.WorkSheet
        }
    if options.sheet:
        names = [name for name in sheets if name.lower() == options.sheet.lower()]
        if not names:
            raise UserError(
                f"{path.name} has no sheet {options.sheet}.",
                f"--sheet takes one of: {', '.join(sheets)}.",
            )
    else:
        names = [name for name, visible in sheets.items() if visible]

    headers = {
        name: header
        for name in names
        if (header := find_header(next(_rows(path, name, HEAD_ROWS), []), expected))
    }
    if not headers:
        raise UserError(f"{path.name} has no header and no rows.")
    # A sheet of notes has no expected name, or a single column.
    fits = {name: (header.known, len(header.cells) > 1) for name, header in headers.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise UserError(
            f"{path.name} has several tables.", f"Choose one with --sheet: {', '.join(best)}."
        )
    header = headers[best[0]]

    def chunks() -> Iterator[Chunk]:
        for rows in _rows(path, best[0], CHUNK_ROWS):
            yield as_chunk(rows, len(header.cells), "give each column a name")

    return grid_table(header, chunks, "row {}")


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which we do not read.
            yield
    except Exception as error:  # A damaged workbook raises errors of zip, XML and any other kind.
        raise UserError(
            f"{path.name} cannot be read as a workbook ({error}).",
            "Save it again, without a password.",
        ) from error


def _rows(path: Path, sheet: str, size: int) -> Iterator[list[Row]]:
    numbered = ((line, cells, None) for line, cells in enumerate(_cells(path, sheet), 1))
    while True:
        with _readable(path):
            rows: list[Row] = list(islice(numbered, size))
        if not rows:
            return
        yield rows


def _cells(path: Path, sheet: str) -> Iterator[list[str]]:
    if path.suffix.lower() in _STREAMED:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            width = min(workbook[sheet].max_column or 0, limits.COLUMNS)
            workbook[sheet].reset_dimensions()  # Some writers state a wrong size.
            for row in workbook[sheet].iter_rows():
                yield [_text(cell.value, cell.number_format) for cell in row] + [""] * (
                    width - len(row)
                )
    else:
        with CalamineWorkbook.from_path(path) as other:
            for values in other.get_sheet_by_name(sheet).to_python(skip_empty_area=False):
                yield [_text(value) for value in values]


def _text(value: Any, number_format: str | None = None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if value == int(value):
            padded = re.fullmatch("0+", number_format or "")
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
        case float():
            return f"{value:.15g}"  # What Excel shows.
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return storable(str(value))
