"""Rows of text cells, from a text file or a sheet, as a table: the header, then columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.paths import ADDRESS, PICTURE
from cl_service.sources.tables.cells import as_text
from cl_service.sources.tables.chunks import Chunk, Table, distinct_names
from cl_service.sources.text.labels import normalise

HEAD_ROWS = 100
"""The header is sought among so many rows."""
_FILE = re.compile(f"{PICTURE}|{ADDRESS}")

Row: TypeAlias = tuple[int, Sequence[str], str | None]
"""A line's number, its cells, and why it could not be split into cells if it could not."""


@dataclass(frozen=True)
class Header:
    cells: Sequence[str]
    line: int
    known: int
    """How many of the names are expected ones."""
    agreeing: int
    """How many of the first rows have as many cells."""


def plain_name(column: str) -> str:
    """A column's name without case, spaces or punctuation: `File Name` is `file_name`."""
    return re.sub(r"[\W_]+", "", normalise(column)) or column


def find_header(head: Iterable[Row], expected: Collection[str]) -> Header | None:
    """The first row that is about as full as the rest, unless another is clearly the header.

    What stands above it is a title. `expected` holds plain names.
    """
    counted = ((line, cells, sum(bool(cell.strip()) for cell in cells)) for line, cells, _ in head)
    rows = [row for row in counted if row[2]]
    if not rows:
        return None
    widths = Counter(len(cells) for _, cells, _ in rows)
    usual = sorted(filled for _, _, filled in rows)[len(rows) // 2]
    best, full_lines = None, list[int]()
    for position, (line, cells, filled) in enumerate(rows):
        known = len({plain_name(cell) for cell in cells if len(cell) < 100} & set(expected))
        header = Header(cells, line, known, widths[len(cells)])
        # A header may leave one column unnamed, as pandas does its index.
        spare = usual > 3 or (filled == len(cells) - 1 and not cells[0])
        full = filled + spare >= usual and not cells[0].startswith("# ")
        if full and any(_FILE.search(cell.strip()) for cell in cells):
            return best or Header([""] * len(cells), line - 1, 0, header.agreeing)
        if not full_lines:
            chosen = known > best.known if best else full or known > (filled <= usual / 2)
        elif not best or any(cell.strip().isdigit() for cell in cells):
            chosen = False
        elif line > rows[position - 1][0] + 1:  # A blank row may end a title of full rows.
            chosen = known > best.known and position < 10 and not best.known > 1
        else:  # Amazon's templates have a row of labels above the names.
            chosen = known > 2 and line <= full_lines[0] + 2
        best = header if chosen else best
        full_lines += [line] * full
    return best or Header(rows[0][1], rows[0][0], 0, widths[len(rows[0][1])])


def as_chunk(rows: Iterable[Row], width: int, remedy: str) -> Chunk:
    """Rows of any width as columns. `remedy` is for a row with too many cells."""
    flat: list[str] = []  # A list for each row would keep the garbage collector busy.
    lines, faults = list[int](), {}
    for line, cells, fault in rows:
        if len(cells) != width:
            if not fault and "".join(cells[width:]).strip():
                fault = f"the row has {len(cells)} cells, but the header has {width}; {remedy}"
            cells = [*cells, *[""] * width][:width]
        if fault:
            faults[len(lines)] = fault
        flat += cells
        lines.append(line)
    columns = {str(n): pa.array(flat[n::width], pa.string()) for n in range(width)}
    return Chunk(pa.record_batch(columns), lines, faults)


def grid_table(header: Header, blocks: Callable[[], Iterator[Chunk]], place: str) -> Table:
    """The rows under the header, without blank ones and without unnamed columns that are empty."""

    def below_header() -> Iterator[Chunk]:
        for block in blocks():
            columns = list(map(as_text, block.cells.columns))
            kept = np.array(reduce(pc.or_, map(pc.is_valid, columns)))
            kept[list(block.faults)] = True
            lines = np.asarray(block.places)
            if len(rows := np.flatnonzero(kept & (lines > header.line))):
                faults = {
                    int(np.searchsorted(rows, row)): reason
                    for row, reason in block.faults.items()
                    if lines[row] > header.line
                }
                cells = pa.record_batch(columns, block.cells.column_names)
                whole = len(rows) == len(lines)
                yield Chunk(cells if whole else cells.take(rows), lines[rows].tolist(), faults)

    empty = {n for n, name in enumerate(header.cells) if not name.strip()}
    for chunk in below_header() if empty else ():
        if not (empty := {n for n in empty if chunk.cells[n].null_count == len(chunk.cells)}):
            break
    used = [n for n in range(len(header.cells)) if n not in empty] or [0]
    every_name = distinct_names(header.cells[: used[-1] + 1])
    names = [every_name[n] for n in used]

    def chunks() -> Iterator[Chunk]:
        for chunk in below_header():
            yield Chunk(chunk.cells.select(used).rename_columns(names), chunk.places, chunk.faults)

    return Table(pa.schema([(name, pa.string()) for name in names]), chunks, place, typed=False)
