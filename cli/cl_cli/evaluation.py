"""Commands that measure accuracy and select detectors."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli.options import given, hosts_option, prints_rows, with_collection
from cl_cli.output import counted, remark

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Rows

_existing = click.Path(exists=True, path_type=Path)
_column = click.option(
    "--column", metavar="NAME", help="The column of classes, if it is not found by its name."
)


@click.command()
@click.argument("truth", type=_existing)
@click.option(
    "--concept",
    "concepts",
    multiple=True,
    metavar="NAME",
    help="A class to measure; may be repeated.  [default: all that have a concept]",
)
@_column
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Draw precision-recall and reliability curves into a PNG, SVG or PDF file.",
)
@click.option(
    "--min-area",
    type=float,
    metavar="SHARE",
    help="Boxes: ignore true ones under this share of the picture, such as 0.02.",
)
@click.option("--route", type=click.Choice(["patches", "paper"]), help="Boxes: as for detect.")
@hosts_option
@prints_rows
@with_collection
def evaluate(
    photos: "Collection",
    truth: Path,
    concepts: tuple[str, ...],
    column: str | None,
    plot: Path | None,
    allow_private_hosts: bool,
    **box_options: Any,
) -> "Rows":
    """Measure concepts against known truth.

    TRUTH is a table of keys and their classes, which gives AP and the F1 of the matches. Or it
    holds boxes (Pascal VOC XML, COCO JSON or a table), which gives AP at IoU 0.5 and CorLoc. If
    --column names an attribute, the predictions of `fill` are scored.

    Example: conceptlearner evaluate truth.csv --plot curves.png
    """
    from cl_service.sources.truth.boxes import holds_boxes

    if holds_boxes(truth):
        if column or plot:
            raise click.UsageError(f"{truth.name} holds boxes; --column and --plot are for labels.")
        return photos.evaluate_boxes(
            truth, concepts, allow_private_hosts=allow_private_hosts, **given(box_options)
        )
    if given(box_options):
        raise click.UsageError(f"{truth.name} holds no boxes; --min-area and --route need them.")
    return photos.evaluate(truth, concepts, column=column, plot=plot)


@click.command()
@click.argument("examples", type=_existing)
@click.option(
    "--from",
    "source",
    default="default",
    show_default=True,
    metavar="COLLECTION",
    help="The collection whose detectors to choose from.",
)
@click.option(
    "--method",
    type=click.Choice(["auto", "winner", "combine"]),
    default="auto",
    show_default=True,
    help="One detector a class, a weighted sum of all, or whichever cross-validates better.",
)
@click.option("--by-name", is_flag=True, help="Choose only among detectors named like the class.")
@_column
@click.option("--replace", is_flag=True, help="Replace other concepts that have a class's name.")
@hosts_option
@prints_rows
@with_collection
def select(photos: "Collection", **options: Any) -> "Rows":
    """Choose detectors for your own classes from a few examples.

    EXAMPLES is a table of keys and their classes, or boxes, for a few images of the collection.
    Each class becomes a concept, and cl.classifications gives every image its likeliest class.

    Example: conceptlearner select examples.csv --from archive --collection scenes
    """
    rows = photos.select(**options)
    remark(f"Selected {counted(len(rows), 'concept')}. See cl.classifications, or try `rank`.")
    return rows


COMMANDS: list[click.Command] = [evaluate, select]
