"""The labels in an export, cleaned as its layout says and shared among a product's rows."""

import html

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.roles import Roles, called
from cl_service.sources.tables.cells import as_text, rewrite
from cl_service.sources.tables.chunks import Table

_MARKUP = (
    (r"(?is)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>", ""),
    (r"(?i)</?(p|br|div|li|tr|td|th|h\d)\b[^>]*>", "\n"),
    (r"</?[a-zA-Z][^<>]*>", ""),
    (r"\s*\n\s*", "\n"),
)


class Products:
    def __init__(self, table: Table, roles: Roles, own_keys: bool) -> None:
        """With `own_keys` a variant keeps its key, and takes its product's only if it has none."""
        self._roles = roles
        layout = roles.layout
        self._labels = list(dict.fromkeys(roles.key + roles.tags + roles.caption))
        self._parent = called(layout.parent, table.columns)[:1]
        self._names = self._parent and [
            *called(layout.key or "sku", table.columns),
            *called(layout.spare_key, table.columns),
        ]
        self._columns = list(dict.fromkeys(self._labels + self._parent + self._names))
        self._shared = called(f"tags {layout.tags} {layout.caption}", self._labels)
        self._shared += [] if own_keys else roles.key
        self._products = None
        if self._names:
            # Variants may come before their product, or long after it.
            chunks = (pa.record_batch(self._cleaned(chunk.cells)) for chunk in table.chunks())
            rows = pa.Table.from_batches(chunks, pa.schema(dict.fromkeys(self._columns, "string")))
            # Of a product's rows, the one with its title comes first.
            titled = called(layout.caption, self._columns)
            self._products = (
                rows.take(pc.sort_indices(rows[titled[0]].is_null())) if titled else rows
            )

    def labels(self, cells: pa.RecordBatch) -> dict[str, pa.Array]:
        """The columns of keys, tags and captions."""
        columns = self._cleaned(cells)
        if self._products is None:
            return columns
        parents = columns[self._parent[0]]
        found = (pc.index_in(parents, self._products[c], skip_nulls=True) for c in self._names)
        rows = pc.coalesce(*found)
        for name in self._labels:
            own, shared = columns[name], self._products[name].take(rows).combine_chunks()
            if name in self._shared and name in self._roles.key:
                columns[name] = pc.if_else(rows.is_valid(), shared, own)
            else:
                columns[name] = pc.coalesce(
                    *((shared, own) if name in self._shared else (own, shared))
                )
        return columns

    def _cleaned(self, cells: pa.RecordBatch) -> dict[str, pa.Array]:
        layout = self._roles.layout
        columns = {name: cells[name] for name in self._columns}
        if not layout.shop:
            return columns
        edits = [(called(names, columns), *edit) for names, *edit in layout.edits]
        edits += [(self._roles.caption, *edit) for edit in _MARKUP]
        columns = {name: as_text(column) for name, column in columns.items()}
        for names, pattern, replacement in edits:
            for name in names:
                columns[name] = pc.replace_substring_regex(columns[name], pattern, replacement)
        for name in dict.fromkeys(self._roles.tags + self._roles.caption):
            escaped = pc.match_substring_regex(columns[name], r"&#?\w+;")
            columns[name] = rewrite(columns[name], escaped, html.unescape)
        return {name: as_text(column) for name, column in columns.items()}
