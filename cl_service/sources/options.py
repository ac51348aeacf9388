"""What a user can say about a source when it does not speak for itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from cl_service.errors import UserError


class Frame(Protocol):
    """A pandas or Polars DataFrame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True)
class SourceOptions:
    """Each field is the command-line option of the same name. All are worked out when left out."""

    key: str | None = None
    """The column of the user's own identifiers. With `""` the file's name is the key."""
    image: str | None = None
    """The column of file names or URLs."""
    tags: tuple[str, ...] = ()
    """The columns of tags."""
    caption: tuple[str, ...] = ()
    """The columns of titles, captions or descriptions."""
    images: Path | None = None
    """The folder that file names are relative to, by default the manifest's own."""
    encoding: str | None = None
    """The encoding of a text file, such as cp1252."""
    separator: str | None = None
    """The character between the cells of a text file; `tab` for a tab."""
    tag_separator: str | None = None
    """The separator between tags in a cell, by default any of comma, semicolon and bar."""
    date_format: str | None = None
    """How dates are written, such as %d/%m/%Y."""
    decimal: str | None = None
    """The decimal mark of numbers in a text file: a point or a comma."""
    sheet: str | None = None
    """The sheet of a workbook."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UserError("The decimal mark must be a point or a comma.")
