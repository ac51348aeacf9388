"""Keeping an image that crashes its decoder from crashing every later attempt too."""

import multiprocessing
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from cl_service.store.jobs import reads
from cl_service.vision.unreadable import UnreadableImage
from cl_service.workflows.jobs.steps import Job

REASON = (
    "Reading this image killed the process more than once. It may crash the decoder, or need "
    "more memory than there is."
)
# One death may be a stray `kill -9`. Two on the same image are no accident.
_ATTEMPTS = 2
_SECONDS_TO_DECODE = 300
# Images are read in order, and never further ahead of those that are finished than this.
_READ_AHEAD = 1024


@contextmanager
def guard(job: Job, paths: Mapping[int, str | None], side: int) -> Iterator[set[int]]:
    """Wraps the reading of these images, by id. Yields the ids that the block must skip.

    The images stay marked until the block ends. So a mark that is there already was left by an
    attempt that broke off, and that image is first decoded, at `side` pixels, in a child process.
    """
    marked = sorted(reads.mark(job.database, paths))[:_READ_AHEAD]
    crashing = {i for i in marked if _crashes(job, i, paths[i] or "", side)}
    yield crashing
    reads.unmark(job.database, paths.keys() - crashing)


def _crashes(job: Job, image_id: int, path: str, side: int) -> bool:
    from cl_service.vision.decoding import decode

    def decode_quietly() -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_SECONDS_TO_DECODE)
        with suppress(BaseException):
            decode(data, side)

    try:
        data = job.files.read(path)
        # Counted in the database, since running out of memory may kill this process as well.
        while reads.count_attempt(job.database, image_id) <= _ATTEMPTS:
            child = multiprocessing.get_context("fork").Process(target=decode_quietly, daemon=True)
            child.start()
            child.join()
            if child.exitcode == 0:
                return False
        return True
    except UnreadableImage:  # It will fail in the ordinary way.
        return False
    finally:
        reads.reset_attempts(job.database, image_id)
