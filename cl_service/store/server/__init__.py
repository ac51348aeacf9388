"""The server itself: the embedded one, installation, roles and backups."""
