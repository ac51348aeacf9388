"""Timing, Markdown tables and a scratch database for the benchmarks."""

import os
import statistics
import tempfile
import time
from contextlib import contextmanager

import cl_service
from cl_service.progress import Progress


def timed(action, repeats=1):
    """The median wall-clock seconds of `action()`."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(_cell(value) for value in row) + " |", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


@contextmanager
def scratch_service():
    """A service on an embedded server of its own, which is deleted afterwards."""
    from cl_service.store.embedded import EmbeddedServer

    with tempfile.TemporaryDirectory(prefix="cl-bench-") as home:
        os.environ["CL_HOME"] = home
        for name in ("CL_DATABASE_URL", "CL_BROKER_URL"):
            os.environ.pop(name, None)
        try:
            with cl_service.connect(progress=Progress()) as service:
                yield service
        finally:
            EmbeddedServer().stop()
