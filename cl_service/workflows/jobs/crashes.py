"""After a process has died on a chunk of images: finding the one that killed it, if one did."""

import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress

from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.ingest import images
from cl_service.store.jobs import crashes

# One death may be anybody's `kill -9`. Two, with nothing in hand but this image, are no accident.
_DEATHS = 2
_SECONDS_TO_DECODE = 300
REASON = (
    "Reading this image killed the process, time after time. It may crash the decoder, or need "
    "more memory than there is."
)


def try_alone(
    database: Database, image_id: int, is_safe: Callable[[], bool], work: Callable[[], None]
) -> None:
    """Do an image's `work` once it `is_safe`, or fail the image if it keeps killing processes."""
    try:
        while crashes.begin_trial(database, image_id) < _DEATHS:
            if is_safe():
                return work()
        return images.fail(database, [image_id], REASON)
    finally:  # Not reached if this process dies, which is how the next one knows.
        with suppress(UserError):
            crashes.clear(database, image_id)


def survives(action: Callable[[], object]) -> bool:
    """Whether a copy of this process lives through the action, whatever that raises."""
    # The copy only decodes, and needs none of the locks that other threads may hold.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_SECONDS_TO_DECODE)
            action()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] == 0
