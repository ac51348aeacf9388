"""CSV, TSV and Flickr-style token files.

Arrow splits the blocks of lines that are tidy, and `csv` the others. Left to read a whole file,
Arrow and DuckDB both lose the good rows that follow a stray quote.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.chunks import Chunk, Table
from cl_service.sources.tables.grid import HEAD_ROWS, Header, Row, as_chunk, find_header, grid_table
from cl_service.sources.tables.text_files import line_blocks, line_fault

_SEPARATORS = ",\t;|"
_TOKEN_LINE = re.compile(r"\s*([^\t]+?\.\w+)#\d+\s+(.*)", re.DOTALL)

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))


def open_delimited(
    path: Path, encoding: str, options: SourceOptions, expected: Collection[str]
) -> Table:
    head = list(islice(chain.from_iterable(line_blocks(path, encoding)), HEAD_ROWS))
    filled = [line for line in head if line.strip()]
    if sum(bool(_TOKEN_LINE.match(line[:1000])) for line in filled) > len(filled) / 2:
        header = Header(["image", "caption"], line=0, known=2, agreeing=len(filled))
        return grid_table(header, lambda: _token_chunks(line_blocks(path, encoding)), "line {}")

    headers = {
        separator: found
        for separator in _named_separator(options) or _SEPARATORS
        if (found := find_header(_split(head, 1, separator, more=False), expected))
    }
    if not headers or not filled:
        raise UserError(f"{path.name} has no header and no rows.")

    def fit(separator: str) -> tuple[int, int, int]:
        found = headers[separator]
        # Any separator that is absent from the file splits every row into one cell.
        return found.known, found.agreeing * (len(found.cells) > 1), len(found.cells)

    separator = max(headers, key=fit)
    header = headers[separator]
    return grid_table(
        header,
        lambda: _chunks(line_blocks(path, encoding), separator, len(header.cells)),
        "line {}",
    )


def _named_separator(options: SourceOptions) -> str | None:
    separator = "\t" if options.separator in ("tab", r"\t") else options.separator
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise UserError("The separator must be one character other than a quote, or the word tab.")
    return separator


def _chunks(blocks: Iterable[list[str]], separator: str, width: int) -> Iterator[Chunk]:
    remedy = f"quote the cells that hold {separator!r}, or name another --separator"
    rest: list[str] = []
    first = 1
    for block in chain(blocks, [[]]):
        lines, rest = rest + block, []
        if cells := _split_evenly(lines, separator, width):
            yield Chunk(cells, range(first, first + len(lines)))
        else:
            yield as_chunk(_split(lines, first, separator, bool(block), rest), width, remedy)
        first += len(lines) - len(rest)


def _split_evenly(lines: list[str], separator: str, width: int) -> pa.RecordBatch | None:
    """Split by Arrow, many times faster, if each line is a whole row as wide as the header."""
    if not lines or lines[-1].count('"') % 2 or _has_long(lines):
        return None
    text = "".join(lines)
    # Arrow does not see a quote behind spaces as the start of a cell.
    if ' "' in text and re.search(f'(?m)(^|\r|{re.escape(separator)}) +"', text):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(raw := text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(raw), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except ValueError:  # Uneven rows, undecodable bytes, or a separator beyond ASCII.
        return None
    return table.combine_chunks().to_batches()[0] if len(table) == len(lines) else None


def _split(
    lines: list[str], first: int, separator: str, more: bool, rest: list[str] | None = None
) -> Iterator[Row]:
    """Rows of any shape. A stray quote costs only its own line.

    If `more` lines follow, those of a row that is not yet complete are added to `rest`.
    """
    faults, readable = {}, lines
    if line_fault("".join(line for line in lines if not line.isascii())) or _has_long(lines):
        faults = {index: fault for index, fault in enumerate(map(line_fault, lines)) if fault}
        readable = ["\n" if index in faults else line for index, line in enumerate(lines)]
    done = 0
    while done < len(lines):
        start, unread = done, map(readable.__getitem__, range(done, len(lines)))
        reader = csv.reader(unread, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = start + reader.line_num
                fault = (
                    next(filter(None, map(faults.get, range(done, end))), None) if faults else None
                )
                yield first + done, cells, fault
                done = end
        except csv.Error:
            if more and rest is not None and start + reader.line_num == len(lines):
                rest += lines[done:]
                return
            yield _misquoted(readable[done], first + done, separator)
            done += 1


def _has_long(lines: list[str]) -> bool:
    return max(map(len, lines), default=0) > limits.ROW_CHARACTERS


def _misquoted(line: str, number: int, separator: str) -> Row:
    if separator == "\t":  # Such files are mostly written without quoting: a quote is just text.
        return number, line.split(separator), None
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    fault = 'a quote is never closed; close it, or write it twice ("")'
    return number, cells, fault if line.count('"') % 2 else None


def _token_chunks(blocks: Iterable[list[str]]) -> Iterator[Chunk]:
    def row(number: int, line: str) -> Row:
        if not (fault := line_fault(line)) and (match := _TOKEN_LINE.match(line)):
            return number, match.groups(), None
        wrong = "the line is not of the form FILE#NUMBER, a tab, a caption"
        return number, (), fault or (wrong if line.strip() else None)

    first = 1
    for lines in blocks:
        yield as_chunk(map(row, range(first, first + len(lines)), lines), 2, "")
        first += len(lines)
