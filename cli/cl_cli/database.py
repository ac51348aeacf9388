"""Commands for the database itself."""

import os
import shutil
from pathlib import Path

import click

from cl_cli import exchange
from cl_cli.confirming import confirmed, yes_option
from cl_cli.options import connect
from cl_cli.output import counted, remark
from cl_service.errors import UserError


@click.group(commands=exchange.DB_COMMANDS)
def db() -> None:
    """Connect to, start, stop, back up and import into the database."""


@db.command()
def url() -> None:
    """Print a libpq URL for the database, and nothing else.

    Example: psql "$(conceptlearner db url)"
    """
    click.echo(connect().url)


@db.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    """Open psql on the database, passing on any ARGUMENTS.

    Example: conceptlearner db psql -c "\\dv cl.*"
    """
    from cl_service.store.server.binaries import client_command, program

    executable = shutil.which("psql") or program("psql")
    command, environment = client_command(executable, connect().url, *arguments)
    os.execve(command[0], command, environment)


@db.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Also admit the read-only role on this loopback port, and print its URL. 0 closes it.",
)
def start(port: int | None) -> None:
    """Start the embedded server. Other commands do so by themselves.

    Example: conceptlearner db start --port 5544
    """
    from cl_service.store.server import reader_role
    from cl_service.store.server.embedded import EmbeddedServer

    _require_embedded()
    database, server = connect().database, EmbeddedServer()
    if port == 0:
        server.listen(None)
    elif port := port or server.port:
        click.echo(reader_role.open_port(database, server, port))
    remark(f"The database in {server.folder} is running.")


@db.command()
def stop() -> None:
    """Stop the embedded server.

    Example: conceptlearner db stop
    """
    from cl_service.store.server.embedded import EmbeddedServer

    _require_embedded()
    remark("The database has stopped." if EmbeddedServer().stop() else "It was not running.")


@db.command()
def upgrade() -> None:
    """Bring the schemas up to date, and set up the read-only role.

    Other commands upgrade the schemas by themselves. Where the role cannot be created, this
    prints the SQL for an administrator.

    Example: conceptlearner db upgrade
    """
    statements = connect().upgrade()
    remark("The database is up to date.")
    if statements:
        remark("You may not create roles here. For a read-only role, have an administrator run:")
        click.echo("\n".join(statements))


@db.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite FILE if it exists.")
def backup(file: Path, replace: bool) -> None:
    """Write the database to one file.

    That is all of the embedded database, your own tables included, or the schemas cl and cl_store
    of your own server. The photos themselves are not in it.

    Example: conceptlearner db backup concepts.dump
    """
    connect().backup(file, replace=replace)
    remark(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@db.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the existing collections and tables.")
@yes_option
def restore(file: Path, replace: bool, yes: bool) -> None:
    """Load a backup, all or nothing. It is SQL that runs as you: restore only what you trust.

    Your views are kept where they still fit. If any do not, or the backup lacks collections or
    judgements, it names them and asks first.

    Example: conceptlearner db restore concepts.dump
    """
    service = connect()
    confirmed(lambda yes: service.restore(file, replace=replace, yes=yes), yes)
    remark(f"Restored {counted(len(service.collections()), 'collection')} from {file}.")


def _require_embedded() -> None:
    if os.environ.get("CL_DATABASE_URL"):
        raise UserError(
            "CL_DATABASE_URL names your own server.", "Unset it to use the embedded one."
        )


COMMANDS = [db]
