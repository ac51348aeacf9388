"""Embeddings that come with a manifest, in an array, a `.npy` file or a column."""

import hashlib
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cl_service.arrays import Bools, Floats, Ints
from cl_service.errors import UserError
from cl_service.home import private_folder
from cl_service.progress import Advance
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import image_states
from cl_service.store.vectors import embeddings, next_embeddings
from cl_service.workflows.training import scoring

_CHUNK_NUMBERS = 1 << 24
# A half-precision vector this close to unit length cannot be made any closer.
_UNIT_TOLERANCE = 1e-3


def from_matrix(given: Path | Floats) -> Floats:
    """The (rows, dimensions) matrix that is given, or a memory map of the one in a `.npy` file."""
    vectors = _mapped(given) if isinstance(given, Path) else np.asarray(given)
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or not vectors.shape[1]:
        raise UserError(
            f"The embeddings are {vectors.dtype} of shape {vectors.shape}. They must be a matrix "
            "of numbers with one row for each row of the manifest."
        )
    return vectors


def _mapped(path: Path) -> Floats:
    try:
        return np.lib.format.open_memmap(path.expanduser(), mode="r")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise UserError(
            f"{path} is not a whole .npy file of numbers.", "Write it with numpy.save."
        ) from None


def from_column(batches: Iterator[pa.RecordBatch]) -> Floats:
    """The `embedding` column, by `row`, spooled to disk. A refused row leaves zeros."""
    with tempfile.TemporaryFile(dir=private_folder("cache")) as spool:
        width = 0
        for batch in batches:
            width, rows = batch["embedding"].type.list_size, batch["row"].to_numpy()
            block = np.zeros((rows[-1] - rows[0] + 1, width), np.float32)
            block[rows - rows[0]] = np.reshape(batch["embedding"].flatten(), (-1, width))
            spool.seek(int(rows[0]) * width * block.itemsize)
            spool.write(block.data)
        spool.flush()
        if not width:
            raise UserError("No row of the manifest has a usable embedding. Nothing was changed.")
        return np.memmap(spool, np.float32, "r").reshape(-1, width)


def check_width(vectors: Floats, encoder: dict[str, Any]) -> None:
    width = vectors.shape[1]
    if width > embeddings.MAX_DIMENSIONS:
        raise UserError(
            f"The embeddings have {width:,} dimensions, and pgvector takes at most "
            f"{embeddings.MAX_DIMENSIONS:,}. Reduce them first."
        )
    if width != encoder["dimensions"]:
        raise UserError(
            f"The embeddings have {width} dimensions, but the encoder {encoder['name']} "
            f"gives {encoder['dimensions']}. Nothing was changed.",
            "Name their model with --encoder.",
        )


def fingerprints(vectors: Floats, rows: Ints) -> pa.Array:
    """What these rows' vectors would be stored with. Null for a row past the end."""
    inside = rows.clip(max=len(vectors) - 1)
    prints = embeddings.fingerprints(_unit_rows(vectors[inside])[0])
    return pa.array(prints, mask=rows != inside)


def digest(vectors: Floats) -> bytes:
    """Tells a matrix from one whose rows are in another order, by a sample of its columns."""
    sample = vectors[:, :: max(vectors.shape[1] // 16, 1)]
    return hashlib.sha256(np.ascontiguousarray(sample).data).digest()


def store(
    database: Database,
    collection: CollectionRecord,
    vectors: Floats,
    owners: pa.Table,
    advance: Advance,
) -> None:
    """Give each `image_id` of `owners` its `row` of the vectors. An unusable one fails alone."""
    collection_id, length = collection.collection_id, max(_CHUNK_NUMBERS // vectors.shape[1], 1)
    chunks = owners.sort_by("image_id").combine_chunks().to_batches(length)

    def prepare(chunk: pa.RecordBatch) -> tuple[Floats, Bools]:
        return _unit_rows(vectors[chunk["row"].to_numpy()])

    with ThreadPoolExecutor(1) as pool:  # Prepares the next chunk while the server takes this one.
        upcoming = pool.submit(prepare, chunks[0])
        for number, chunk in enumerate(chunks, 1):
            units, usable = upcoming.result()
            if number < len(chunks):
                upcoming = pool.submit(prepare, chunks[number])
            ids, keys = chunk["image_id"].to_numpy(), chunk["key"]
            if not usable.all():
                unusable = ids[~usable].tolist()
                if not collection.next_encoder:
                    embeddings.forget(database, collection_id, unusable)
                    image_states.fail(
                        database, unusable, "Its embedding is all zeros, or not finite."
                    )
                ids, keys, units = ids[usable], keys.filter(usable), units[usable]
            if len(ids) and collection.next_encoder:
                next_embeddings.put_ready(database, collection, ids, units)
            elif len(ids):
                scoring.store_embeddings(database, collection_id, ids, keys, units)
            advance(len(chunk))


def _unit_rows(vectors: Floats) -> tuple[Floats, Bools]:
    """The rows at unit length in float16, and which of them have a direction at all."""
    wide = vectors.astype(np.result_type(vectors.dtype, np.float32), copy=False)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("nd,nd->n", wide, wide))
        usable = np.isfinite(lengths) & (lengths > 0)
        off = np.flatnonzero(usable & (abs(lengths - 1) > _UNIT_TOLERANCE))
        units = vectors.astype(np.float16, copy=False)
        units[off] = wide[off] / lengths[off, None]
    return units, usable
