"""The command, its groups, and how errors reach the user."""

import errno
import io
import os
import sys
from typing import NoReturn

import click

from cl_cli import (
    analysis,
    attributes,
    database,
    demo,
    detection,
    discovery,
    evaluation,
    exchange,
    feedback,
    labels,
    learning,
    lookups,
    serving,
    workers,
)
from cl_service.errors import DiskFullError, Error, UserError
from cl_service.terminal import printable

_SECTIONS = {
    "Learn": [demo, learning, discovery, attributes, exchange],
    "Look up": [lookups, analysis],
    "Teach and correct": [feedback, labels],
    "Detect and measure": [detection, evaluation],
    "Run": [serving, workers, database],
}


class _Program(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in _SECTIONS.items():
            commands = [command for module in modules for command in module.COMMANDS]
            if commands:
                with formatter.section(title):
                    formatter.write_dl(
                        [(f"{c.name:<9}", c.get_short_help_str(68)) for c in commands]
                    )


@click.group(
    "conceptlearner",
    cls=_Program,
    commands=[c for modules in _SECTIONS.values() for module in modules for c in module.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="conceptlearner")
def program() -> None:
    """Learn visual concepts from photos with noisy tags or captions, and query them in SQL.

    Try `conceptlearner demo`, or `conceptlearner learn FOLDER` on your own photos.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        program()
    except Error as error:
        _fail(error)
    except UnicodeEncodeError:
        remedy = "Rename it, or check your locale."
        _fail(UserError("An argument or a file name is not valid UTF-8.", remedy))
    except OSError as error:
        if error.errno == errno.ENOSPC:
            _fail(DiskFullError())
        if not error.strerror:
            raise
        named = error.filename and f"{os.fsdecode(error.filename)}: {error.strerror}."
        _fail(UserError(named or str(error)))


def _fail(error: Error) -> NoReturn:
    click.echo(printable(f"Error: {error.cause} {error.remedy}".rstrip()), err=True)
    sys.exit(1)
