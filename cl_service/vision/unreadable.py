"""The one way in which an image fails."""

from cl_service.errors import UserError


class UnreadableImage(UserError):
    """A file that cannot be fetched or decoded. The message gives the reason, not the location."""
