"""Files that users ask us to write."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cl_service.errors import ConflictError, UserError


@contextmanager
def written_whole(file: Path, replace: bool) -> Iterator[Path]:
    """A path to write to, which becomes `file` if all goes well.

    So an error or a full disk leaves no half file, and leaves an earlier one whole.
    """
    if file.exists() and not replace:
        raise ConflictError(f"{file} exists.", "Choose another name, or add --replace.")
    if not file.parent.is_dir():
        raise UserError(f"There is no folder {file.parent} to write {file.name} in.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as folder:
        partial = Path(folder, file.name)
        yield partial
        partial.replace(file)
