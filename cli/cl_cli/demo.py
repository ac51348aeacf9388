"""The command that shows the product on a generated shop."""

from typing import TYPE_CHECKING

import click

from cl_cli.analysis import print_drivers
from cl_cli.options import connect, format_option
from cl_cli.output import counted, remark
from cl_cli.summaries import suggest

if TYPE_CHECKING:
    from cl_service.api.service import Service

_DRIVERS = "drivers demo_sales --outcome returned --within category"
_PLAIN_AVERAGES = """
    SELECT m.concept, avg(s.returned::int) AS return_rate
    FROM cl.item_matches m JOIN demo_sales s ON s.sku = m.key
    WHERE m.collection = 'demo' GROUP BY 1 ORDER BY 2 DESC, 1"""
_RETURNS_BY_TAG_AND_LOOK = """
    SELECT sku IN (SELECT key FROM cl.labels
                   WHERE collection = 'demo' AND label = %(name)s) AS tagged,
           sku IN (SELECT key FROM cl.item_matches
                   WHERE collection = 'demo' AND concept = %(name)s) AS seen,
           count(DISTINCT sku) AS products, avg(returned::int) AS return_rate
    FROM demo_sales GROUP BY 1, 2"""


@click.command()
@click.option("--encoder", metavar="NAME", help="Another model, such as facebook/dinov2-small.")
@format_option
def demo(encoder: str | None, form: str) -> None:
    """Learn a generated shop, and see which look gets returned.

    Draws product pictures with sloppy tags, learns them in the collection `demo`, and runs
    `drivers` on the table demo_sales and `fill` on their colours. All of it is made up; only the
    model is downloaded.

    Example: conceptlearner demo
    """
    service = connect()
    remark("A generated shop: drawn products, sloppy tags and a year of made-up sales.\n")
    status = service.demo(encoder).status
    remark(
        f"\nLearnt {counted(status.concepts, 'concept')} from {counted(status.ready, 'picture')}."
    )
    remark(f"Which looks get returned?\n\n  conceptlearner {_DRIVERS} --collection demo\n")
    photos = service.collection("demo")
    rows = photos.drivers("demo_sales", "returned", within="category")
    print_drivers(rows, form, k=5)
    _compare_with_averages(service, rows[0].concept)
    _compare_with_tags(service, rows[0].concept)
    remark("\nThe shop's colour column has gaps and mistakes.\n")
    remark("  conceptlearner fill colour --collection demo\n")
    [colour] = photos.fill("colour").attributes
    remark(
        f"\nFilled in {counted(colour.filled, 'blank')}. "
        f"The pictures contradict {counted(colour.doubted, 'given colour')}."
    )
    suggest(
        "demo",
        {
            "serve": "see the concepts, and teach a new one",
            "labels issues": "the tags that the pictures contradict",
            "attributes doubts": "the colours that they contradict",
            "search blue dress not striped": "pictures that fit some words",
        },
    )
    remark("Or learn your own photos: conceptlearner learn FOLDER")


def _compare_with_averages(service: "Service", concept: str) -> None:
    remark("\nA plain average mistakes the category for the look:")
    for row in service.sql(_PLAIN_AVERAGES):
        remark(f"  {row.return_rate:>4.0%} returned  {row.concept}")
        if row.concept == concept:
            break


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


COMMANDS = [demo]
