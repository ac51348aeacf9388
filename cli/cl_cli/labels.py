"""Commands that curate labels."""

from typing import TYPE_CHECKING

import click

from cl_cli.options import limit, prints_rows, with_collection
from cl_cli.output import remark
from cl_schema import CATEGORIES

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Rows


@click.group()
def labels() -> None:
    """Rename, merge and hide labels, and find wrong ones."""


@labels.command()
@click.argument("old")
@click.argument("new")
@with_collection
def rename(photos: "Collection", old: str, new: str) -> None:
    """Rename a label and its concept, which answers to both names.

    Example: conceptlearner labels rename tshirt t-shirt
    """
    photos.rename_label(old, new)
    remark(f"Renamed {old} to {new}.")


@labels.command()
@click.argument("names", nargs=-1, required=True, metavar="LABEL...")
@click.option("--into", metavar="LABEL", help="The name that remains.  [default: the last]")
@with_collection
def merge(photos: "Collection", names: tuple[str, ...], into: str | None) -> None:
    """Count several labels as one, and learn it from them all.

    Example: conceptlearner labels merge tee tshirt --into t-shirt
    """
    if into is None:
        if len(names) < 2:
            raise click.UsageError("Give two labels or more, or one and --into.")
        names, into = names[:-1], names[-1]
    photos.merge_labels(*names, into=into)
    remark(f"Merged {', '.join(names)} into {into}.")


@labels.command()
@click.argument("names", nargs=-1, required=True, metavar="LABEL...")
@with_collection
def hide(photos: "Collection", names: tuple[str, ...]) -> None:
    """Leave labels, and their concepts, out of everything.

    Example: conceptlearner labels hide sale nikon
    """
    photos.hide_labels(*names)
    remark(f"Hid {', '.join(names)}. `conceptlearner labels restore` brings a label back.")


@labels.command()
@click.argument("names", nargs=-1, required=True, metavar="LABEL...")
@with_collection
def restore(photos: "Collection", names: tuple[str, ...]) -> None:
    """Undo a rename, a merge or hiding.

    LABEL is the old name or the new one. The latest rule that it takes part in is undone, and
    judgements mean again what they meant before.

    Example: conceptlearner labels restore sale
    """
    photos.restore_labels(*names)
    remark(f"Restored {', '.join(names)}.")


@labels.command("list")
@prints_rows
@with_collection
def list_(photos: "Collection") -> "Rows":
    """List the renames, merges and hidden labels, oldest first.

    Example: conceptlearner labels list
    """
    return photos.label_rules()


@labels.command()
@click.argument("label", required=False)
@click.option("--issue", type=click.Choice(["missing", "doubtful"]), help="Only this kind.")
@limit(50)
@prints_rows
@with_collection
def issues(photos: "Collection", label: str | None, issue: str | None, k: int) -> "Rows":
    """List the labels most likely to be missing or wrong.

    Example: conceptlearner labels issues floral --issue missing
    """
    return photos.label_issues(label, issue=issue, k=k)


@labels.command()
@limit(50)
@prints_rows
@with_collection
def suggest(photos: "Collection", k: int) -> "Rows":
    """List labels that seem to mean the same. `labels merge` joins them.

    Example: conceptlearner labels suggest
    """
    return photos.suggest_labels(k)


@labels.command()
@click.argument("names", nargs=-1, required=True, metavar="CONCEPT...")
@click.option(
    "--as",
    "chosen",
    required=True,
    type=click.Choice([*CATEGORIES, "auto"]),
    help="The category. With auto, it is found again.",
)
@with_collection
def category(photos: "Collection", names: tuple[str, ...], chosen: str) -> None:
    """Correct the category of concepts. Brands and places are names.

    Example: conceptlearner labels category puma jaguar --as name
    """
    photos.set_category(*names, category=None if chosen == "auto" else chosen)
    remark(f"Set the category of {', '.join(names)} to {chosen}.")


COMMANDS = [labels]
