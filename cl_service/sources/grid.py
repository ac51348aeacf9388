"""Rows of text cells, from a text file or a sheet, as a table: the header, then columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.chunks import Chunk, Table, distinct_names
from cl_service.sources.labels import normalise

HEAD_ROWS = 100
"""The header is sought among so many rows."""


@dataclass
class Rows:
    """Consecutive rows, which may be blank or of any width."""

    cells: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row could not be split into cells, by its line."""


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


def find_header(head: Rows, expected: Collection[str]) -> Header | None:
    """The row with the most expected names, else the first that is about as full as the rest.

    What stands above it is a title. `expected` holds plain names.
    """
    rows = [
        (line, row, filled)
        for line, row in zip(head.lines[:HEAD_ROWS], head.cells, strict=False)
        if (filled := sum(bool(cell.strip()) for cell in row))
    ]
    if not rows:
        return None
    widths = Counter(len(row) for _, row, _ in rows)
    usual = sorted(filled for _, _, filled in rows)[len(rows) // 2]

    def rank(candidate: tuple[int, list[str], int]) -> tuple[int, bool]:
        _, row, filled = candidate
        known = {plain_name(cell) for cell in row if len(cell) < 100}.intersection(expected)
        return len(known), filled >= usual - (usual > 3) and not row[0].startswith("# ")

    line, row, _ = best = max(rows, key=rank)
    return Header(row, line, rank(best)[0], widths[len(row)])


def grid_table(
    header: Header, blocks: Callable[[], Iterator[Rows]], place: str, hint: str
) -> Table:
    """The rows under the header. `hint` is the remedy for a row with too many cells."""
    width = max(position for position, cell in enumerate(header.cells, 1) if cell.strip())
    names = distinct_names(header.cells[:width])

    def chunks() -> Iterator[Chunk]:
        for rows in blocks():
            if rows.cells:
                yield _columns(rows, names, header.line, hint)

    return Table(pa.schema([(name, pa.string()) for name in names]), chunks, place, typed=False)


def _columns(rows: Rows, names: Sequence[str], header_line: int, hint: str) -> Chunk:
    lists = pa.array(rows.cells, pa.list_(pa.string()))
    cells = pc.utf8_trim_whitespace(lists.values)
    filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
    offsets = lists.offsets.to_numpy()
    row = np.repeat(np.arange(len(lists)), np.diff(offsets))[filled]
    column = filled - offsets[row]

    lines = np.array(rows.lines)
    kept = np.isin(lines, list(rows.faults))
    kept[row] = True
    kept &= lines > header_line
    fits = column < len(names)
    faults = {
        int(
            lines[index]
        ): f"the row has {len(rows.cells[index])} cells, but the header has {len(names)}; {hint}"
        for index in np.unique(row[~fits])
    } | rows.faults

    sources = np.full((len(names), len(lists)), -1)
    sources[column[fits], row[fits]] = filled[fits]
    columns = [cells.take(pa.array(source, mask=source < 0)) for source in sources[:, kept]]
    places = lines[kept].tolist()
    bad = np.flatnonzero(np.isin(lines[kept], list(faults))).tolist()
    return Chunk(pa.record_batch(columns, names), places, {i: faults[places[i]] for i in bad})
