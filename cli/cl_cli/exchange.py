"""Commands that bring data in and write it out."""

import click

COMMANDS: list[click.Command] = []
DB_COMMANDS: list[click.Command] = []
