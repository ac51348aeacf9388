"""Commands that serve the web interface."""

import click

COMMANDS: list[click.Command] = []
