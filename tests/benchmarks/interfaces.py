"""Every feature through every interface, in databases of several shapes.

Commands run in processes of their own, so their times include starting Python.
"""

import argparse
import os
import sys
from pathlib import Path

from cl_service.workflows import encoders
from tests.benchmarks.interfaces_parts import features
from tests.benchmarks.interfaces_parts.shops import Shape, write_shop
from tests.benchmarks.report import measured, print_table, scratch_service, timed
from tests.commands import COMMAND, run
from tests.web.sites import served

SHAPES = {
    "1k": Shape(1_000, 40),
    "100k": Shape(100_000, 300),
    "1m": Shape(1_000_000, 500),
    "wide": Shape(100_000, 300, dimensions=4096),
    "many": Shape(1_000, 40, collections=200),
}
REPEATS = 3
CONNECT = "import psycopg, sys; psycopg.connect(sys.argv[1]).execute('SELECT 1')"


def cost(*command, repeats=1):
    seconds, megabytes = sorted(measured(*command) for _ in range(repeats))[repeats // 2]
    return f"{seconds:.3g} s, {megabytes:,.0f} MB"


def milliseconds(action):
    action()
    return f"{1000 * timed(action, REPEATS):,.1f} ms"


def time_commands(commands):
    for title, arguments in commands:
        yield (title, "CLI"), cost(*COMMAND, *arguments)


def time_look_ups(service, has_encoder):
    yield (
        ("Starting Python and connecting", ""),
        cost(sys.executable, "-c", CONNECT, service.url, repeats=REPEATS),
    )
    with served(service) as site:
        for one in features.look_ups(service.collection(), has_encoder):
            if one.python:
                yield (one.title, "Python"), milliseconds(one.python)
            if one.sql:
                yield (one.title, "SQL"), milliseconds(lambda one=one: service.sql(one.sql))
            if one.page:
                yield (one.title, "Web"), milliseconds(lambda one=one: site.get(one.page))
            if one.command:
                yield (one.title, "CLI"), cost(*COMMAND, *one.command, repeats=REPEATS)


def prepare(service, shop):
    """Text vectors, which `training_speed` times, and the database's other collections."""
    if not shop.shape.dimensions:
        run("ingest", *shop.source("arrivals"), "--collection", "texts")
        names = [f"label{column:05d}" for column in range(shop.shape.labels)]
        encoders.embed_labels(service.database, service.collection("texts").record, names)
        service.collection("texts").remove()
    for number in range(1, shop.shape.collections):
        run("learn", *shop.source("listings"), "--collection", f"shop{number}")


def time_shape(shape, with_backups):
    with scratch_service() as service:
        shop = write_shop(Path(os.environ["CL_HOME"]), shape)
        prepare(service, shop)
        yield from time_commands(features.setting_up(shop))
        service.sql("VACUUM ANALYZE")  # Or autovacuum would do so during the look-ups.
        yield from time_look_ups(service, not shape.dimensions)
        yield from time_commands(features.changes(shop))
        if with_backups:
            yield from time_commands(features.backups(shop))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--no-backups", action="store_true")
    options = parser.parse_args()
    rows = {}
    for name in options.shapes:
        for row, cell in time_shape(SHAPES[name], not options.no_backups):
            print(name, *row, cell, sep=" · ", file=sys.stderr, flush=True)
            rows.setdefault(row, dict.fromkeys(options.shapes, ""))[name] = cell
    print_table(
        "Every feature",
        ["Feature", "Interface", *options.shapes],
        [(*row, *cells.values()) for row, cells in rows.items()],
    )


if __name__ == "__main__":
    main()
