"""The command that analyses a user's own data, and what a training changed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli import output
from cl_cli.options import format_option, with_collection
from cl_cli.output import counted, remark

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Rows

_TABLE_ROWS = 10
_TABLE_COLUMNS = "concept items effect low high q_value significant plain_difference"
_MOST_NAMED = 5


@click.command()
@click.argument("table")
@click.option("--outcome", required=True, metavar="COLUMN", help="A number, or a boolean.")
@click.option(
    "--within",
    required=True,
    multiple=True,
    metavar="COLUMN",
    help="Compare only products that are equal in this column of the table or the manifest; may be "
    "repeated. `none` compares all with all.",
)
@click.option("--key", metavar="COLUMN", help="The images' keys, if not in `key` or `sku`.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Draw the first 15 effects with their intervals into a PNG, SVG or PDF file.",
)
@click.option(
    "-k",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many rows.  [default: all, but {_TABLE_ROWS} in a table]",
)
@format_option
@with_collection
def drivers(photos: "Collection", form: str, k: int | None, **options: Any) -> None:
    """Find the concepts that go with an outcome, such as returns.

    TABLE is a table or view of yours, with any number of rows for a product. `effect` is how much
    higher the outcome is for a concept's products than for the others of their kind, and `low`
    and `high` are its 95% interval.

    Example: conceptlearner drivers sales --outcome returned --within category
    """
    print_drivers(photos.drivers(**options), form, k)


def print_drivers(rows: "Rows", form: str, k: int | None) -> None:
    """The first rows, and what a reader must know about them all."""
    from cl_service.store.database import Rows

    columns, shown = list(rows.columns), rows[:k]
    if form == "table":
        shown = rows[:k] if k else [row for row in rows if not row.repeats][:_TABLE_ROWS]
        columns = _TABLE_COLUMNS.split() + ["repeats"] * any(row.repeats for row in shown)
    output.print_rows(Rows(columns, ([getattr(row, c) for c in columns] for row in shown)), form)

    tested = sum(row.q_value is not None for row in rows)
    findings = [row.concept for row in rows if row.significant and not row.repeats]
    untested = f" ({len(rows) - tested:,} more are on too few products)" * (tested < len(rows))
    remark(f"\n{counted(len(findings), 'finding')} among {counted(tested, 'concept')}{untested}.")
    for row in shown:
        if names := [other.concept for other in rows if other.repeats == row.concept]:
            remark(f"Explained by {row.concept}: {_first_few(names)}.")
    remark(
        f"Compared {counted(rows[0].keys_compared, 'key')}; "
        f"{rows[0].keys_without_photo:,} found no photo. These are associations, not proven causes."
    )


def remark_on_changes(photos: "Collection", job_id: int) -> None:
    """What a training changed. The first has nothing to compare with."""
    changes = photos.history(job_id)
    new = [row.concept for row in changes if row.change == "new"]
    if len(new) == len(changes) == photos.status().concepts:
        return
    for title, names in {
        "New": new,
        "Gone": [row.concept for row in changes if row.change == "gone"],
        "Matches moved": [
            f"{row.concept} (+{row.gained:,} −{row.lost:,}, now {row.matches:,})"
            for row in changes
            if row.change == "moved"
        ],
    }.items():
        if names:
            remark(f"{title}: {_first_few(names)}.")


def _first_few(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


COMMANDS = [drivers]
