"""Discovering concepts."""

from cl_service.api.base import CollectionPart


class Discovery(CollectionPart):
    """Discovering concepts."""
