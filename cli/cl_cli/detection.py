"""Commands that find concepts inside images."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli.options import detach_option, given, hosts_option, limit, prints_rows, with_collection
from cl_cli.output import remark
from cl_cli.workers import report_detached
from cl_service.workflows.detection import MIN_SCORE

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Rows


@click.command()
@click.argument("images", nargs=-1, metavar="[IMAGE]...")
@click.option(
    "--concept",
    "concepts",
    multiple=True,
    metavar="NAME",
    help="What to look for; may be repeated.  [default: every visual concept]",
)
@click.option(
    "--route",
    type=click.Choice(["patches", "paper"]),
    default="patches",
    show_default=True,
    help="One pass over the encoder's patches, or selective search and a pass for each crop.",
)
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    help=f"The lowest score to list.  [default: {MIN_SCORE}]",
)
@click.option(
    "--draw",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the pictures with their boxes into this folder.",
)
@hosts_option
@detach_option
@limit(None)
@prints_rows
@with_collection
def detect(photos: "Collection", **options: Any) -> "Rows | None":
    """Find where concepts are inside images.

    Each IMAGE is a key or a file; with none, the whole collection is searched. The boxes of the
    collection's images go to cl.detections, and running it again resumes.

    Example: conceptlearner detect street.jpg --concept bicycle --draw boxes/
    """
    rows = photos.detect(**given(options))
    if options["detach"]:
        report_detached(rows[0].job_id)
        return None
    if not rows:
        remark("No boxes: none of the concepts is likely enough in these images.")
        if click.get_current_context().params["form"] == "table":
            return None
    elif options["draw"]:
        remark(f"The pictures are in {options['draw']}.")
    return rows


COMMANDS: list[click.Command] = [detect]
