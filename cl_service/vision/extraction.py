"""Files to embeddings: threads read and decode the next batch while the model runs."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from cl_service.arrays import Floats
from cl_service.cores import usable_cores
from cl_service.vision.decoding import decode
from cl_service.vision.encoder import Encoder
from cl_service.vision.files import digest, is_remote, read_file
from cl_service.vision.unreadable import UnreadableImage

# Downloads mostly wait, so they need more threads than there are cores.
_DOWNLOAD_THREADS = 16
_MAX_DECODING_THREADS = 32


@dataclass(frozen=True)
class Extracted:
    """What became of `locations[index]`, a file of `size` bytes.

    With an `error`, the other fields may be None. With neither `error` nor `embedding`, the same
    content is already known, or has its embedding elsewhere in the same batch.
    """

    index: int
    digest: bytes | None = None
    size: int | None = None
    width: int | None = None
    height: int | None = None
    appearance: Floats | None = None
    """The picture at 10 × 10 pixels, as 300 values from 0 to 255."""
    embedding: Floats | None = None
    error: str | None = None
    error_kind: str | None = None


_Loaded = tuple[Extracted, Image.Image | None]


def extract(
    encoder: Encoder,
    locations: Sequence[str],
    known: Callable[[list[bytes]], Collection[bytes]],
    read: Callable[[str], bytes] = read_file,
) -> Iterator[list[Extracted]]:
    """Embed each location, in order, yielding a list for each batch of the model.

    `known(digests)` gives those that need no embedding. It is called from the consumer's thread,
    after the batch before has been consumed.
    """

    def load(index: int) -> _Loaded:
        result = Extracted(index)
        try:
            data = read(locations[index])
            result = replace(result, digest=digest(data), size=len(data))
            picture = decode(data, encoder.spec.decoding_side)
        except UnreadableImage as error:
            return replace(result, error=error.cause, error_kind=error.kind), None
        tiny = np.asarray(picture.image.resize((10, 10), Image.Resampling.HAMMING), np.float16)
        result = replace(
            result, width=picture.width, height=picture.height, appearance=tiny.ravel()
        )
        return result, encoder.resize(picture.image)

    threads = min(usable_cores(), _MAX_DECODING_THREADS)
    if any(map(is_remote, locations)):
        threads = max(threads, _DOWNLOAD_THREADS)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="decode")
    try:
        submitted = (pool.submit(load, index) for index in range(len(locations)))
        waiting: list[Future[_Loaded]] = []
        while True:
            size = encoder.batch_size
            ahead = size + max(size, threads)
            waiting += itertools.islice(submitted, max(ahead - len(waiting), 0))
            if not waiting:
                return
            batch, waiting = waiting[:size], waiting[size:]
            yield _embed_new(encoder, [future.result() for future in batch], known)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _embed_new(
    encoder: Encoder, loaded: list[_Loaded], known: Callable[[list[bytes]], Collection[bytes]]
) -> list[Extracted]:
    first: dict[bytes, tuple[int, Image.Image]] = {}
    for result, picture in loaded:
        if result.digest and picture:
            first.setdefault(result.digest, (result.index, picture))
    stored = set(known(list(first))) if first else set()
    new = dict(entry for content, entry in first.items() if content not in stored)
    # With nothing new, the model is not even loaded.
    embeddings = dict(zip(new, encoder.embed_pictures([*new.values()]), strict=True)) if new else {}
    invalid = {
        content
        for content, (index, _) in first.items()
        if index in embeddings and not 0 < np.linalg.norm(embeddings[index]) < np.inf
    }
    return [
        replace(result, error="The encoder gave a zero or non-finite embedding.")
        if result.digest in invalid
        else replace(result, embedding=embeddings.get(result.index))
        for result, _ in loaded
    ]
