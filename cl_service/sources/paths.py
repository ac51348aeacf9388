"""From a file's name in a manifest to the place where it is."""

import functools
import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.tables.cells import rewrite

EXTENSIONS = "jpg png jpeg webp tif tiff gif bmp avif heic heif hif jpe jfif mpo".split()  # noqa: SIM905
# Python and RE2 both read these two.
PICTURE = rf"(?i:\.({'|'.join(EXTENSIONS)})([?#]\S*)?$)"
ADDRESS = "(?i:^(https?|s3)://)"

_ENDINGS = [f".{ending}" for name in EXTENSIONS for ending in (name, name.upper())]
_PICTURE_FOLDER = re.compile("(?i)images?|imgs?|photos?|pictures?|pics|jpe?g(images)?")
_DRIVE = re.compile("(?i)^/?[a-z]:/|^//")
# Anything but a plain relative path in ASCII: those are nearly all, and need no look at the disk.
_UNUSUAL = r"[^ -$&-9;-\[\]-}]|^[./]|/[./]"


@dataclass(frozen=True)
class Place:
    """Where a manifest's files are."""

    folder: Path
    endings: tuple[str, ...] = ()
    """The extensions to try, if the manifest leaves them out."""


def find_place(names: list[str], folder: Path, manifest: Path | None) -> Place | None:
    """Where some of the files are: in the folder, or in one named for pictures or the manifest."""
    names = [name for name in names if not re.search(ADDRESS, name)]
    if names and (own := _place_in(folder, names)):
        return own
    if not names or not manifest:
        return None
    stem = manifest.stem.lower()
    inner = sorted(folder.glob("*/"))
    named = [each for each in inner if each.name.lower().startswith(stem)]
    general = [each for each in inner if _PICTURE_FOLDER.fullmatch(each.name)]
    for folders in (named, [each / manifest.stem for each in general], general):
        if places := [place for each in folders if (place := _place_in(each, names))]:
            return places[0] if len(places) == 1 else None
    return None


def _place_in(folder: Path, names: list[str]) -> Place | None:
    paths = resolve(pa.array(names), Place(folder))[1].to_pylist()
    # os.path answers no where Path raises, as for a name that is too long.
    found = [end for end in _ENDINGS if any(os.path.isfile(path + end) for path in paths)]  # noqa: PTH113
    if found:
        return Place(folder, tuple(dict.fromkeys(found + _ENDINGS)))
    return Place(folder) if any(map(os.path.isfile, paths)) else None


def resolve(written: pa.Array, place: Place) -> tuple[pa.Array, pa.Array]:
    """Names (relative to the folder where they can be, with forward slashes) and full paths."""
    names, paths = _resolve(written, place.folder.as_posix().rstrip("/") + "/")
    if not place.endings:
        return names, paths

    def completed(path: str) -> str:
        return next(filter(os.path.isfile, (path + ending for ending in place.endings)), path)

    bare = pc.invert(pc.match_substring_regex(paths, f"{PICTURE}|{ADDRESS}"))
    return names, rewrite(paths, bare, completed)


def _resolve(written: pa.Array, base: str) -> tuple[pa.Array, pa.Array]:
    remote = pc.match_substring_regex(written, ADDRESS)
    unusual = pc.and_not(pc.match_substring_regex(written, _UNUSUAL), remote)
    paths = pc.if_else(remote, written, pc.binary_join_element_wise(base, written, ""))
    if unusual.true_count:
        finder = _Finder(base)
        paths = rewrite(paths, unusual, lambda path: finder.locate(path.removeprefix(base)))
    # An address's name is in one Unicode form too.
    renamed = pc.or_(unusual, pc.invert(pc.string_is_ascii(written)))
    names = pc.if_else(renamed, paths, written)
    return rewrite(
        names, renamed, lambda path: unicodedata.normalize("NFC", path.removeprefix(base))
    ), paths


class _Finder:
    """Tries the places that a name may mean. Each folder is sought once for all its files."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._folders = functools.cache(self._seek)

    def locate(self, written: str) -> str:
        name = (
            unquote(written.removeprefix("file://")) if written.startswith("file://") else written
        )
        name = name.replace("\\", "/")
        if name.startswith("~/"):
            name = Path.home().as_posix() + name[1:]
        folder, slash, file = name.rpartition("/")
        plain, existing = self._folders(folder + slash)
        paths = [place + form for place in existing for form in _forms(file)]
        if written != name:  # A backslash may be part of a file's name.
            paths.append(self._base + written)
        return next(filter(os.path.isfile, paths), plain + file)

    def _seek(self, folder: str) -> tuple[str, list[str]]:
        """Where the folder plainly is, and the existing ones that it may mean. All end in `/`."""
        names = [folder]
        if folder.startswith("/") or _DRIVE.match(folder):
            # A path from another machine: seek ever shorter ends of it in our folder.
            parts = folder.lstrip("/").split("/")
            names += ["/".join(parts[start:]) for start in range(len(parts))]
        places = [
            posixpath.normpath(posixpath.join(self._base, form)).rstrip("/") + "/"
            for name in names
            for form in _forms(name)
        ]
        return places[0], list(filter(os.path.isdir, dict.fromkeys(places)))


def _forms(name: str) -> list[str]:
    if name.isascii() and "%" not in name:
        return [name]
    # macOS hands out decomposed accents, and other systems tell the two forms apart.
    return [
        form
        for text in (name, unquote(name))
        for form in (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))
    ]
