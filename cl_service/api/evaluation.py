"""Measuring accuracy, and selecting detectors for a new domain."""

from cl_service.api.base import CollectionPart


class Evaluation(CollectionPart):
    """Measuring accuracy, and selecting detectors for a new domain."""
