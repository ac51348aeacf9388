"""The errors that fail one image, and let the others go on."""

from typing import Self

from cl_service.errors import PrivateHostError, UserError


class UnreadableImage(UserError):
    """A file that cannot be fetched or decoded. The message gives the reason, not the location."""

    kind: str | None = None
    """Stored with a failed image, where its kind decides what is done about it."""

    def about(self, subject: str) -> Self:
        """The same error, after a sentence that names the file."""
        return type(self)(f"{subject} {self.cause}", self.remedy)


class PrivateImageError(UnreadableImage, PrivateHostError):
    """An image's address, or a redirect from it, leads into a private network."""

    kind = "private_host"
