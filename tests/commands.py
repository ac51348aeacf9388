"""Running the `conceptlearner` command."""

import contextlib
import io
import json
import sys
from dataclasses import dataclass
from unittest.mock import patch

from cl_cli.main import main

# For a test that needs a process of its own.
COMMAND = [sys.executable, "-m", "cl_cli"]


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


def run(*arguments, fails=False, typed=""):
    """Run the command in this process, and check that it succeeds, or that it `fails`."""
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["conceptlearner", *map(str, arguments)]),
        patch.object(sys, "stdin", io.StringIO(typed)),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            outcome = Outcome(stop.code, out.getvalue(), err.getvalue())
    assert bool(outcome.code) == fails, outcome.err
    return outcome


def rows(*arguments):
    """The rows that a command prints, as dicts."""
    return json.loads(run(*arguments, "--format", "json").out)
