"""From a file's name in a manifest to the place where it is."""

import os
import posixpath
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.sources.cells import rewrite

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
    paths = rewrite(paths, unusual, lambda path: _locate(path.removeprefix(base), base))
    return rewrite(
        paths,
        pc.is_valid(paths),
        lambda path: unicodedata.normalize("NFC", path.removeprefix(base)),
    ), paths


def _locate(written: str, base: str) -> str:
    if _URL.match(written):
        return written
    name = unquote(written.removeprefix("file://")) if written.startswith("file://") else written
    name = name.replace("\\", "/")
    if name.startswith("~/"):
        name = Path.home().as_posix() + name[1:]
    names = [name, written, unquote(name)]
    if name.startswith("/") or _DRIVE.match(name):
        # A path from another machine: seek ever shorter ends of it in our folder.
        parts = name.strip("/").split("/")
        names += ["/".join(parts[start:]) for start in range(len(parts))]
    # macOS hands out decomposed accents, and other systems tell the two forms apart.
    paths = dict.fromkeys(
        posixpath.normpath(posixpath.join(base, form))
        for name in names
        for form in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    )
    first = next(iter(paths))
    # os.path answers no where Path raises, as for a name that is too long.
    return first if len(paths) == 1 else next(filter(os.path.isfile, paths), first)
