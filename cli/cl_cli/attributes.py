"""Commands that fill in and check attributes."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli.options import detach_option, given, limit, prints_rows, with_collection
from cl_cli.output import counted, remark
from cl_cli.summaries import suggest
from cl_cli.workers import report_detached

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Record, Rows


@click.command()
@click.argument("columns", nargs=-1, metavar="[COLUMN]...")
@click.option("--picture-only", is_flag=True, help="Ignore titles and tags.")
@click.option(
    "--values",
    multiple=True,
    metavar="[COLUMN=]A,B",
    help="Further values, which have no example yet; may be repeated.",
)
@click.option("--table", metavar="NAME", help="The table or view that has the columns.")
@click.option("--key", metavar="COLUMN", help="That table's column of keys.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write your own rows here, with the blanks filled.",
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="In the output, leave less likely values blank.  [default: 0.8]",
)
@click.option(
    "--rows",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The file whose rows to write.  [default: the columns' source]",
)
@click.option("--replace", is_flag=True, help="Overwrite the output if it exists.")
@detach_option
@with_collection
def fill(
    photos: "Collection", columns: tuple[str, ...], values: tuple[str, ...], **options: Any
) -> None:
    """Fill in the blanks of a column, and check its values.

    Each COLUMN, of the manifest or of an imported table, is learnt from the items that have a value
    in it. cl.item_attributes has the result, and every later `learn` keeps it current.

    Example: conceptlearner fill colour type --output filled.csv
    """
    if not options["output"] and (options["min_probability"] is not None or options["rows"]):
        raise click.UsageError("--min-probability and --rows are for --output.")
    done = photos.fill(*columns, values=_by_column(columns, values), **given(options))
    if done.detached:
        return report_detached(done.job_id)
    for attribute in done.attributes:
        _report(attribute)
    if done.written:
        cells = ", ".join(f"{count:,} of {name}" for name, count in done.written.items())
        remark(f"Wrote {options['output']}, with these cells filled or corrected: {cells}.")
    doubted = [row.attribute for row in done.attributes if row.doubted]
    steps = {f"attributes doubts {shlex.quote(name)}": "check the given values" for name in doubted}
    if not done.written and any(row.filled for row in done.attributes):
        steps["fill --output filled.csv"] = "your own rows, with the blanks filled"
    return suggest(photos.name, steps)


def _by_column(columns: tuple[str, ...], lists: tuple[str, ...]) -> Any:
    """The values as `Collection.fill` takes them."""
    values: dict[str, list[str]] = {}
    for text in lists:
        column, equals, listed = text.partition("=")
        if not equals or column not in columns:
            if len(columns) != 1:
                raise click.UsageError("Say which column the values are for: --values COLUMN=A,B.")
            column, listed = columns[0], text
        values.setdefault(column, []).extend(listed.split(","))
    return values or None


def _is_evident(row: "Record") -> bool:
    """Whether the predictions have at most half the errors of a blind guess, or may have."""
    return bool(row.accuracy is None or 2 * (1 - row.accuracy) <= 1 - row.baseline)


def _report(row: "Record") -> None:
    filled = f", and {row.filled:,} more are filled in" if row.filled else ""
    remark(
        f"{row.attribute}: {row.given:,} of {counted(row.items, 'item')} have a value{filled} "
        f"({row.values:,} different)."
    )
    if row.accuracy is None:
        remark("  There are too few examples to say how accurate the predictions are.")
        return
    if not _is_evident(row):
        evidence = "the pictures" if row.picture_only else "the pictures and words"
        remark(
            f"  {row.attribute} cannot be told reliably from {evidence}. Always taking the "
            f"commonest value is {row.baseline:.0%} right."
        )
    needed = f", with --min-probability {row.threshold:.2g}" if row.threshold else ""
    remark(
        f"  Expected accuracy {row.accuracy:.1%}, from held-out items. "
        f"{row.coverage:.0%} can be filled at 95% precision{needed}."
    )
    if row.doubted:
        remark(f"  The pictures contradict {counted(row.doubted, 'given value')}.")


@click.group()
def attributes() -> None:
    """List attributes, find their wrong values, and correct them."""


@attributes.command("list")
@prints_rows
@with_collection
def list_attributes(photos: "Collection") -> "Rows":
    """List the attributes, with their expected accuracy.

    Example: conceptlearner attributes list
    """
    return photos.attributes()


@attributes.command()
@click.argument("attribute", required=False)
@limit(20)
@prints_rows
@with_collection
def doubts(photos: "Collection", attribute: str | None, k: int) -> "Rows":
    """List the given values that the pictures contradict most.

    Example: conceptlearner attributes doubts colour
    """
    return photos.doubts(attribute, k)


@attributes.command()
@click.argument("attribute")
@click.argument("key")
@click.argument("value", required=False)
@click.option("--withdraw", is_flag=True, help="Take back the answer on this item.")
@with_collection
def answer(
    photos: "Collection", attribute: str, key: str, value: str | None, withdraw: bool
) -> None:
    """Say what an item's value is.

    The answer outranks the given and the predicted value, and the next `fill` learns from it.

    Example: conceptlearner attributes answer colour 10234 "Navy Blue"
    """
    if withdraw == (value is not None):
        raise click.UsageError("Give either a value or --withdraw.")
    photos.answer(attribute, {key: value})
    remark(f"Withdrew the answer on {key}." if withdraw else f"Recorded the {attribute} of {key}.")


@attributes.command()
@click.argument("attribute")
@with_collection
def remove(photos: "Collection", attribute: str) -> None:
    """Stop filling an attribute. People's answers are kept.

    Example: conceptlearner attributes remove season
    """
    photos.remove_attribute(attribute)
    remark(f"Removed the attribute {attribute}.")


COMMANDS: list[click.Command] = [fill, attributes]
