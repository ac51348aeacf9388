"""Filling in attributes."""

from cl_service.api.base import CollectionPart


class Attributes(CollectionPart):
    """Filling in attributes."""
