"""CSV, TSV and Flickr-style token files."""

import csv
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.grid import (
    HEAD_ROWS,
    EvenRows,
    Header,
    TextRows,
    find_header,
    grid_table,
)
from cl_service.sources.tables.text_files import find_encoding, line_blocks, line_fault

_SEPARATORS = ",\t;|"
_TOKEN_LINE = re.compile(r"\s*([^\t]+?\.\w+)#\d+\s+(.*)", re.DOTALL)

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))


def open_delimited(path: Path, options: SourceOptions, expected: Collection[str]) -> Table:
    encoding = find_encoding(path, options.encoding)
    head = list(islice(chain.from_iterable(line_blocks(path, encoding)), HEAD_ROWS))
    _blank_faulty(head, 1)
    filled = [line for line in head if line.strip()]
    if sum(bool(_TOKEN_LINE.match(line[:1000])) for line in filled) > len(filled) / 2:
        header = Header(["image", "caption"], line=0, known=2, agreeing=len(filled))
        return grid_table(header, lambda: _token_rows(line_blocks(path, encoding)), "line {}", "")

    headers = {
        separator: found
        for separator in _named_separator(options) or _SEPARATORS
        if (found := find_header(_split(head, 1, separator, more=False)[0], expected))
    }
    if not headers or not filled:
        raise UserError(f"{path.name} has no header and no rows.")

    def fit(separator: str) -> tuple[int, int, int]:
        found = headers[separator]
        # Any separator that is absent from the file splits every row into one cell.
        return found.known, found.agreeing * (len(found.cells) > 1), len(found.cells)

    separator = max(headers, key=fit)
    return grid_table(
        headers[separator],
        lambda: _rows(line_blocks(path, encoding), separator),
        "line {}",
        f"quote the cells that hold {separator!r}, or name another --separator",
    )


def _named_separator(options: SourceOptions) -> str | None:
    separator = "\t" if options.separator in ("tab", r"\t") else options.separator
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise UserError("--separator takes one character other than a quote, or the word tab.")
    return separator


def _rows(blocks: Iterable[list[str]], separator: str) -> Iterator[TextRows | EvenRows]:
    lines: list[str] = []
    faults: dict[int, str] = {}
    first = 1
    for block in chain(blocks, [[]]):
        lines += block
        faults |= _blank_faulty(lines, first)
        if lines and not faults and (even := _split_evenly(lines, separator)):
            yield EvenRows(even, first)
            done = len(lines)
        else:
            rows, done = _split(lines, first, separator, more=bool(block))
            for line in [line for line in faults if line < first + done]:
                # The line may be one of several in a row.
                rows.faults[rows.lines[bisect(rows.lines, line) - 1]] = faults.pop(line)
            yield rows
        first, lines = first + done, lines[done:]


def _split_evenly(lines: list[str], separator: str) -> pa.Table | None:
    """Split by Arrow, many times faster, if each line is a whole row and all are equally wide."""
    text = "".join(lines).encode()
    if lines[-1].count('"') % 2 or not separator.isascii():
        return None
    # Arrow does not see a quote behind spaces as the start of a cell.
    if b' "' in text and re.search(f'(?m)(^|\r|{re.escape(separator)}) +"'.encode(), text):
        return None
    width = len(next(csv.reader(lines[:1], delimiter=separator)))
    names = [str(position) for position in range(width or 1)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(text), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == len(lines) else None


def _split(lines: list[str], first: int, separator: str, more: bool) -> tuple[TextRows, int]:
    """Rows of any shape, and how many lines they took. A stray quote costs only its own line."""
    rows, done = TextRows(), 0
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                rows.add(first + done, cells)
                done = start + reader.line_num
        except csv.Error:
            if more and start + reader.line_num == len(lines):
                break  # The cell may end in the next block.
            _add_misquoted(rows, lines[done], first + done, separator)
            done += 1
    return rows, done


def _blank_faulty(lines: list[str], first: int) -> dict[int, str]:
    """Empty the lines that cannot be read, and give the reasons by line number."""
    faults = {}
    text = "".join(lines)
    if "\0" in text:
        lines[:] = [line.replace("\0", "") for line in lines]
    if not text.isascii() or max(map(len, lines), default=0) > limits.ROW_CHARACTERS:
        for index, fault in enumerate(map(line_fault, lines)):
            if fault:
                faults[first + index], lines[index] = fault, "\n"
    return faults


def _add_misquoted(rows: TextRows, line: str, number: int, separator: str) -> None:
    if separator == "\t":  # Such files are mostly written without quoting: a quote is just text.
        rows.add(number, line.split(separator))
        return
    if line.count('"') % 2:
        rows.faults[number] = 'a quote is never closed; close it, or write it twice ("")'
    rows.add(number, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def _token_rows(blocks: Iterable[list[str]]) -> Iterator[TextRows]:
    first = 1
    for lines in blocks:
        rows = TextRows(faults=_blank_faulty(lines, first))
        for number, line in enumerate(lines, first):
            match = _TOKEN_LINE.match(line)
            if not match and line.strip():
                rows.faults[number] = "the line is not of the form FILE#NUMBER, a tab, a caption"
            rows.add(number, match.groups() if match else ())
        yield rows
        first += len(lines)
