"""Choosing and uploading the user's own tables."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from cl_service.errors import ConflictError, NotFoundError, UserError
from cl_service.home import private_folder
from cl_service.sources.options import SourceOptions
from cl_service.store.database import Database
from cl_service.store.pages import tables
from cl_service.store.pages.tables import OwnTable
from cl_service.workflows.browsing.notes import Notes

_LONGEST_FILE_NAME = 200


@dataclass(frozen=True)
class UploadedTable:
    table: str
    rows: int
    notes: list[str]


def named(database: Database, name: str) -> OwnTable:
    if found := next((table for table in tables.readable(database) if table.name == name), None):
        return found
    raise NotFoundError(f"You have no table or view named {name!r}.")


def checked_file_name(name: str) -> str:
    """The name of an uploaded file, which must not lead to another folder."""
    plain = name.isprintable() and "/" not in name and "\\" not in name
    if not plain or name[:1] in ("", ".") or len(name.encode()) > _LONGEST_FILE_NAME:
        raise UserError(f"{name[:_LONGEST_FILE_NAME]!r} cannot be the name of an uploaded file.")
    return name


def upload(
    database: Database, file_name: str, content: bytes, replace: str | None
) -> UploadedTable:
    """Import a file as a new table, or in place of the imported table `replace`."""
    from cl_service.workflows.exchange.importing import import_table

    if replace and not named(database, replace).imported:
        raise ConflictError(f"The table {replace} did not come from a file, so it stays as it is.")
    notes = Notes()
    with tempfile.TemporaryDirectory(dir=private_folder("cache")) as folder:
        file = Path(folder, checked_file_name(file_name))
        file.write_bytes(content)
        name, options = replace and replace.removeprefix("public."), SourceOptions()
        try:
            made = import_table(
                database, file, name, options, decimal=None, replace=bool(replace), progress=notes
            )
        except ConflictError as error:
            raise ConflictError(
                f"{error.cause} Choose it and update it, or rename the file."
            ) from None
    return UploadedTable(made.name.strip('"'), made.rows, notes.lines)
