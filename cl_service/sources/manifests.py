"""The rows of one table as images with their labels."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service import parquet_pictures
from cl_service.arrays import Ints
from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.options import SourceOptions
from cl_service.sources.paths import ADDRESS, Place, find_place, resolve
from cl_service.sources.products import Products
from cl_service.sources.roles import Roles, find_roles
from cl_service.sources.tables.cells import (
    NO_TEXT,
    as_json_objects,
    as_numbers,
    as_text,
    join_present,
    without_secrets,
)
from cl_service.sources.tables.chunks import Chunk, Table
from cl_service.sources.tables.column_types import TypedColumns, number_columns
from cl_service.sources.tables.dates import DateForms
from cl_service.sources.tables.frames import with_class_names
from cl_service.sources.tables.image_cells import files_by_row, holds_pictures
from cl_service.sources.text.tags import one_hot_tags, read_tags, space_hint


class Manifest:
    """A table with the roles of its columns. `notes` says what the user should know of it."""

    def __init__(
        self,
        table: Table,
        file: Path | None,
        options: SourceOptions,
        with_embeddings: bool = False,
        prefix: str = "",
        roles: Roles | None = None,
        folder: Path | None = None,
    ) -> None:
        """`prefix` goes before the names of files, where a source has several manifests.

        A table without a `file` has its images in `folder`.
        """
        self.table = table = with_class_names(table)
        self.notes: list[str] = []
        self.prefix = prefix
        self._file, self._options = file, options
        self._dates = DateForms(options.date_format)
        self._width = 0
        self._place = Place(options.images or (file.parent if file else folder or Path.cwd()))
        self.roles = roles or find_roles(
            table,
            options,
            file.name if file else "The table",
            with_embeddings,
            lambda names: bool(self._find_place(names)),
        )
        self._with_embeddings = with_embeddings or bool(self.roles.embedding)
        self._products = Products(table, self.roles, own_keys=bool(options.key))
        self._separator = options.tag_separator
        self._inside = not roles and any(
            holds_pictures(table.head[c]) for c in self.roles.image[:1]
        )
        if not roles:
            self._look_at_head()

    def _look_at_head(self) -> None:
        head, roles = self.table.head, self.roles
        if roles.image and not self._inside:
            names = files_by_row([head[roles.image[0]][:1000]], first_only=True)[0].drop_null()
            found = self._find_place(sample := names[:20].to_pylist())
            if (
                self._with_embeddings
                and not found
                and not all(re.match(ADDRESS, n) for n in sample)
            ):
                self.notes.append(
                    f"The files do not exist in {self._place.folder}. Learning does not need them; "
                    "to see the pictures, name their folder with --images."
                )
            place = found or self._place
            if place.folder != self._place.folder:
                self.notes.append(f"The files are in {place.folder}.")
            self._place = place
        elif roles.image and not self._file and not self._with_embeddings:
            raise UserError(
                f"The column {roles.image[0]} holds the pictures themselves, which only a Parquet "
                "file can.",
                "Save the table as Parquet, or give the pictures' paths.",
            )
        if not self._separator and (hint := space_hint(head, roles.tags)):
            self._separator, note = hint
            self.notes.append(note)
        if self.table.encoding[:3].lower() != "utf" and not self._options.encoding:
            self.notes.append(
                f"The text is read as {self.table.encoding}. If accents look wrong, use --encoding."
            )
        self.notes += self._numbers.notes

    def _find_place(self, names: list[str]) -> Place | None:
        return find_place(names, self._place.folder, self._file)

    def read(self, chunk: Chunk, first_row: int) -> tuple[pa.RecordBatch, Ints]:
        """A row for each image, and the index in the chunk that each comes from.

        The columns are those of `Source.batches`, with `fault` in place of `refused`.
        """
        labels = self._labels(chunk)
        name, path, rows = self._files(chunk)
        garbled = np.isin(rows, list(chunk.faults))
        if self.roles.layout.shop and self.roles.image and not self._with_embeddings:
            kept = np.array(name.is_valid()) | garbled
            name, path, rows, garbled = (
                name.filter(kept),
                path.filter(kept),
                rows[kept],
                garbled[kept],
            )
        labels = labels.take(rows)
        row = pa.array(np.arange(first_row, first_row + len(rows)))
        name = without_secrets(name)
        key = labels["key"] if self.roles.key else name
        if self._with_embeddings and name.null_count:
            numbered = pc.binary_join_element_wise("row", pc.add(row, 1).cast(pa.string()), " ")
            key = pc.if_else(pc.and_not(name.is_null(), garbled), pc.coalesce(key, numbered), key)
        if self._with_embeddings or not self.roles.image:
            name = pc.coalesce(name, key)
        fault = _first_fault(
            labels["fault"],
            {
                "the row has no key": pc.and_(key.is_null(), bool(self.roles.key)),
                "the row names no image": name.is_null(),
                f"the file's name is longer than {limits.PATH_BYTES:,} bytes": pc.greater(
                    pc.binary_length(name), limits.PATH_BYTES
                ),
                f"the key is longer than {limits.KEY_BYTES} bytes": pc.greater(
                    pc.binary_length(key), limits.KEY_BYTES
                ),
            },
        )
        columns = {"row": row, "key": key, "name": name, "path": path, "fault": fault}
        if self._inside and self._file:
            pictures = chunk.cells[self.roles.image[0]]
            columns["size"] = pc.binary_length(_content_and_name(pictures)[0]).take(rows)
        rest = {name: labels[name] for name in labels.column_names if name not in columns}
        return pa.record_batch(columns | rest), rows

    def _labels(self, chunk: Chunk) -> pa.RecordBatch:
        """What all the images of a row share."""
        cells, roles, size = chunk.cells, self.roles, len(chunk.cells)
        columns = self._products.labels(cells)
        no_text = pa.nulls(size, pa.string())
        tag_cells = [
            one_hot_tags(name, columns[name]) if name in roles.one_hot else columns[name]
            for name in roles.tags
        ]
        tags, faults = read_tags(tag_cells, size, self._separator)
        caption = join_present([as_text(columns[c]) for c in roles.caption] or [no_text], "\n")
        taken_at = self._times(cells)
        labels = {
            "key": without_secrets(pc.coalesce(*(as_text(columns[c]) for c in roles.key), no_text)),
            "tags": tags,
            "caption": without_secrets(caption),
            "taken_at": taken_at,
            "attributes": without_secrets(as_json_objects(self._attributes(cells, taken_at), size)),
        }
        checks = {
            f"the caption is longer than {limits.CAPTION_CHARACTERS:,} characters": pc.greater(
                pc.utf8_length(caption), limits.CAPTION_CHARACTERS
            )
        }
        if roles.embedding:
            labels["embedding"] = vectors = self._embeddings(cells[roles.embedding[0]])
            reason = f"the embedding is missing, or has not {self._width} numbers like the rest"
            checks[reason] = vectors.is_null()
        faults |= chunk.faults
        fault = pa.array(map(faults.get, range(size)), pa.string()) if faults else no_text
        return pa.record_batch(labels | {"fault": _first_fault(fault, checks)})

    def _files(self, chunk: Chunk) -> tuple[pa.Array, pa.Array, Ints]:
        """The name and the path of each image, and its row."""
        columns = [chunk.cells[name] for name in self.roles.image]
        rows: Ints = np.arange(len(chunk.cells))
        if not columns or (self._inside and not self._file):
            return pa.nulls(len(rows), pa.string()), pa.nulls(len(rows), pa.string()), rows
        if self._inside:
            name, path = self._pictures(columns[0], chunk)
        elif self._file and self._file.is_dir():
            name = columns[0]
            path = pc.binary_join_element_wise(self._file.as_posix(), name, "/")
        else:
            written, rows = files_by_row(columns, first_only=self._with_embeddings)
            name, path = resolve(written, self._place)
        if self.prefix:
            name = pc.binary_join_element_wise(self.prefix, name, "")
        return name, path, rows

    def _pictures(self, column: pa.Array, chunk: Chunk) -> tuple[pa.Array, pa.Array]:
        """The names and paths of pictures inside Parquet. A row may name a file instead."""
        assert self._file
        content, written = _content_and_name(column)
        numbers = pa.array(chunk.places).cast(pa.string())
        start = parquet_pictures.path_before_row(self._file, self.roles.image[0])
        name, path = resolve(written, self._place)
        inside = content.is_valid()
        own = (
            written
            if self._has_distinct_names
            else pc.binary_join_element_wise("row", numbers, " ")
        )
        return (
            pc.if_else(inside, own, name),
            pc.if_else(inside, pc.binary_join_element_wise(start, numbers, ""), path),
        )

    @cached_property
    def _has_distinct_names(self) -> bool:
        """Data sets often have a `1.jpg` in each class, or no names at all."""
        column = self.roles.image[0]
        names = pa.chunked_array(
            [_content_and_name(chunk.cells[column])[1] for chunk in self.table.chunks()]
        )
        return bool(pc.count_distinct(names).as_py() == len(names))

    def _times(self, cells: pa.RecordBatch) -> pa.Array:
        if not self.roles.taken_at:
            return pa.nulls(len(cells), pa.timestamp("us"))
        column = cells[self.roles.taken_at[0]]
        if pa.types.is_timestamp(column.type):
            return pc.local_timestamp(column).cast(pa.timestamp("us"), safe=False)
        return self._dates.read(self.roles.taken_at[0], as_text(column))

    @cached_property
    def _numbers(self) -> TypedColumns:
        return number_columns(self.table, self.roles.attributes, self._options.decimal)

    def _attributes(self, cells: pa.RecordBatch, taken_at: pa.Array) -> dict[str, pa.Array]:
        attributes = {name: cells[name] for name in self.roles.attributes}
        for name, kind in self._numbers.types.items():
            if kind in ("integer", "bigint", "numeric"):
                attributes[name] = self._numbers.convert(name, cells[name]).cast(pa.json_())
        for name in self.roles.taken_at:
            # What is not a date, such as `summer 1998`, is not lost.
            attributes[name] = pc.if_else(taken_at.is_null(), as_text(cells[name]), NO_TEXT)
        return attributes

    def _embeddings(self, column: pa.Array) -> pa.Array:
        """Vectors of the usual width of the first rows; null for any other."""
        column = as_numbers(column)
        widths = pc.list_value_length(column)
        self._width = (
            self._width or int(np.bincount(widths.drop_null(), minlength=2)[1:].argmax()) + 1
        )
        fitting = pc.if_else(pc.equal(widths, self._width), column, None)
        return fitting.cast(pa.list_(pa.float32(), self._width), safe=False)


def _content_and_name(pictures: pa.Array) -> tuple[pa.Array, pa.Array]:
    members = {field.name for field in pictures.type} if pictures.type.num_fields else set()
    content = pc.struct_field(pictures, "bytes") if members else pictures
    if "path" not in members:
        return content, pa.nulls(len(pictures), pa.string())
    return content, as_text(pc.struct_field(pictures, "path"))


def _first_fault(faults: pa.Array, checks: dict[str, pa.Array]) -> pa.Array:
    """Per row, its fault, or else the reason of the first check that is true for it."""
    for reason, broken in checks.items():
        if broken.true_count:
            faults = pc.coalesce(faults, pc.if_else(broken, reason, NO_TEXT))
    return faults
