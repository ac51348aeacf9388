"""Commands that bring data in and write it out."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli import output
from cl_cli.options import connect, file_options, given
from cl_cli.output import counted, remark
from cl_cli.summaries import suggest

if TYPE_CHECKING:
    from cl_service.api.service import Service

_RETURNS_BY_CONCEPT = """\
SELECT m.concept, count(DISTINCT m.key) AS products, count(*) AS sales,
       round(avg(s.returned::int), 3) AS return_rate
FROM cl.item_matches m JOIN demo_sales s ON s.sku = m.key
WHERE m.collection = 'demo'
GROUP BY 1 ORDER BY return_rate DESC LIMIT 6"""
_RETURNS_BY_TAG_AND_LOOK = """
    SELECT sku IN (SELECT key FROM cl.labels
                   WHERE collection = 'demo' AND label = %(name)s) AS tagged,
           sku IN (SELECT key FROM cl.item_matches
                   WHERE collection = 'demo' AND concept = %(name)s) AS seen,
           count(DISTINCT sku) AS products, avg(returned::int) AS return_rate
    FROM demo_sales GROUP BY 1, 2"""


@click.command()
@click.option("--encoder", metavar="NAME", help="Another model, such as facebook/dinov2-small.")
@click.option(
    "--format", "form", type=click.Choice(output.FORMATS), default="table", show_default=True
)
def demo(encoder: str | None, form: str) -> None:
    """Learn a generated shop, and see which look gets returned.

    Draws product pictures with sloppy tags, learns them in the collection `demo`, and joins the
    concepts with the table demo_sales. All of it is made up; only the model is downloaded.

    Example: conceptlearner demo
    """
    service = connect()
    remark("A generated shop: drawn products, sloppy tags and a year of made-up sales.\n")
    status = service.demo(encoder).status
    remark(
        f"\nLearnt {counted(status.concepts, 'concept')} from {counted(status.ready, 'picture')}."
    )
    remark(f"Which looks get returned?\n\n{textwrap.indent(_RETURNS_BY_CONCEPT, '  ')}\n")
    rows = service.sql(_RETURNS_BY_CONCEPT)
    output.print_rows(rows, form)
    if rows:
        _compare_with_tags(service, rows[0].concept)
    suggest(
        "demo",
        {
            "serve": "see the concepts, and teach a new one",
            "labels issues": "the tags that the pictures contradict",
            "rank striped": "a concept's best pictures",
        },
    )
    remark("Or learn your own photos: conceptlearner learn FOLDER")


def _compare_with_tags(service: "Service", concept: str) -> None:
    groups = {
        (row.tagged, row.seen): row
        for row in service.sql(_RETURNS_BY_TAG_AND_LOOK, {"name": concept})
    }
    titles = {
        (True, True): f"look {concept}, and are tagged so",
        (False, True): f"look {concept}, but have no such tag",
        (True, False): f"are tagged {concept}, but do not look it",
        (False, False): "are neither",
    }
    remark("\nWhat the tags alone miss:")
    for group, title in titles.items():
        if row := groups.get(group):
            width = max(map(len, titles.values()))
            remark(
                f"  {row.products:>3} products {title:<{width}}  {row.return_rate:>4.0%} returned"
            )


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
@click.option("--collection", default="default", metavar="NAME", help="The collection.")
def export(
    target: Path,
    view: str | None,
    query: str | None,
    xmp: bool,
    min_probability: float | None,
    replace: bool,
    collection: str,
) -> None:
    """Write results to a .csv or .parquet file, or tags to XMP sidecars.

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


COMMANDS = [demo, export]
DB_COMMANDS = [import_]
