"""Jobs."""

from cl_service.api.base import ServicePart


class Monitoring(ServicePart):
    """Jobs."""
