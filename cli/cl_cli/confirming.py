"""Asking before a command destroys something."""

from collections.abc import Callable
from typing import TypeVar

import click

from cl_cli.output import remark
from cl_service.errors import ConfirmationError, UserError

Result = TypeVar("Result")

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask before deleting anything.")


def confirmed(action: Callable[[bool], Result], yes: bool) -> Result:
    """Call `action(yes)`. If it needs confirmation, say why, ask, and call `action(True)`."""
    try:
        return action(yes)
    except ConfirmationError as error:
        remark(error.cause)
        remedy = error.remedy
    try:
        yes = click.confirm("Go ahead?", err=True)
    except click.Abort:  # There is no input, as in a script.
        remark("")
    if not yes:
        raise UserError("Nothing was changed.", remedy)
    return action(True)
