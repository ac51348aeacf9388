"""Writing a user's table back with some cells changed and some columns added.

In its own format, a text file or a workbook is copied with only those cells touched.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cl_service.errors import UserError
from cl_service.sources.tables.cells import as_json, as_text, is_structured, python_values, rewrite
from cl_service.sources.tables.chunks import Chunk, Table, distinct_names
from cl_service.spreadsheets import defused

_DELIMITED = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Edit:
    """Rows of the table, and by column their new cells. A column that it lacks is added."""

    chunk: Chunk
    changes: dict[str, pa.Array]
    """Null where the cell stays."""
    details: dict[str, pa.Array]
    """Null where the cell is to be empty."""

    def rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """The line or row number of each good row, and the cells to put in it."""
        columns = self.changes | self.details
        cells = zip(*(column.to_pylist() for column in columns.values()), strict=True)
        for index, (place, row) in enumerate(zip(self.chunk.places, cells, strict=True)):
            new = zip(columns, row, strict=True)
            if index not in self.chunk.faults:
                yield place, {name: v for name, v in new if v is not None or name in self.details}


Writer = Callable[[Table, Iterator[Edit], Path], None]


def choose(original: Path | None, sheet: str | None, file: Path) -> Writer:
    """The writer for a file of this name, whose rows come from the file `original`, if any."""
    suffix = file.suffix.lower()
    if original and original.suffix.lower() == suffix and suffix in (*_DELIMITED, ".xlsx"):
        copy = partial(_copy_workbook, sheet) if suffix == ".xlsx" else _copy_text
        return partial(copy, original)
    others = {".csv": _write_csv, ".parquet": _write_parquet}
    if writer := (others | dict.fromkeys((".json", ".jsonl"), _write_json)).get(suffix):
        return writer
    raise UserError(
        f"These rows cannot be written as {file.name}.",
        "End the name in .csv, .parquet, .json or .jsonl, or like a .tsv, .txt or .xlsx source.",
    )


def _copy_text(original: Path, table: Table, edits: Iterator[Edit], file: Path) -> None:
    first = next(edits)
    options: dict[str, Any] = {"errors": "surrogateescape", "newline": ""}
    with (
        original.open(encoding=table.encoding, **options) as lines,
        file.open("w", encoding=table.encoding, **options) as copy,
    ):
        head = list(islice(lines, first.chunk.places[0] - 1))
        separator, start, header = _find_header(head, table)
        places, added = _places(header, first)
        splitter = _Splitter(separator, len(header))
        try:
            copy.writelines(head[:start])
            copy.write(splitter.edited("".join(head[start:]), {places[n]: n for n in added}))
            starts = (place for chunk in table.chunks() for place in chunk.places)
            new = chain.from_iterable(edit.rows() for edit in chain([first], edits))
            place, cells = next(new, (0, {}))
            for line, end in pairwise(chain(starts, [None])):
                text = "".join(islice(lines, end and line and end - line))
                if line == place:
                    text = splitter.edited(text, {places[n]: v for n, v in cells.items()})
                    place, cells = next(new, (0, {}))
                copy.write(text)
        except UnicodeEncodeError as error:
            raise UserError(
                f"{original.name} is in {table.encoding}, which lacks {error.object[error.start]}.",
                "Save it as UTF-8.",
            ) from None


class _Splitter:
    """Changes cells in a row's text, and leaves all else as it is written, quotes included."""

    def __init__(self, separator: str, width: int) -> None:
        self._separator, self._width = separator, width
        gap = re.escape(separator)
        self._cell = re.compile(f' *"(?:[^"]|"")*+"(?=[{gap}\r\n]|\\Z)|[^{gap}\r\n]*')

    def edited(self, text: str, changes: dict[int, Any]) -> str:
        cells, end = [], -1
        while end < 0 or text[end : end + 1] == self._separator:
            match = self._cell.match(text, end + 1)
            assert match
            cells.append(match[0])
            end = match.end()
        cells += [""] * (max(self._width, max(changes, default=0) + 1) - len(cells))
        for place, value in changes.items():
            cell = "" if value is None else defused(str(value))
            quoted = re.search(f'["\r\n{re.escape(self._separator)}]', cell)
            cells[place] = '"{}"'.format(cell.replace('"', '""')) if quoted else cell
        return self._separator.join(cells) + text[end:]


def _find_header(lines: list[str], table: Table) -> tuple[str, int, list[str]]:
    """The separator, the header's first line among these, and its cells."""
    for start in reversed(range(len(lines))):
        for separator in dict.fromkeys(",\t;|" + re.sub(r'[\w"\r\n]', "", lines[start])):
            text = [lines[start].lstrip("\ufeff"), *lines[start + 1 :]]
            cells = next(csv.reader(text, delimiter=separator, skipinitialspace=True))
            if _is_header(cells, table):
                return separator, start, cells
    raise UserError("The source has no header to add columns to.", "Write a .parquet file instead.")


