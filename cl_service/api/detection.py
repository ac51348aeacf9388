"""Finding concepts inside images."""

from cl_service.api.base import CollectionPart


class Detection(CollectionPart):
    """Finding concepts inside images."""
