"""Discovering concepts."""

import click

COMMANDS: list[click.Command] = []
