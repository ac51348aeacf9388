"""Commands that measure accuracy and select detectors."""

import click

COMMANDS: list[click.Command] = []
