"""Sources as plain rows, to compare."""

import json

from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source


def read(path, **options):
    source = open_source(path, SourceOptions(**options))
    rows = [row for batch in source.batches() for row in batch.to_pylist()]
    return source, [row | {"attributes": json.loads(row["attributes"])} for row in rows]


def column(path, name, **options):
    return [row[name] for row in read(path, **options)[1]]


def write(folder, text, name="manifest.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path
