"""Learn visual concepts from noisily labelled images, and query them in SQL."""

from typing import TYPE_CHECKING

from cl_service.errors import (
    ConfirmationError,
    ConflictError,
    Error,
    NotFoundError,
    TransientError,
    UserError,
)
from cl_service.image_ids import ImageId

if TYPE_CHECKING:
    from cl_service.api.service import Service
    from cl_service.progress import Progress

__all__ = [
    "ConfirmationError",
    "ConflictError",
    "Error",
    "ImageId",
    "NotFoundError",
    "TransientError",
    "UserError",
    "connect",
]


def connect(url: str | None = None, *, progress: "Progress | None" = None) -> "Service":
    """Open the database at `url`, else at `CL_DATABASE_URL`, else the embedded one.

    Long steps draw progress bars in a terminal. Pass `cl_service.progress.Progress()` for silence.
    """
    # Imported here, so that `learning` and `vision` work without the database packages.
    from cl_service.api.service import Service

    return Service(url, progress)
