"""A tree of image files as a table: names, tags from folders and metadata, captions, dates."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from defusedxml.ElementTree import ParseError

from cl_service.sources import limits
from cl_service.sources.photos.headers import read_embedded
from cl_service.sources.photos.metadata import Metadata, merge
from cl_service.sources.photos.xmp import read_xmp
from cl_service.sources.problems import Problems
from cl_service.sources.tables.chunks import Chunk, Table, storable
from cl_service.sources.tables.text_files import decode

_KINDS = {
    "." + extension: kind
    for kind, extensions in {
        "image": "jpg jpeg jpe jfif mpo png webp tif tiff gif bmp avif heic heif hif",
        "sidecar": "xmp txt",
        "RAW": "3fr arw cr2 cr3 crw dng iiq mrw nef nrw orf pef raf raw rw2 rwl sr2 srw x3f",
        "video": "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts webm wmv",
        "unsupported image": "ai eps exr jp2 jxl pdf psb psd svg xcf",
    }.items()
    for extension in extensions.split()
}
# Thumbnails, previews and deleted files that archivers, file servers and Lightroom leave about.
_PASSED_OVER = re.compile(
    r"\..*|__MACOSX|@eaDir|[#@$]recycle(\.bin)?|#snapshot|.*\.lrdata", re.I | re.S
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


def open_folder(root: Path, problems: Problems, skipped: Counter[str]) -> Table:
    """Unreadable folders and sidecars are added to `problems`, and files of other kinds counted."""
    tree = _Tree(root, problems, skipped)

    def chunks() -> Iterator[Chunk]:
        rows = tree.rows()
        while block := list(islice(rows, _CHUNK_FILES)):
            yield Chunk(pa.RecordBatch.from_pylist(block, _SCHEMA), [row["image"] for row in block])

    return Table(_SCHEMA, chunks, "{}")


class _Tree:
    def __init__(self, root: Path, problems: Problems, skipped: Counter[str]) -> None:
        self.root, self.problems, self.skipped = root, problems, skipped

    def rows(self) -> Iterator[dict[str, Any]]:
        for image, sidecars in self._images():
            name = image.relative_to(self.root)
            if storable(str(name)) != str(name):
                self._report(image, "the name is not UTF-8; rename it")
                continue
            found = merge([*map(self._sidecar, sidecars), read_embedded(image)])
            yield {
                "image": name.as_posix(),
                "tags": [*name.parts[:-1], *found.keywords],
                "caption": "\n".join(found.captions),
                "taken_at": found.taken_at,
            }

    def _images(self) -> Iterator[tuple[Path, list[Path]]]:
        """Each image with its sidecars, in a fixed order. No folder is entered twice."""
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
            links += [Path(entry) for entry in inner if entry.is_symlink()]
            folders += [Path(entry) for entry in reversed(inner) if not entry.is_symlink()]
            yield from self._pair([Path(entry) for entry in entries if os.path.isfile(entry)])  # noqa: PTH113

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

    def _pair(self, files: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
        images, sidecars = [], defaultdict(list)
        for file in files:
            match _KINDS.get(file.suffix.lower()):
                case "image":
                    images.append(file)
                case "sidecar":
                    sidecars[file.stem.lower()].append(file)
                case str(kind):
                    self.skipped[kind] += 1
        for image in images:
            # digiKam writes photo.jpg.xmp, and Lightroom photo.xmp.
            yield image, sidecars[image.name.lower()] + sidecars[image.stem.lower()]

    def _sidecar(self, path: Path) -> Metadata:
        try:
            if path.stat().st_size > limits.SIDECAR_BYTES:
                raise ValueError(f"it is larger than {limits.SIDECAR_BYTES:,} bytes")
            raw = path.read_bytes()
            return read_xmp(raw) if path.suffix.lower() == ".xmp" else _read_text(decode(raw))
        except (OSError, ParseError, ValueError, LookupError) as error:
            self._report(
                path, f"the sidecar cannot be read ({error}), so its image goes without it"
            )
            return Metadata()

    def _report(self, path: Path, reason: str) -> None:
        self.problems.add(storable(path.relative_to(self.root).as_posix()), reason)


def _read_text(text: str) -> Metadata:
    """A list of short entries is tags, as tagging tools write them. Anything else is a caption."""
    entries = [entry for entry in re.split(r"[,;|\r\n]|(?:^|\s)#", text) if entry.strip()]
    words = [len(entry.split()) for entry in entries]
    if (
        words
        and max(words) <= 4
        and sum(words) <= 2.5 * len(words)
        and not text.rstrip().endswith(".")
    ):
        return Metadata(keywords=entries)
    return Metadata(captions=[text])
