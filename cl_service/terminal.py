"""Progress bars on standard error, and text made safe for a terminal."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from cl_service.progress import Advance, Progress

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 15


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that it cannot steer the terminal."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class TerminalProgress(Progress):
    """A live bar in a terminal, and an occasional plain line in a log."""

    @contextmanager
    def bar(self, title: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        from rich import console, progress

        meter = _Meter(total, unit)
        live = sys.stderr.isatty() and total != 0
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TextColumn("{task.fields[meter]}", markup=False),
        )
        screen = console.Console(stderr=True, quiet=not live)
        last_line = time.monotonic()
        with progress.Progress(*columns, console=screen, disable=not live) as bars:
            task = bars.add_task(title, total=total, meter=meter)

            def advance(amount: int) -> None:
                nonlocal last_line
                meter.done += amount
                bars.advance(task, amount)
                if not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                    last_line = time.monotonic()
                    self.note(f"{title}: {meter}")

            yield advance
            meter.finished = True
            bars.update(task, total=1, completed=1)
        if not live and total != 0:
            self.note(f"{title}: {meter}")

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)


class _Meter:
    """Amount, rate and time, as text."""

    def __init__(self, total: int | None, unit: str) -> None:
        self.total, self.unit = total, unit
        self.done = 0
        self.finished = False
        self._start = time.monotonic()

    def __str__(self) -> str:
        elapsed = time.monotonic() - self._start
        parts = []
        if self.unit:
            whole = f" of {self.total:,}" if self.total and not self.finished else ""
            parts.append(f"{self.done:,}{whole} {self.unit}")
            if self.done:
                rate = self.done / elapsed
                parts.append(f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.1f}/s")
        if self.total and self.done and not self.finished:
            left = elapsed * max(self.total - self.done, 0) / self.done
            parts.append(f"{timedelta(seconds=round(left))} left")
        else:
            parts.append(f"{elapsed:.1f} s")
        return ", ".join(parts)
