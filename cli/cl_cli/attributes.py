"""Filling in attributes."""

import click

COMMANDS: list[click.Command] = []
