"""Bringing tables in, and writing results out."""

from cl_service.api.base import CollectionPart, ServicePart


class ServiceExchange(ServicePart):
    """Importing and exporting tables."""


class Exchange(CollectionPart):
    """Exporting a collection."""
