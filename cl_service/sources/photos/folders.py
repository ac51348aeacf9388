"""A tree of image files as a table: names, tags from folders and metadata, captions, dates."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from defusedxml.ElementTree import ParseError

from cl_service.sources import limits
from cl_service.sources.paths import EXTENSIONS
from cl_service.sources.photos.headers import read_embedded
from cl_service.sources.photos.metadata import Metadata, merge
from cl_service.sources.photos.sidecars import Sidecars
from cl_service.sources.problems import Problems
from cl_service.sources.tables.chunks import Chunk, Table, storable

_KINDS = {
    "." + extension: kind
    for kind, extensions in {
        "image": " ".join(EXTENSIONS),
        "RAW": "3fr arw cr2 cr3 crw dng iiq mrw nef nrw orf pef raf raw rw2 rwl sr2 srw x3f",
        "video": "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv",
        "unsupported image": "ai eps exr jp2 jxl pdf psb psd svg xcf",
        "table": "csv jsonl parquet tsv xlsx",
    }.items()
    for extension in extensions.split()
}
# Thumbnails, previews and deleted files that archivers, file servers and Lightroom leave about.
_PASSED_OVER = re.compile(
    r"\..*|__MACOSX|@eaDir|[#@$]recycle(\.bin)?|#snapshot|.*\.lrdata", re.I | re.S
)
# Folders that cameras, phones, Google Takeout and data sets make, which say nothing of a picture.
_NO_LABEL = re.compile(
    r"\d{3}(?=.*[A-Z])[A-Z\d_]{5}|\d{3}_+\d*|(?i:dcim|camera (roll|uploads)|takeout"
    r"|google (ph|f)otos?|(ph|f)otos (from|von|de) \d{4}|images|imgs?|jpegimages)"
)
_SPLIT = re.compile(
    r"(?i)(\w+_|)(train|test|val|dev|eval)(?:ing|id|idation)?(?:_?(?:\d+|set|data|images))?"
)
_SCHEMA = pa.schema(
    {
        "image": pa.string(),
        "tags": pa.list_(pa.string()),
        "caption": pa.string(),
        "taken_at": pa.timestamp("us"),
    }
)
_CHUNK_FILES = 512


def open_folder(
    root: Path, manifests: list[Path], problems: Problems, skipped: Counter[str]
) -> Table:
    """Unreadable folders and sidecars are added to `problems`, and files of other kinds counted.

    The `manifests` are read apart, so they and the folders that they describe are left out.
    """
    tree = _Tree(root, manifests, problems, skipped)

    def chunks() -> Iterator[Chunk]:
        rows = tree.rows()
        while block := list(islice(rows, _CHUNK_FILES)):
            yield Chunk(pa.RecordBatch.from_pylist(block, _SCHEMA), [row["image"] for row in block])

    return Table(_SCHEMA, chunks, "{}")


class _Tree:
    def __init__(
        self, root: Path, manifests: list[Path], problems: Problems, skipped: Counter[str]
    ) -> None:
        self.root, self.problems, self.skipped = root, problems, skipped
        self._described = {file.parent if file.stem == "metadata" else file for file in manifests}
        self._splits: set[Path] = set()

    def rows(self) -> Iterator[dict[str, Any]]:
        sidecars = Sidecars()
        for folder, files in self._folders():
            tags = self._folder_tags(folder)
            kinds = {file: _KINDS.get(file.suffix.lower()) for file in files}
            self.skipped.update(kind for kind in kinds.values() if kind and kind != "image")
            others = {file.name.lower(): file for file, kind in kinds.items() if not kind}
            for image in (file for file, kind in kinds.items() if kind == "image"):
                name = image.relative_to(self.root)
                if storable(str(name)) != str(name):
                    self._report(image, "the name is not UTF-8; rename it")
                    continue
                parts = [self._sidecar(sidecars, file) for file in sidecars.of(image, others)]
                found = merge([*parts, read_embedded(image)])
                yield {
                    "image": name.as_posix(),
                    "tags": tags + found.keywords,
                    "caption": "\n".join(found.captions),
                    "taken_at": found.taken_at or found.created_at,
                }

    def _folder_tags(self, folder: Path) -> list[str]:
        depth = len(folder.parts) - len(self.root.parts)
        return [
            each.name
            for each in reversed([folder, *folder.parents][:depth])
            if each not in self._splits
            and not _NO_LABEL.fullmatch(each.name)
            and (each.parent.name, each.name) != ("DCIM", "Camera")
        ]

    def _folders(self) -> Iterator[tuple[Path, list[Path]]]:
        """Each folder with its files, in a fixed order. No folder is entered twice."""
        seen = set()
        # Links wait until the end, so that a folder with two names goes by its real one.
        folders, links = [self.root], list[Path]()
        while folders or links:
            folder = folders.pop() if folders else links.pop(0)
            real = folder.resolve()
            if real in seen or real in self.root.resolve().parents:
                continue
            seen.add(real)
            entries = self._entries(folder)
            inner = [entry for entry in entries if os.path.isdir(entry)]  # noqa: PTH112 (never raises)
            self._splits.update(_splits(list(map(Path, inner))))
            if self._described:
                entries = [entry for entry in entries if Path(entry) not in self._described]
                inner = [entry for entry in inner if Path(entry) not in self._described]
            links += [Path(entry) for entry in inner if entry.is_symlink()]
            folders += [Path(entry) for entry in reversed(inner) if not entry.is_symlink()]
            yield folder, [Path(entry) for entry in entries if os.path.isfile(entry)]  # noqa: PTH113

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        if len(folder.parts) - len(self.root.parts) > limits.FOLDER_DEPTH:
            self._report(folder, f"folders are nested more than {limits.FOLDER_DEPTH} deep")
            self.problems.incomplete = True
            return []
        try:
            with os.scandir(folder) as entries:
                return sorted(
                    (e for e in entries if not _PASSED_OVER.fullmatch(e.name)), key=lambda e: e.name
                )
        except OSError as error:
            self._report(folder, f"the folder cannot be read ({error.strerror})")
            self.problems.incomplete = True
            return []

    def _sidecar(self, sidecars: Sidecars, path: Path) -> Metadata:
        try:
            if found := sidecars.read(path):
                return found
            self.skipped[f"{path.suffix[1:].upper()} sidecar"] += 1
        except (OSError, ParseError, ValueError, LookupError, RecursionError) as error:
            self._report(
                path, f"the sidecar cannot be read ({error}), so its image goes without it"
            )
        return Metadata()

    def _report(self, path: Path, reason: str) -> None:
        self.problems.add(storable(os.path.relpath(path, self.root)), reason)


def _splits(siblings: list[Path]) -> list[Path]:
    """The folders of a data set's splits. Alone, `train` is a label, as is `steam_train`."""
    named = {folder: match for folder in siblings if (match := _SPLIT.fullmatch(folder.name))}
    kinds = {(match[1], match[2].lower()) for match in named.values()}
    per_prefix = Counter(prefix for prefix, _ in kinds)
    return [folder for folder, match in named.items() if per_prefix[match[1]] > 1]
