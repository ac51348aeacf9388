"""An attribute's predictions against known truth."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean

from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.sources.manifests import Manifest
from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source
from cl_service.sources.tables.cells import as_text
from cl_service.sources.text.labels import normalise
from cl_service.store.attributes import results
from cl_service.store.attributes.definitions import Attribute, of_collection
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.workflows.attributes.defining import called, find
from cl_service.workflows.attributes.output import row_keys

ALL = "(all)"
Truth = str | os.PathLike[str] | Mapping[str, str | Iterable[str]]


def attribute_for(
    database: Database, collection: CollectionRecord, truth: Truth, column: str | None
) -> Attribute | None:
    """The attribute that is named, or that is the only column of the truth beside its keys."""
    if (
        not column
        and not isinstance(truth, Mapping)
        and of_collection(database, collection.collection_id)
    ):
        roles = _open(Path(truth)).roles
        others = {*roles.attributes, *roles.tags}
        column = others.pop() if len(others) == 1 else None
    return find(database, collection.collection_id, column) if column else None


def evaluate(
    database: Database,
    collection: CollectionRecord,
    attribute: Attribute,
    truth: Truth,
    progress: Progress,
) -> Rows:
    """A row for each true value, and last their means, weighted by how many items have each."""
    known = truth if isinstance(truth, Mapping) else _read(Path(truth), attribute)
    items = results.read(database, collection.name, attribute.name)
    columns = (items[name].to_pylist() for name in ("key", "source", "predicted"))
    true = {str(key): str(value) for key, value in known.items() if value}
    tested = [row for row in zip(*columns, strict=True) if row[0] in true and row[2]]
    if not tested:
        raise UserError(f"The truth has no value for an item with a predicted {attribute.name}.")
    if blanks := [row for row in tested if row[1] == "predicted"]:
        if left_out := len(tested) - len(blanks):
            progress.note(f"{left_out:,} items have a given value or an answer, and are left out.")
        tested = blanks
    else:
        progress.note("All these items have a value. Their held-out predictions are scored.")

    spellings = {normalise(true[key]): true[key] for key, _, _ in tested}
    pairs = [(normalise(true[key]), normalise(predicted)) for key, _, predicted in tested]
    sizes, guessed = map(Counter, zip(*pairs, strict=True))
    hits = Counter(value for value, guess in pairs if value == guess)
    rows = [
        (
            spellings[value],
            size,
            hits[value] / max(guessed[value], 1),
            2 * hits[value] / (guessed[value] + size),
            hits[value] / size,
        )
        for value, size in sizes.most_common()
    ]
    _, counts, *figures = zip(*rows, strict=True)
    means = (fmean(column, counts) for column in figures)
    header = "value", "positives", "precision", "f1", "accuracy"
    return Rows(header, [*rows, (ALL, len(pairs), *means)])


def _open(file: Path) -> Manifest:
    return open_source(file, SourceOptions(), with_embeddings=True).manifests[0]


def _read(file: Path, attribute: Attribute) -> dict[str, str]:
    """Each key's first value. Cells stay whole, where a list of classes would be split."""
    manifest = _open(file)
    if not (column := called(attribute.name, manifest.table.columns)):
        raise UserError(f"{file.name} has no column {attribute.name}.")
    values: dict[str, str] = {}
    for keys, chunk in zip(row_keys(manifest), manifest.table.chunks(), strict=True):
        cells = as_text(chunk.cells[column]).to_pylist()
        for key, value in zip(keys.to_pylist(), cells, strict=True):
            if key and value:
                values.setdefault(key, value)
    return values
