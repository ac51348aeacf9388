"""From a file's name in a manifest to the place where it is."""

import functools
import os
import posixpath
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.tables.cells import rewrite

_URL = re.compile("(?i)https?://")
_DRIVE = re.compile("(?i)^/?[a-z]:/|^//")
# Anything but a plain relative path in ASCII: those are nearly all, and need no look at the disk.
_UNUSUAL = r"[^ -$&-9;-\[\]-}]|^[./]|/[./]"


def resolve(written: pa.Array, folder: Path) -> tuple[pa.Array, pa.Array]:
    """Names (relative to the folder where they can be, with forward slashes) and full paths."""
    base = folder.as_posix().rstrip("/") + "/"
    unusual = pc.match_substring_regex(written, _UNUSUAL)
    paths = pc.binary_join_element_wise(base, written, "")
    if not pc.any(unusual).as_py():
        return written, paths
    finder = _Finder(base)
    paths = rewrite(paths, unusual, lambda path: finder.locate(path.removeprefix(base)))
    return rewrite(
        paths,
        pc.is_valid(paths),
        lambda path: unicodedata.normalize("NFC", path.removeprefix(base)),
    ), paths


class _Finder:
    """Tries the places that a name may mean. Each folder is sought once for all its files."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._folders = functools.cache(self._seek)

    def locate(self, written: str) -> str:
        if _URL.match(written):
            return written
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
        # os.path answers no where Path raises, as for a name that is too long.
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
