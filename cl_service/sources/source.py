"""A folder or a manifest as batches of images with their labels."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.errors import UserError
from cl_service.sources import limits
from cl_service.sources.options import SourceOptions
from cl_service.sources.paths import resolve
from cl_service.sources.problems import Problems
from cl_service.sources.roles import expected_names, find_roles
from cl_service.sources.tables.cells import (
    as_json_objects,
    as_numbers,
    as_text,
    join_present,
    where,
    without_secrets,
)
from cl_service.sources.tables.chunks import Chunk
from cl_service.sources.tables.dates import DateForms
from cl_service.sources.tables.formats import open_table
from cl_service.sources.text.tags import read_tags

_NO_LABELS: dict[str, object] = {"tags": [], "caption": None, "attributes": "{}", "taken_at": None}
_PICTURE = r"(?i)^\w+://|\.(jpe?g|png|webp|tiff?|gif|bmp|avif|hei[cf])$"


def open_source(path: Path, options: SourceOptions, with_embeddings: bool = False) -> "Source":
    """Open a folder or a manifest. A folder that describes itself is read by its manifest.

    `with_embeddings` says that each row's vector is given apart, so that a row needs no file.
    """
    path = _absolute(path)
    for name in ("metadata.jsonl", "metadata.csv", "metadata.parquet"):
        # Hugging Face's layout of an image folder.
        if (path / name).is_file() and "file_name" in open_table(path / name, options).columns:
            return Source(path / name, options, with_embeddings)
    return Source(path, options, with_embeddings)


class Source:
    """The rows of a source. `rows`, `problems` and `skipped` fill as `batches()` is consumed."""

    def __init__(self, origin: Path, options: SourceOptions, with_embeddings: bool) -> None:
        self.origin = origin
        self.rows = 0
        self.problems = Problems()
        self.skipped: Counter[str] = Counter()
        self._tag_separator = options.tag_separator
        self._dates = DateForms(options.date_format)
        self._width = 0
        self._is_folder = origin.is_dir()
        if self._is_folder:
            from cl_service.sources.photos.folders import open_folder

            self._folder = origin
            self._table = open_folder(origin, self.problems, self.skipped)
        else:
            self._folder = _absolute(options.images or origin.parent)
            self._table = open_table(origin, options, expected_names(options))
            if not self._folder.is_dir():
                raise UserError(f"--images {self._folder} is not a folder. Check the path.")
        self._roles = find_roles(self._table, options, origin.name, with_embeddings)
        self._with_embeddings = with_embeddings or bool(self._roles.embedding)
        self.columns = {role: names for role, names in asdict(self._roles).items() if names}
        self.keyed = bool(self._roles.key)
        self.has_tags = bool(self._roles.tags)
        self.has_captions = bool(self._roles.caption)

    @property
    def incomplete(self) -> bool:
        """Whether something was refused whose images cannot be identified."""
        return self.problems.incomplete

    def batches(self, keep_refused: bool = False) -> Iterator[pa.RecordBatch]:
        """The good rows, and with `keep_refused` the others too, without their labels.

        Columns: `row` (counted from 0, bad rows included), `key`, `name` (the file as the source
        names it), `path` (absolute, or a URL), `tags`, `caption`, `attributes` (a JSON object),
        `taken_at`, `refused`, and `embedding` if the manifest has one. Without a file `name` is the
        key and `path` is null. Only `path` holds an address's password or signature.
        """
        self.rows = self.problems.count = 0
        self.problems.first.clear()
        self.problems.incomplete = False
        self.skipped.clear()
        for chunk in self._table.chunks():
            if len(self._roles.image) > 1:
                chunk = _row_per_photo(chunk, self._roles.image)
            batch, faults = self._read(chunk)
            self.rows += len(batch)
            if faults:
                for index, reason in sorted(faults.items()):
                    self.problems.add(self._table.place.format(chunk.places[index]), reason)
                batch = self._refuse(batch, faults, list(chunk.faults))
                if not keep_refused:
                    batch = batch.filter(pc.invert(batch["refused"]))
            if len(batch):
                yield batch

    def _refuse(
        self, batch: pa.RecordBatch, faults: dict[int, str], garbled: list[int]
    ) -> pa.RecordBatch:
        """Mark the bad rows, and leave them only what identifies their images."""
        refused = pa.array(np.isin(np.arange(len(batch)), list(faults)))
        columns = dict(zip(batch.column_names, batch.columns, strict=True)) | {"refused": refused}
        for name, empty in _NO_LABELS.items():
            columns[name] = pc.if_else(refused, pa.scalar(empty, batch[name].type), batch[name])
        # The cells of a garbled row may have shifted, unless its file is where it belongs.
        files = batch["path"].take(pa.array(garbled, pa.int64()))
        if pc.match_substring_regex(files, _PICTURE).true_count < len(garbled):
            self.problems.incomplete = True
        return pa.record_batch(columns)

    def _read(self, chunk: Chunk) -> tuple[pa.RecordBatch, dict[int, str]]:
        cells, roles, size = chunk.cells, self._roles, len(chunk.cells)
        no_text = pa.nulls(size, pa.string())
        row = pa.array(np.arange(self.rows, self.rows + size))
        name, path = self._files(cells) if roles.image else (no_text, no_text)
        name = without_secrets(name)
        key = without_secrets(as_text(cells[roles.key[0]])) if roles.key else name
        if self._with_embeddings and name.null_count:
            numbered = pc.binary_join_element_wise("row", pc.add(row, 1).cast(pa.string()), " ")
            garbled = pa.array(np.isin(np.arange(size), list(chunk.faults)))
            key = pc.if_else(pc.and_not(name.is_null(), garbled), pc.coalesce(key, numbered), key)
        if self._with_embeddings or not roles.image:
            name = pc.coalesce(name, key)
        caption = join_present(
            [as_text(cells[column]) for column in roles.caption] or [no_text], "\n"
        )
        tags, faults = read_tags(
            [cells[column] for column in roles.tags], size, self._tag_separator
        )
        columns = {
            "row": row,
            "key": key,
            "name": name,
            "path": path,
            "tags": tags,
            "caption": without_secrets(caption),
            "taken_at": self._times(cells),
            "refused": pa.repeat(False, size),
        }
        columns["attributes"] = without_secrets(
            as_json_objects(self._attributes(cells, columns["taken_at"]), self._table.typed)
        )
        checks = {
            f"the caption is longer than {limits.CAPTION_CHARACTERS:,} characters": pc.greater(
                pc.utf8_length(caption), limits.CAPTION_CHARACTERS
            ),
            f"the key is longer than {limits.KEY_BYTES} bytes": pc.greater(
                pc.binary_length(key), limits.KEY_BYTES
            ),
            f"the file's name is longer than {limits.PATH_BYTES:,} bytes": pc.greater(
                pc.binary_length(name), limits.PATH_BYTES
            ),
            "the row names no image": pc.is_null(name),
        }
        if roles.key:
            checks["the row has no key"] = pc.is_null(key)
        if roles.embedding:
            columns["embedding"] = self._embeddings(cells[roles.embedding[0]])
            checks[f"the embedding is missing, or has not {self._width} numbers like the rest"] = (
                pc.is_null(columns["embedding"])
            )
        for reason, broken in checks.items():
            faults |= dict.fromkeys(where(broken).tolist(), reason)
        return pa.record_batch(columns), faults | chunk.faults

    def _files(self, cells: pa.RecordBatch) -> tuple[pa.Array, pa.Array]:
        column = cells[self._roles.image[0]]
        if self._is_folder:
            return column, pc.binary_join_element_wise(self._folder.as_posix(), column, "/")
        return resolve(as_text(column), self._folder)

    def _times(self, cells: pa.RecordBatch) -> pa.Array:
        if not self._roles.taken_at:
            return pa.nulls(len(cells), pa.timestamp("us"))
        column = cells[self._roles.taken_at[0]]
        if pa.types.is_timestamp(column.type):
            return pc.local_timestamp(column).cast(pa.timestamp("us"), safe=False)
        return self._dates.read(self._roles.taken_at[0], as_text(column))

    def _attributes(self, cells: pa.RecordBatch, taken_at: pa.Array) -> pa.RecordBatch:
        attributes = cells.select(self._roles.attributes)
        for column in self._roles.taken_at:
            # What is not a date, such as `summer 1998`, is not lost.
            unread = pc.if_else(pc.is_null(taken_at), as_text(cells[column]), None)
            attributes = attributes.append_column(column, unread)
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


def _row_per_photo(chunk: Chunk, columns: list[str]) -> Chunk:
    """Each row once for every photo that it names, which is put in the first of these columns."""
    photos = pa.concat_arrays([as_text(chunk.cells[column]) for column in columns])
    named = pc.is_valid(photos).to_numpy(zero_copy_only=False).reshape(len(columns), -1).T.copy()
    named[list(chunk.faults)] = False
    named[:, 0] |= ~named.any(axis=1)  # A bad row stays, to be reported once.
    rows, numbers = np.nonzero(named)
    place = chunk.cells.schema.get_field_index(columns[0])
    return Chunk(
        chunk.cells.take(rows).set_column(
            place, columns[0], photos.take(numbers * len(named) + rows)
        ),
        [chunk.places[row] for row in rows.tolist()],
        {int(np.searchsorted(rows, row)): reason for row, reason in chunk.faults.items()},
    )


def _absolute(path: Path) -> Path:
    # Links stay unresolved: file names are relative to where the user sees the manifest.
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100
