"""The manifests inside a folder that is laid out as a Hugging Face data set."""

import os
from contextlib import suppress
from pathlib import Path

from cl_service.errors import UserError
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.cells import holds_bytes
from cl_service.sources.tables.formats import open_table

_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")


def find_manifests(root: Path, options: SourceOptions) -> dict[Path, str]:
    """Each manifest, with what goes before the names in it: the folder's own, or its splits'."""

    def metadata(folder: Path) -> list[Path]:
        files = (folder / name for name in _METADATA if os.path.isfile(folder / name))  # noqa: PTH113
        return [file for file in files if "file_name" in open_table(file, options).columns][:1]

    def split_metadata(folder: Path) -> list[Path]:
        with suppress(UserError):  # A stray file must not stop a folder of photos.
            return metadata(folder)
        return []

    def below_root(path: Path) -> str:
        return path.relative_to(root).as_posix() + "/"

    if own := metadata(root):
        return {own[0]: ""}
    folders = [*sorted(root.glob("[!.]*/")), *sorted(root.glob("data/[!.]*/"))]
    if splits := {
        file: below_root(folder) for folder in folders for file in split_metadata(folder)
    }:
        return splits
    shards = (file for folder in (root, *folders) for file in sorted(folder.glob("[!.]*.parquet")))
    return {file: below_root(file) for file in shards if _holds_pictures(file)}


def _holds_pictures(file: Path) -> bool:
    with suppress(UserError):
        return any(kind.num_fields and holds_bytes(kind) for kind in open_table(file).schema.types)
    return False
