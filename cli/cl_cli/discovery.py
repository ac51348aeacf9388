"""The command that finds concepts without labels."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from cl_cli.options import detach_option, with_collection
from cl_cli.output import counted, remark
from cl_cli.summaries import suggest
from cl_cli.workers import report_detached

if TYPE_CHECKING:
    from cl_service.api.collection import Collection

_NAMES_SHOWN = 10


@click.command()
@click.option("--groups", is_flag=True, help="Also group similar images, for you to name.")
@click.option(
    "--min-images",
    type=int,
    metavar="N",
    help="The fewest clear pictures that a concept needs.  [default: 3 to 5]",
)
@detach_option
@with_collection
def discover(photos: "Collection", detach: bool, **options: Any) -> None:
    """Find what the images show, with no labels.

    With an encoder that has no text side, it finds groups of similar images for you to name.

    Example: conceptlearner discover
    """
    found: Any = photos.discover(detach=detach, **options)
    if detach:
        report_detached(found.job_id)
        return
    names = [row.concept for row in found]
    if not names:
        remark("Found nothing new that several images clearly share.")
        suggest(photos.name, {"define NAME": "describe a concept yourself"})
        return
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    remark(f"{counted(len(names), 'discovered concept')}: {', '.join(names[:_NAMES_SHOWN])}{more}.")
    commands = {"serve": "see them", f"rank {shlex.quote(names[0])}": "its best images"}
    if group := next((name for name in names if name.removeprefix("group ").isdigit()), None):
        commands[f"labels rename {shlex.quote(group)} NAME"] = "name a group"
    suggest(photos.name, commands)


COMMANDS = [discover]
