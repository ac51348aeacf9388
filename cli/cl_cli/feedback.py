"""Commands that teach concepts."""

import click

COMMANDS: list[click.Command] = []
