"""CSV, TSV and Flickr-style token files."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.chunks import Table
from cl_service.sources.grid import HEAD_ROWS, Header, Rows, find_header, grid_table
from cl_service.sources.options import SourceOptions
from cl_service.sources.text_files import find_encoding, line_blocks, line_fault

_SEPARATORS = ",\t;|"
_TOKEN_LINE = re.compile(r"\s*([^\t]+?\.\w+)#\d+\s+(.*)", re.DOTALL)

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))


def open_delimited(path: Path, options: SourceOptions, expected: Collection[str]) -> Table:
    encoding = find_encoding(path, options.encoding)
    head = list(islice(chain.from_iterable(line_blocks(path, encoding)), HEAD_ROWS))
    filled = [line for line in head if line.strip()]
    if sum(bool(_TOKEN_LINE.match(line[:1000])) for line in filled) > len(filled) / 2:
        header = Header(["image", "caption"], line=0, known=2, agreeing=len(filled))
        return grid_table(header, lambda: _token_rows(line_blocks(path, encoding)), "line {}", "")

    headers = {
        separator: found
        for separator in _named_separator(options) or _SEPARATORS
        if (found := find_header(next(_rows([head], separator)), expected))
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


def _rows(blocks: Iterable[list[str]], separator: str) -> Iterator[Rows]:
    """Split lines into cells. A stray quote costs its own line, never the lines after it."""
    lines: list[str] = []
    first = 1
    for block in chain(blocks, [None]):
        lines += block or []
        rows = Rows(faults=_blank_faulty(lines, first))
        done = 0
        while done < len(lines):
            start, rest = done, map(lines.__getitem__, range(done, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    rows.cells.append(cells)
                    rows.lines.append(first + done)
                    done = start + reader.line_num
            except csv.Error:
                if block and start + reader.line_num == len(lines) and done:
                    break  # The cell may end in the next block.
                _add_misquoted(rows, lines[done], first + done, separator)
                done += 1
        yield rows
        first, lines = first + done, lines[done:]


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


def _add_misquoted(rows: Rows, line: str, number: int, separator: str) -> None:
    # Tab-separated files are mostly written without quoting, so there a quote is just text.
    quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    if separator != "\t" and line.count('"') % 2:
        rows.faults[number] = 'a quote is never closed; close it, or write it twice ("")'
    rows.cells.extend(
        csv.reader([line], delimiter=separator, skipinitialspace=True, quoting=quoting)
    )
    rows.lines.append(number)


def _token_rows(blocks: Iterable[list[str]]) -> Iterator[Rows]:
    first = 1
    for lines in blocks:
        rows = Rows(faults=_blank_faulty(lines, first))
        for number, line in enumerate(lines, first):
            match = _TOKEN_LINE.match(line)
            if not match and line.strip():
                rows.faults[number] = "the line is not of the form FILE#NUMBER, a tab, a caption"
            rows.cells.append(list(match.groups()) if match else [])
            rows.lines.append(number)
        yield rows
        first += len(lines)
