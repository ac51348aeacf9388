"""Choosing, uploading and checking a source on a browser's word."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cl_service.errors import NotFoundError, UserError
from cl_service.files import written_whole
from cl_service.home import private_folder
from cl_service.store.database import Database
from cl_service.store.ingest import sources
from cl_service.vision.files import digest
from cl_service.workflows.browsing.allowed import Allowed
from cl_service.workflows.browsing.tables import checked_file_name

_MANIFESTS = ".csv .tsv .xlsx .xlsm .xls .ods .parquet .jsonl .json .xml".split()  # noqa: SIM905
_MOST_LISTED = 300


@dataclass(frozen=True)
class Choice:
    """What to learn, and how. The roles of columns that are left blank are worked out."""

    into: str = "default"
    source: str = ""
    """A folder or a manifest. Blank stands for all the sources that the collection has."""
    images: str = ""
    key: str = ""
    image: str = ""
    tags: str = ""
    caption: str = ""
    lacking: Literal["", "add", "allow_missing"] = ""
    """The option that says what becomes of the images that the source no longer has."""


@dataclass(frozen=True)
class Listing:
    folder: Path
    parent: Path | None
    folders: list[Path]
    manifests: list[Path]
    complete: bool


def keep(file_name: str, content: bytes) -> Path:
    """Store a manifest for good, since a refresh reads it again. A stored one never changes."""
    file = _uploads() / digest(content).hex()[:16] / checked_file_name(file_name)
    file.parent.mkdir(exist_ok=True)
    if not file.exists():
        with written_whole(file, replace=True) as partial:
            partial.write_bytes(content)
    return file


def is_uploaded(source: str) -> bool:
    return source in Allowed([_uploads()])


def listing(allowed: Allowed, written: str) -> Listing:
    """The folders and manifests in a folder, other than hidden ones and links that lead outside."""
    folder = allowed.checked(written)
    try:
        with os.scandir(folder) as found:
            entries = [
                entry
                for entry in found
                if entry.name[0] != "." and entry.name.isprintable()
                if not entry.is_symlink() or entry.path in allowed
            ]
        folders = sorted(Path(entry) for entry in entries if entry.is_dir())
        files = sorted(Path(e) for e in entries if e.name.lower().endswith(tuple(_MANIFESTS)))
    except OSError as error:
        raise NotFoundError(f"Cannot list {folder}: {error.strerror}.") from None
    parent = folder.parent if folder.parent != folder and folder.parent in allowed else None
    complete = max(len(folders), len(files)) <= _MOST_LISTED
    return Listing(folder, parent, folders[:_MOST_LISTED], files[:_MOST_LISTED], complete)


def places(allowed: Allowed) -> list[str]:
    """The allowed folders and those one or two deep in them, where an upload's images may be."""
    found, level = list(allowed.folders), list(allowed.folders)
    for _ in range(2):
        inner = []
        for folder in level[:_MOST_LISTED]:
            with suppress(NotFoundError):
                inner += listing(allowed, str(folder)).folders
        found, level = found + inner, inner
    return sorted(map(str, found[:_MOST_LISTED]))


def find_images(allowed: Allowed, manifest: Path) -> str:
    """The first of the places that holds one of the manifest's first files; blank if none does."""
    from cl_service.sources.options import SourceOptions
    from cl_service.sources.source import open_source

    with suppress(UserError, StopIteration):
        names = next(open_source(manifest, SourceOptions()).batches())["name"][:5].to_pylist()
        for place in places(allowed):
            files = (f"{place}/{name}" for name in names)
            if any(file in allowed and os.path.isfile(file) for file in files):  # noqa: PTH113
                return place
    return ""


def columns(allowed: Allowed, source: str) -> list[str]:
    """A manifest's; none for a folder, or for a file that cannot be read."""
    from cl_service.sources.roles import expected_names
    from cl_service.sources.tables.formats import open_table
    from cl_service.workflows.ingest.ingesting import source_options

    path = _existing(allowed, source)
    with suppress(UserError):
        return list(open_table(path, expected=expected_names(source_options({}))).columns)
    return []


def arguments(database: Database, allowed: Allowed, choice: Choice) -> dict[str, Any]:
    """Those of `learn` and `preview`, once all that they would read is known to be allowed."""
    changes: dict[str, Any] = {choice.lacking: True} if choice.lacking else {}
    if not choice.source:
        for record in sources.of_named(database, choice.into):
            if "query" in record.settings:
                raise UserError("Rows that come from a query are refreshed from the terminal.")
            if record.origin.startswith("/") and Path(record.origin).exists():
                if vectors := record.settings.get("embeddings"):
                    allowed.checked(vectors)
                _require(allowed, record.origin, record.options or {}, bool(vectors))
        return changes

    from cl_service.workflows.ingest import origins

    roles = {"key": choice.key, "image": choice.image}
    options: dict[str, Any] = {role: name for role, name in roles.items() if name}
    options |= {role: [name] for role in ("tags", "caption") if (name := getattr(choice, role))}
    if choice.images:
        options["images"] = allowed.checked(choice.images)
    path = _existing(allowed, choice.source)
    remembered = origins.remembered_options(sources.of_named(database, choice.into), str(path))
    _require(allowed, str(path), remembered | options, has_vectors=False)
    return {"source": path} | options | changes


def _require(allowed: Allowed, origin: str, options: dict[str, Any], has_vectors: bool) -> None:
    from cl_service.sources.source import open_source
    from cl_service.workflows.ingest.ingesting import source_options

    path = _existing(allowed, origin)
    if path.is_dir():
        allowed.require_tree(path)
    if options.get("images"):
        allowed.checked(str(options["images"]))
    own = [path.parent] if path.is_file() and is_uploaded(origin) else []
    source = open_source(path, source_options(options), has_vectors)
    Allowed(allowed.folders + own).require_rows(source)


def _existing(allowed: Allowed, source: str) -> Path:
    path = Allowed([*allowed.folders, _uploads()]).checked(source)
    if not os.path.isfile(path) and not (os.path.isdir(path) and path in allowed):  # noqa: PTH112, PTH113
        raise NotFoundError(f"There is no folder or file {path}.")
    return path


def _uploads() -> Path:
    return private_folder("manifests")
