"""Teaching concepts."""

from cl_service.api.base import CollectionPart


class Teaching(CollectionPart):
    """Teaching concepts."""
