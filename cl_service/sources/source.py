"""A folder, a manifest or a table in memory as batches of images with their labels."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.arrays import Ints
from cl_service.errors import UserError
from cl_service.sources.data_sets import find_manifests
from cl_service.sources.layouts import Layout
from cl_service.sources.manifests import Manifest
from cl_service.sources.options import SourceOptions
from cl_service.sources.paths import ADDRESS, PICTURE
from cl_service.sources.problems import Problems
from cl_service.sources.roles import ROLES, Roles, expected_names
from cl_service.sources.tables.cells import where
from cl_service.sources.tables.chunks import Chunk, Table
from cl_service.sources.tables.formats import open_table

_NO_LABELS: dict[str, object] = {"tags": [], "caption": None, "attributes": "{}", "taken_at": None}
_FOLDER_ROLES = Roles([], ["image"], ["tags"], ["caption"], ["taken_at"], [], [], [], Layout())


def open_source(
    given: Path | Table,
    options: SourceOptions,
    with_embeddings: bool = False,
    origin: str = "The table",
    folder: Path | None = None,
) -> "Source":
    """Open a folder, a manifest or a table. A folder that describes itself is read by its manifest.

    `with_embeddings` says that each row's vector is given apart, so that a row needs no file.
    A table goes by the name `origin`, and the paths in it start from `folder`.
    """
    if options.images:
        options = replace(options, images=_absolute(options.images))
    if options.images and not options.images.is_dir():
        raise UserError(f"{options.images} is not a folder.", "Check the path given to --images.")
    if isinstance(given, Table):
        only = Manifest(given, None, options, with_embeddings, folder=folder)
        return Source(origin, folder or Path.cwd(), [only])

    def manifest(file: Path, options: SourceOptions, prefix: str = "") -> Manifest:
        table = open_table(file, options, expected_names(options))
        return Manifest(table, file, options, with_embeddings, prefix)

    path = _absolute(given)
    files = find_manifests(path, options) if path.is_dir() else {path: ""}
    if list(files.values()) == [""]:
        [file] = files
        return Source(str(file), file.parent, [manifest(file, options)])

    from cl_service.sources.photos.folders import open_folder

    # Identifiers often repeat between splits, and files' names do not.
    options = replace(options, key=options.key or "")
    source = Source(
        str(path), path, [manifest(file, options, prefix) for file, prefix in files.items()]
    )
    if "embedding" not in source.columns:
        tree = open_folder(path, list(files), source.problems, source.skipped)
        source.manifests.append(Manifest(tree, path, SourceOptions(), roles=_FOLDER_ROLES))
    return source


class Source:
    """The rows of a source. The counts, `problems` and `skipped` fill as `batches()` is read."""

    def __init__(self, origin: str, folder: Path, manifests: list[Manifest]) -> None:
        self.origin, self.folder = origin, folder
        self.is_folder = origin == str(folder)
        self.manifests = manifests
        self.rows = self.labelled = self.without_photo = 0
        self.problems = Problems()
        self.skipped: Counter[str] = Counter()

    @property
    def columns(self) -> dict[str, list[str]]:
        """The columns by their role; of several manifests, the first one's."""
        roles = self.manifests[0].roles if self.manifests else _FOLDER_ROLES
        return {role: names for role in (*ROLES, "attributes") if (names := getattr(roles, role))}

    @property
    def keyed(self) -> bool:
        return "key" in self.columns

    @property
    def has_tags(self) -> bool:
        return any(manifest.roles.tags for manifest in self.manifests)

    @property
    def has_captions(self) -> bool:
        return any(manifest.roles.caption for manifest in self.manifests)

    @property
    def incomplete(self) -> bool:
        """Whether something was refused whose images cannot be identified."""
        return self.problems.incomplete

    def batches(self, keep_refused: bool = False) -> Iterator[pa.RecordBatch]:
        """The good rows, and with `keep_refused` the others too, without their labels.

        Columns: `row` (counted from 0, bad rows included), `key`, `name` (the file as the source
        names it), `path` (absolute, or a URL), `tags`, `caption`, `attributes` (a JSON object),
        `taken_at`, `refused`, and `embedding` if the manifest has one. Without a file `name` is the
        key and `path` is null. Only `path` holds an address's password or signature. Pictures
        inside Parquet have their `size` too.
        """
        self.rows = self.labelled = self.without_photo = 0
        self.problems.clear()
        self.skipped.clear()
        for manifest in self.manifests:
            for chunk in manifest.table.chunks():
                batch, rows = manifest.read(chunk, self.rows)
                self.rows += len(batch)
                self.without_photo += len(chunk.cells) - int(
                    np.count_nonzero(np.diff(rows, prepend=-1))
                )
                refused = batch["fault"].is_valid()
                if refused.true_count:
                    batch = self._refuse(batch, rows, chunk, manifest)
                batch = batch.drop_columns("fault").append_column("refused", refused)
                if refused.true_count and not keep_refused:
                    batch = batch.filter(pc.invert(refused))
                tagged = pc.greater(pc.list_value_length(batch["tags"]), 0)
                self.labelled += pc.or_(tagged, batch["caption"].is_valid()).true_count
                if len(batch):
                    yield batch

    def _refuse(
        self, batch: pa.RecordBatch, rows: Ints, chunk: Chunk, manifest: Manifest
    ) -> pa.RecordBatch:
        """Report each bad row once, and leave it only what identifies its images."""
        refused = batch["fault"].is_valid()
        reasons = batch["fault"].drop_null().to_pylist()
        for row, reason in dict(zip(rows[where(refused)].tolist(), reasons, strict=True)).items():
            place = manifest.table.place.format(chunk.places[row])
            self.problems.add(f"{manifest.prefix} {place}".lstrip(), reason)
        # The cells of a garbled row may have shifted, unless its file is where it belongs.
        files = batch["path"].filter(np.isin(rows, list(chunk.faults)))
        if pc.match_substring_regex(files, f"{PICTURE}|{ADDRESS}").true_count < len(files):
            self.problems.incomplete = True
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        for name, empty in _NO_LABELS.items():
            columns[name] = pc.if_else(refused, pa.scalar(empty, batch[name].type), batch[name])
        return pa.record_batch(columns)


def _absolute(path: Path) -> Path:
    # Links stay unresolved: file names are relative to where the user sees the manifest.
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100
