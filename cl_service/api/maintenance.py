"""Looking after the database."""

from cl_service.api.base import ServicePart
from cl_service.store import installation, reader


class Maintenance(ServicePart):
    """Looking after the database."""

    def upgrade(self) -> list[str]:
        """Reinstall the views, the functions and the grants of `cl_reader`.

        Connecting does this by itself after an update. Returns the SQL that an administrator has
        to run where we may not create the role, else nothing.
        """
        installation.upgrade(self.database)
        return [] if reader.exists(self.database) else reader.statements(self.database)
