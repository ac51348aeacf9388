"""The folders beneath which a server may read on a browser's word."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from cl_service import parquet_pictures
from cl_service.errors import UserError
from cl_service.sources.source import Source


class NotAllowedError(UserError):
    def __init__(self, what: object) -> None:
        super().__init__(
            f"{what} is not beneath a folder that this server may read. Nothing was changed."
        )


class Allowed:
    """A path counts as where it really leads, after its links and its `..`."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders = list(folders)
        self._starts = tuple(f"{folder.resolve()}/".replace("//", "/") for folder in self.folders)

    def __contains__(self, path: str | Path) -> bool:
        return "\0" not in str(path) and self._has_real(os.path.realpath(path))

    def checked(self, written: str) -> Path:
        """The path in the form in which a source is opened, if that is allowed."""
        path = Path(os.path.normpath(written))
        if not path.is_absolute() or path not in self:
            raise NotAllowedError(written)
        return path

    def require_tree(self, root: Path) -> None:
        """No link beneath the folder may lead outside. Hidden entries are never read."""
        seen = set()
        for folder, inner, files in os.walk(root, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                inner.clear()
                continue
            seen.add(real)
            inner[:] = [name for name in inner if not name.startswith(".")]
            for path in (f"{folder}/{name}" for name in inner + files if not name.startswith(".")):
                if os.path.islink(path) and path not in self:  # noqa: PTH114 (never raises)
                    raise NotAllowedError(f"What the link {path} leads to")

    def require_rows(self, source: Source) -> None:
        """Each row's file must be allowed, or on the web. S3 would use the server's credentials."""
        has_folder = functools.cache(self.__contains__)
        tables = [each for each in source.manifests if each.prefix or not source.is_folder]
        for manifest in tables:
            for chunk in manifest.table.chunks():
                paths = manifest.read(chunk, 0)[0]["path"].drop_null().to_pylist()
                for path in dict.fromkeys(map(parquet_pictures.file_of, paths)):
                    if path.lower().startswith(("http://", "https://")):
                        continue
                    if not path.startswith("/"):
                        raise NotAllowedError("An image on S3")
                    folder, _, name = path.rpartition("/")
                    plain = name != ".." and not os.path.islink(path)  # noqa: PTH114
                    if not (plain and has_folder(folder or "/")) and path not in self:
                        raise NotAllowedError(f"The image {path}")

    def _has_real(self, path: str) -> bool:
        return f"{path}/".startswith(self._starts)
