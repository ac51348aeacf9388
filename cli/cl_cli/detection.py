"""Commands that find concepts inside images."""

import click

COMMANDS: list[click.Command] = []
