"""Commands that bring data in and write it out."""

from pathlib import Path
from typing import Any

import click

from cl_cli.options import collection_option, connect, file_options, given
from cl_cli.output import counted, remark


@click.command()
@click.argument("target", type=click.Path(path_type=Path), metavar="FILE")
@click.option("--view", metavar="NAME", help="A view of the schema cl.  [default: item_matches]")
@click.option("--query", metavar="SQL", help="A query, in place of a view.")
@click.option("--xmp", is_flag=True, help="Write accepted tags as XMP sidecars; FILE is a folder.")
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="With --xmp, also the matches that are at least so probable.",
)
@click.option("--replace", is_flag=True, help="Overwrite an earlier export.")
@collection_option
def export(
    target: Path,
    view: str | None,
    query: str | None,
    xmp: bool,
    min_probability: float | None,
    replace: bool,
    collection: str,
) -> None:
    """Write results as CSV or Parquet, or tags as XMP sidecars.

    Example: conceptlearner export scores.parquet --view item_scores
    """
    if sum(map(bool, (view, query, xmp))) > 1:
        raise click.UsageError("Give only one of --view, --query and --xmp.")
    if min_probability is not None and not xmp:
        raise click.UsageError("--min-probability goes with --xmp. Filter rows with --query.")
    service = connect()
    photos = service.collection(collection)
    if xmp:
        count = photos.export_sidecars(target, min_probability=min_probability, replace=replace)
    elif query:
        count = service.export(target, query, replace=replace)
    else:
        count = photos.export(target, replace=replace, **given({"view": view}))
    remark(f"Wrote {counted(count, 'sidecar' if xmp else 'row')} to {target}.")


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--table", metavar="NAME", help="The table's name.  [default: the file's]")
@click.option("--replace", is_flag=True, help="Overwrite the table if it exists.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of numbers.")
@file_options
def import_(file: Path, **options: Any) -> None:
    """Load a CSV, Parquet or Excel file as a table to join with.

    Columns get the types that their values fit, and keys keep their leading zeros.

    Example: conceptlearner db import sales.csv
    """
    table = connect().import_table(file, **options)
    columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
    remark(f"Imported {counted(table.rows, 'row')} into the table {table.name} ({columns}).")


COMMANDS = [export]
DB_COMMANDS = [import_]
