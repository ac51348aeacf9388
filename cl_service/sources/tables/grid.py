"""Rows of text cells, from a text file or a sheet, as a table: the header, then columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.arrays import Ints
from cl_service.sources.tables.chunks import Chunk, Table, distinct_names
from cl_service.sources.text.labels import normalise

HEAD_ROWS = 100
"""The header is sought among so many rows."""


@dataclass
class TextRows:
    """Consecutive rows, which may be blank or of any width."""

    cells: list[str] = field(default_factory=list)
    """Those of all rows in one list: a list per row would keep the garbage collector busy."""
    offsets: list[int] = field(default_factory=lambda: [0])
    lines: list[int] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row could not be split into cells, by its line."""

    def add(self, line: int, cells: Sequence[str]) -> None:
        self.cells += cells
        self.offsets.append(len(self.cells))
        self.lines.append(line)

    def arrays(self) -> tuple[pa.Array, Ints, Ints]:
        return pa.array(self.cells, pa.string()), np.array(self.offsets), np.array(self.lines, int)


@dataclass
class EvenRows:
    """Rows of one width and one line each, already in columns."""

    table: pa.Table
    first_line: int
    faults: dict[int, str] = field(default_factory=dict)

    def arrays(self) -> tuple[pa.Array, Ints, Ints]:
        """Cells, offsets and lines, as in `TextRows`."""
        height, width = self.table.shape
        by_column = pa.concat_arrays([column.combine_chunks() for column in self.table.columns])
        cells = by_column.take(np.arange(height * width).reshape(width, height).T.ravel())
        return cells, np.arange(height + 1) * width, np.arange(height) + self.first_line


@dataclass(frozen=True)
class Header:
    cells: list[str]
    line: int
    known: int
    """How many of the names are expected ones."""
    agreeing: int
    """How many of the first rows have as many cells."""


def plain_name(column: str) -> str:
    """A column's name without case, spaces or punctuation: `File Name` is `file_name`."""
    return re.sub(r"[\W_]+", "", normalise(column)) or column


def find_header(head: TextRows, expected: Collection[str]) -> Header | None:
    """The row with the most expected names, else the first that is about as full as the rest.

    What stands above it is a title. `expected` holds plain names.
    """
    spans = zip(head.lines[:HEAD_ROWS], pairwise(head.offsets), strict=False)
    rows = [
        (line, head.cells[start:end], filled)
        for line, (start, end) in spans
        if (filled := sum(bool(cell.strip()) for cell in head.cells[start:end]))
    ]
    if not rows:
        return None
    widths = Counter(len(row) for _, row, _ in rows)
    usual = sorted(filled for _, _, filled in rows)[len(rows) // 2]

    def rank(candidate: tuple[int, list[str], int]) -> tuple[int, bool]:
        _, row, filled = candidate
        known = {plain_name(cell) for cell in row if len(cell) < 100}.intersection(expected)
        # A header may leave one column unnamed, as pandas does its index.
        spare = usual > 3 or (filled == len(row) - 1 and not row[0])
        return len(known), filled + spare >= usual and not row[0].startswith("# ")

    line, header, _ = best = max(rows, key=rank)
    used = [n for _, row, _ in rows for n, cell in enumerate(row[: len(header)], 1) if cell.strip()]
    return Header(header[: max(used)], line, rank(best)[0], widths[len(header)])


def grid_table(
    header: Header, blocks: Callable[[], Iterator[TextRows | EvenRows]], place: str, hint: str
) -> Table:
    """The rows under the header. `hint` is the remedy for a row with too many cells."""
    names = distinct_names(header.cells)

    def chunks() -> Iterator[Chunk]:
        for rows in blocks():
            if (chunk := _columns(rows, names, header.line, hint)).places:
                yield chunk

    return Table(pa.schema([(name, pa.string()) for name in names]), chunks, place, typed=False)


def _columns(rows: TextRows | EvenRows, names: Sequence[str], header_line: int, hint: str) -> Chunk:
    cells, offsets, lines = rows.arrays()
    cells = pc.utf8_trim_whitespace(cells)
    filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
    widths = np.diff(offsets)
    row = np.repeat(np.arange(len(lines)), widths)[filled]
    column = filled - offsets[row]

    kept = np.isin(lines, list(rows.faults))
    kept[row] = True
    kept &= lines > header_line
    fits = column < len(names)
    faults = {
        int(lines[i]): f"the row has {widths[i]} cells, but the header has {len(names)}; {hint}"
        for i in np.unique(row[~fits])
    } | rows.faults

    sources = np.full((len(names), len(lines)), -1)
    sources[column[fits], row[fits]] = filled[fits]
    columns = [cells.take(pa.array(source, mask=source < 0)) for source in sources[:, kept]]
    places = lines[kept].tolist()
    bad = np.flatnonzero(np.isin(lines[kept], list(faults))).tolist()
    return Chunk(pa.record_batch(columns, names), places, {i: faults[places[i]] for i in bad})
