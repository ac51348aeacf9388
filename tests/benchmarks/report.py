"""Timing, Markdown tables and a scratch database for the benchmarks."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import cl_service
from cl_service.progress import Progress

# A child's peak memory starts from its parent's, so a small process stands between the two.
MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(done.stderr if done.returncode else 0)
"""


def timed(action, repeats=1):
    """The median wall-clock seconds of `action()`."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def measured(*command):
    """The wall-clock seconds and the peak megabytes of a command."""
    output = subprocess.check_output([sys.executable, "-c", MEASURER, *map(str, command)])
    seconds, peak = map(float, output.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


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
    from cl_service.store.server.embedded import EmbeddedServer

    with tempfile.TemporaryDirectory(prefix="cl-bench-") as home:
        os.environ["CL_HOME"] = home
        for name in ("CL_DATABASE_URL", "CL_BROKER_URL"):
            os.environ.pop(name, None)
        try:
            with cl_service.connect(progress=Progress()) as service:
                yield service
        finally:
            EmbeddedServer().stop()