def _is_header(cells: Sequence[str], table: Table) -> bool:
    return set(table.columns) <= set(distinct_names(cells))


def _places(header: Sequence[str], edit: Edit) -> tuple[dict[str, int], list[str]]:
    """The position of every column, and the names of the new ones."""
    names = distinct_names(header)
    added = [name for name in edit.changes | edit.details if name not in names]
    return {name: place for place, name in enumerate(names + added)}, added


def _copy_workbook(
    title: str | None, original: Path, table: Table, edits: Iterator[Edit], file: Path
) -> None:
    import openpyxl

    first, workbook = next(edits), openpyxl.load_workbook(original, rich_text=True)
    headers = (
        (sheet, number, cells)
        for sheet in workbook.worksheets
        if (sheet.title.lower() == title.lower() if title else sheet.sheet_state == "visible")
        for number, row in enumerate(sheet.iter_rows(max_row=first.chunk.places[0] - 1), 1)
        if _is_header(cells := ["" if c.value is None else str(c.value) for c in row], table)
    )
    if not (found := next(headers, None)):
        raise UserError("The source has no header to add columns to.", "Write a .csv file instead.")
    sheet, line, header = found
    places, added = _places(header, first)
    rows = chain.from_iterable(edit.rows() for edit in chain([first], edits))
    for number, new in chain([(line, {name: name for name in added})], rows):
        for name, value in new.items():
            cell = sheet.cell(number, places[name] + 1)
            if name in first.details or cell.data_type != "f":  # The user's formulae stay.
                cell.value = value
                cell.data_type = "s" if isinstance(value, str) else "n"
    workbook.save(file)


def _merged(
    edits: Iterable[Edit], safe: Callable[[pa.Array], pa.Array] = lambda cells: cells
) -> Iterator[dict[str, pa.Array]]:
    """The columns of each chunk. `safe` treats the text that is added."""
    for edit in edits:
        if edit.chunk.faults:
            index, reason = min(edit.chunk.faults.items())
            raise UserError(
                f"Row {edit.chunk.places[index]} of the source would be lost: {reason}."
            )
        columns = dict(zip(edit.chunk.cells.column_names, edit.chunk.cells.columns, strict=True))
        for name, cells in edit.changes.items():
            columns[name] = _overlaid(safe(cells), columns.get(name))
        yield columns | {name: safe(cells) for name, cells in edit.details.items()}


def _overlaid(new: pa.Array, old: pa.Array | None) -> pa.Array:
    """The new cells in the type of the old, and the old where there are none."""
    if old is None or pa.types.is_null(old.type):
        return new
    try:
        if old.type == pa.json_():
            texts = pa.array([v and json.dumps(v) for v in new.to_pylist()], pa.string())
            return pc.coalesce(texts, old.storage).cast(old.type)
        return pc.coalesce(new.cast(old.type), old)
    except pa.ArrowException as error:
        raise UserError(f"A value does not fit its column of {old.type} ({error}).") from error


def _write_csv(table: Table, edits: Iterator[Edit], file: Path) -> None:
    def safe(cells: pa.Array) -> pa.Array:
        return pa.array([text and defused(text) for text in as_text(cells).to_pylist()], "string")

    def texts(cells: pa.Array) -> list[str | None]:
        if is_structured(cells.type):  # As JSON, in which a decimal keeps its digits.
            cells = rewrite(text := as_json(cells), pc.starts_with(text, '"'), json.loads)
        return list((cells if cells.type == pa.string() else as_text(cells)).to_pylist())

    with file.open("w", newline="", encoding="utf-8") as text:
        writer = csv.writer(text)
        for number, columns in enumerate(_merged(edits, safe)):
            if not number:
                writer.writerow(n if n in table.columns else defused(n) for n in columns)
            writer.writerows(zip(*map(texts, columns.values()), strict=True))


def _write_parquet(table: Table, edits: Iterator[Edit], file: Path) -> None:
    batches = map(pa.record_batch, _merged(edits))
    first = next(batches)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _write_json(table: Table, edits: Iterator[Edit], file: Path) -> None:
    records = (
        json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False, default=str)
        for columns in _merged(edits)
        for row in zip(*map(python_values, columns.values()), strict=True)
    )
    start, between, end = (
        ("[", ",\n ", "]\n") if file.suffix.lower() == ".json" else ("", "\n", "\n")
    )
    with file.open("w", encoding="utf-8") as text:
        text.writelines((between if n else start) + record for n, record in enumerate(records))
        text.write(end)
