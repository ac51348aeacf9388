"""Looking after the database."""

import os
from pathlib import Path

from cl_service.api.base import ServicePart
from cl_service.store.server import backups, installation, reader_role, restoring


class Maintenance(ServicePart):
    """Looking after the database."""

    def backup(self, file: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write all of the embedded database to a file, or our two schemas of another."""
        with self.progress.bar("Backing up"):
            backups.write(self.database, Path(file).expanduser(), replace)

    def restore(
        self, file: str | os.PathLike[str], *, replace: bool = False, yes: bool = False
    ) -> None:
        """Load a backup, all or nothing. A database that has collections needs `replace`.

        Your views, and whatever else relies on what is replaced, are kept where they still fit.
        If any do not, or the backup lacks collections or judgements, `ConfirmationError` names
        them, unless `yes` is true.
        """
        with self.progress.bar("Restoring"):
            restoring.restore(self.database, Path(file).expanduser(), replace, yes)
            self._finish_upgrade()

    def upgrade(self) -> list[str]:
        """Reinstall the views, the functions and the grants of `cl_reader`.

        Connecting does this by itself after an update. Returns the SQL that an administrator has
        to run where we may not create the role, else nothing.
        """
        installation.upgrade(self.database)
        return [] if reader_role.exists(self.database) else reader_role.statements(self.database)
