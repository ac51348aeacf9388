"""The user's own rows, with their blanks filled."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.errors import UserError
from cl_service.sources import roles
from cl_service.sources.manifests import Manifest
from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source
from cl_service.sources.tables.cells import as_text
from cl_service.sources.tables.chunks import Chunk, Table
from cl_service.sources.tables.frames import arrow_table
from cl_service.store.attributes import given, results
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.exchange import queries
from cl_service.store.ingest import sources
from cl_service.workflows.attributes import writers
from cl_service.workflows.attributes.defining import called, named
from cl_service.workflows.ingest import origins
from cl_service.workflows.ingest.ingesting import source_options


class Output:
    """Made before the fill, so that a file that cannot be written is refused at once."""

    def __init__(
        self,
        database: Database,
        collection: CollectionRecord,
        names: Sequence[str],
        file: Path,
        rows: str | os.PathLike[str] | None,
        min_probability: float,
    ) -> None:
        if not 0 <= min_probability <= 1:
            raise UserError("A probability is between 0 and 1.", "Check --min-probability.")
        self._database, self._collection, self._least = database, collection, min_probability
        self._file = file
        self._attributes = [named(database, collection.collection_id, name) for name in names]
        origin, self._options = self._source(rows)
        self._manifest = open_source(origin, self._options, with_embeddings=True).manifests[0]
        if not len(self._manifest.table.head):
            raise UserError("The source has no rows to write.")
        original = origin if isinstance(origin, Path) else None
        self._write = writers.choose(original, self._options.sheet, file)

    def write(self) -> dict[str, int]:
        """Returns how many cells of each attribute were filled or corrected."""
        counts = {attribute.name: 0 for attribute in self._attributes}
        self._write(self._manifest.table, self._edits(counts), self._file)
        return counts

    def _source(self, rows: str | os.PathLike[str] | None) -> tuple[Path | Table, SourceOptions]:
        database, first = self._database, self._attributes[0]
        known = sources.of_collection(database, self._collection.collection_id)
        if rows is not None:
            options = origins.remembered_options(known, origins.absolute(rows))
            return Path(rows), source_options(options)
        if first.table_name and all(a.table_name == first.table_name for a in self._attributes):
            table = arrow_table(*queries.run(database.url, given.table_query(first.table_name)))
            return table, SourceOptions(key=first.key_column)
        match [source for source in known if sources.has_images(database, source.source_id)]:
            case [source] if query := source.settings.get("query"):
                table = arrow_table(
                    *queries.run(source.settings["source_url"] or database.url, query)
                )
                return table, source_options(source.options or {})
            case [source] if Path(source.origin).is_file():
                return self._source(source.origin)
        raise UserError(
            f"There is no one file or query that the rows of {self._collection.name!r} come from.",
            "Name a file with --rows, or use `conceptlearner export --view item_attributes`.",
        )

    def _edits(self, counts: dict[str, int]) -> Iterator[writers.Edit]:
        # Looked up all at once: each look-up hashes all of the collection's keys.
        keys = pa.chunked_array(list(row_keys(self._manifest)), pa.string())
        found = []
        for attribute in self._attributes:
            items = results.read(self._database, self._collection.name, attribute.name)
            found.append(items.take(pc.index_in(keys, items["key"].combine_chunks())))
        start = 0
        for chunk in self._manifest.table.chunks():
            edit = writers.Edit(chunk, {}, {})
            for attribute, items in zip(self._attributes, found, strict=True):
                own = items.slice(start, len(chunk.cells)).combine_chunks().to_batches()[0]
                column = called(attribute.column_name, chunk.cells.column_names)
                column = column or attribute.column_name
                edit.changes[column], more = self._cells(column, chunk, own)
                edit.details.update({f"{column}_{name}": cells for name, cells in more.items()})
                counts[attribute.name] += edit.changes[column].is_valid().true_count
            yield edit
            start += len(chunk.cells)

    def _cells(
        self, column: str, chunk: Chunk, items: pa.RecordBatch
    ) -> tuple[pa.Array, dict[str, pa.Array]]:
        """The column's new cells, null where one stays, and the columns that explain them."""
        present = column in chunk.cells.column_names
        old = as_text(chunk.cells[column]) if present else pa.nulls(len(items), pa.string())
        value, source = as_text(items["value"]), as_text(items["source"])
        unsure = pc.and_(pc.equal(source, "predicted"), pc.less(items["probability"], self._least))
        takes = pc.and_(value.is_valid(), _product_rows(self._manifest, self._options, chunk))
        fills = pc.and_not(old.is_null(), unsure)
        corrects = pc.and_kleene(pc.equal(source, "person"), pc.not_equal(old, value))
        changed = pc.and_(takes, pc.or_kleene(fills, corrects)).fill_null(False)
        # A row may differ from its item's first, or have been edited since it was read.
        described = pc.and_(takes, pc.or_(changed, pc.equal(old, value).fill_null(True)))
        details = {
            "source": pc.if_else(pc.or_(changed, old.is_valid()), source, None),
            "probability": _rounded(items["probability"]),
            "predicted": as_text(items["predicted"]),
            "doubt": _rounded(items["doubt"]),
        }
        shown = {name: pc.if_else(described, cells, None) for name, cells in details.items()}
        return pc.if_else(changed, value, None), shown


def row_keys(manifest: Manifest) -> Iterator[pa.Array]:
    """Chunk by chunk, the key of each row; null for one that is refused."""
    images = 0
    for chunk in manifest.table.chunks():
        batch, rows = manifest.read(chunk, images)
        images += len(batch)
        keys = pc.if_else(batch["fault"].is_null(), batch["key"], None)
        yield keys.take(pc.index_in(np.arange(len(chunk.cells)), pa.array(rows)))


def _product_rows(manifest: Manifest, options: SourceOptions, chunk: Chunk) -> pa.Array | bool:
    """Where a shop expects a product's values: not on the rows of its variants and photos."""
    layout, columns = manifest.roles.layout, manifest.table.columns
    if options.key or not (parent := roles.called(layout.parent, columns)):
        return True
    if parent[0] not in manifest.roles.key:
        return as_text(chunk.cells[parent[0]]).is_null()
    titles = roles.called(layout.caption, columns)
    return as_text(chunk.cells[titles[0]]).is_valid() if titles else True


def _rounded(numbers: pa.Array) -> pa.Array:
    """Down, so that a value that is left out never shows the probability that was asked for."""
    return pc.if_else(pc.is_nan(numbers), None, pc.divide(pc.floor(pc.multiply(numbers, 1e3)), 1e3))
