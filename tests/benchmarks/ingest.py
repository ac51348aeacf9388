"""Time and memory of taking in a large CSV manifest, beside another checkout if one is given."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.report import measured, print_table

_ROOT = Path(__file__).parents[2]
_READ = """
import sys
from pathlib import Path
from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source

for batch in open_source(Path(sys.argv[1]), SourceOptions()).batches():
    pass
"""


def write_manifest(file, rows):
    with file.open("w") as text:
        text.write("sku,image,tags,brand,price\n")
        text.writelines(
            f'{n:09},https://shop.example/{n}.jpg,"tag {n % 997}, colour {n % 13}",'
            f"brand {n % 211},{n % 500}.{n % 97:02}\n"
            for n in range(rows)
        )


def measure(checkout, manifest, encoder):
    """Seconds and peak megabytes of reading, of a first ingest, and of one with nothing new."""
    os.environ["PYTHONPATH"] = os.pathsep.join(
        str(checkout / part) for part in ("", "schema", "jobs", "cli")
    )
    command = [sys.executable, "-P", "-m", "cl_cli"]
    with tempfile.TemporaryDirectory(prefix="cl-bench-") as home:
        os.environ["CL_HOME"] = home
        try:
            measured(*command, "sql", "SELECT 1")  # Starts the server.
            yield "read", *measured(sys.executable, "-P", "-c", _READ, manifest)
            for step in ("ingest", "ingest again"):
                yield step, *measured(*command, "ingest", manifest, "--encoder", encoder)
        finally:
            measured(*command, "db", "stop")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--encoder", default="facebook/dinov2-small")
    options = parser.parse_args()
    for name in ("CL_DATABASE_URL", "CL_BROKER_URL"):
        os.environ.pop(name, None)
    checkouts = {"this": _ROOT} | ({"other": options.beside.resolve()} if options.beside else {})
    with tempfile.TemporaryDirectory() as folder:
        write_manifest(manifest := Path(folder, "manifest.csv"), options.rows)
        results = [
            (name, *result)
            for name, checkout in checkouts.items()
            for result in measure(checkout, manifest, options.encoder)
        ]
    print_table(
        f"Ingesting {options.rows:,} rows", ("Checkout", "Step", "Seconds", "Peak MB"), results
    )


if __name__ == "__main__":
    main()
