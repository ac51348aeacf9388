"""Rows to standard output as a table, CSV or JSON, and remarks to standard error."""

import csv
import json
import math
import sys
from datetime import date, datetime, time
from numbers import Number
from typing import TYPE_CHECKING, Any

import click

from cl_service.spreadsheets import defused
from cl_service.terminal import printable

if TYPE_CHECKING:
    from cl_service.store.database import Rows

FORMATS = ("table", "csv", "json")


def print_rows(rows: "Rows", form: str = "table") -> None:
    if form == "json":
        objects = (
            dict(zip(_distinct(rows.columns), map(_plain, row), strict=True)) for row in rows
        )
        click.echo("[" + ",\n ".join(map(json.dumps, objects)) + "]")
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(_csv_cell, row) for row in (rows.columns, *rows))
    elif rows:
        _print_table(rows)
    elif rows.columns:
        remark("No rows.")


def remark(text: str) -> None:
    click.echo(printable(text), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _print_table(rows: "Rows") -> None:
    lines = [[table_cell(value) for value in row] for row in (rows.columns, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    numeric = [any(_is_number(row[n]) for row in rows) for n in range(len(widths))]
    lines.insert(1, ["─" * width for width in widths])
    for number, line in enumerate(lines):
        cells = (
            " " * (width - _width(cell)) + cell if right else cell + " " * (width - _width(cell))
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        click.secho("  ".join(cells).rstrip(), bold=number == 0, dim=number == 1)


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)


def table_cell(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, list):
        return ", ".join(map(table_cell, value))
    return printable(_text(value)).replace("\n", " ⏎ ").replace("\t", " ")


def _csv_cell(value: Any) -> str:
    if _is_number(value):
        return str(value)
    text = defused(_text(_plain(value)))
    return printable(text) if sys.stdout.isatty() else text


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    if value is None or isinstance(value, bool | int | str | dict):
        return value
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if _is_number(value):  # A float, or a Decimal from a `numeric` column.
        if not math.isfinite(value):
            return None
        return int(value) if str(value).lstrip("-").isdigit() else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return value.to_list() if hasattr(value, "to_list") else str(value)


def _distinct(columns: tuple[str, ...]) -> list[str]:
    """A JSON object would keep only one of two columns with the same name."""
    repeats = [columns[:place].count(name) for place, name in enumerate(columns)]
    return [f"{name}_{n + 1}" if n else name for name, n in zip(columns, repeats, strict=True)]
