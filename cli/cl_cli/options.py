"""What commands share: the connection, `--collection`, `--format` and `-k`."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import cl_service
from cl_cli import output
from cl_service.terminal import TerminalProgress

if TYPE_CHECKING:
    from cl_service.api.service import Service
    from cl_service.store.database import Rows

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

collection_option = click.option(
    "--collection", default="default", metavar="NAME", help="The collection."
)
format_option = click.option(
    "--format", "form", type=click.Choice(output.FORMATS), default="table", show_default=True
)


def connect() -> "Service":
    """The service, closed when the command ends."""
    service = cl_service.connect(progress=TerminalProgress())
    return click.get_current_context().with_resource(service)


def with_collection(command: Command) -> Command:
    """Adds `--collection`, and passes that collection as the first argument."""

    @collection_option
    @functools.wraps(command)
    def wrapper(collection: str, **arguments: Any) -> Any:
        return command(connect().collection(collection), **arguments)

    return wrapper


def prints_rows(command: Callable[..., "Rows | None"]) -> Command:
    """Adds `--format`, and prints the rows that the command returns."""

    @format_option
    @functools.wraps(command)
    def wrapper(*arguments: Any, form: str, **options: Any) -> None:
        if (rows := command(*arguments, **options)) is not None:
            output.print_rows(rows, form)

    return wrapper


hosts_option = click.option(
    "--allow-private-hosts", is_flag=True, help="Also fetch images from private addresses."
)
detach_option = click.option(
    "--detach", is_flag=True, help="Hand the job to the workers, print its id and return."
)


def limit(default: int | None) -> Decorator:
    return click.option(
        "-k",
        type=click.IntRange(0, 2**31 - 1),
        default=default,
        metavar="N",
        help=f"How many rows.  [default: {default or 'all'}]",
    )


def combined(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, listed in the help in this order."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the options that the user gave, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


# How to read a manifest or a table to import, where the file itself does not say.
file_options = combined(
    click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252."),
    click.option(
        "--separator", metavar="CHAR", help="The separator between cells; `tab` for a tab."
    ),
    click.option("--date-format", metavar="FORMAT", help="How dates are written: %d/%m/%Y."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
