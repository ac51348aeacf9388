"""A collection's embeddings as one memory-mapped matrix, cached on disk and kept in step."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock
from numpy.typing import NDArray

from cl_service import cache
from cl_service.arrays import Floats, Ints
from cl_service.files import written_whole
from cl_service.store import bulk, collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database

_ARRAYS = ("image_ids", "fingerprints", "vectors")
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Matrix:
    image_ids: Ints
    """(N,) ascending."""
    fingerprints: Ints
    """(N,) equal for equal vectors."""
    vectors: Floats
    """(N, d) float16, read-only."""
    folder: Path

    def rows_of(self, image_ids: Any) -> Ints:
        """The row of each image, or -1 for one without an embedding."""
        wanted = np.asarray(image_ids, np.int64)
        if not len(self.image_ids):
            return np.full(len(wanted), -1)
        rows = np.searchsorted(self.image_ids, wanted).clip(max=len(self.image_ids) - 1)
        return np.where(self.image_ids[rows] == wanted, rows, -1)

    def derived(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """An array that follows from the vectors alone, cached for as long as they are."""
        file = self.folder / f"{name}.npy"
        with suppress(FileNotFoundError):
            if cache.is_intact(file):
                return _open(file)
        array = compute()
        cache.folder("embeddings", self.folder.parent.name, self.folder.name)
        cache.remove(file)
        with written_whole(file, replace=True) as partial:
            np.save(partial, array)
        with suppress(FileNotFoundError):  # Another process is replacing it, and will seal it.
            cache.seal(file)
        return array


def load(database: Database, collection_id: int) -> Matrix:
    """The embeddings as they are now."""
    owner = _cache_folder(database, collection_id)
    if (owner / "lock").is_dir():
        cache.remove(owner / "lock")
    with FileLock(owner / "lock"):
        while True:
            collection = collections.get(database, collection_id)
            folder = owner / str(collection.embeddings_stamp)
            if _is_intact(folder) or _download(database, collection, folder):
                with suppress(FileNotFoundError):  # It may be discarded at any moment.
                    return _open_all(folder)


def discard(database: Database, collection_id: int) -> None:
    cache.remove(_cache_folder(database, collection_id))


def _is_intact(folder: Path) -> bool:
    return all(cache.is_intact(folder / f"{name}.npy") for name in _ARRAYS)


def _open_all(folder: Path) -> Matrix:
    return Matrix(**{name: _open(folder / f"{name}.npy") for name in _ARRAYS}, folder=folder)


def _open(file: Path) -> NDArray[Any]:
    return np.asarray(np.load(file, mmap_mode="r"))


def _cache_folder(database: Database, collection_id: int) -> Path:
    """Tells collections apart also when one `CL_HOME` serves several databases."""
    created = database.value(
        "SELECT extract(epoch FROM created_at) FROM cl_store.collections WHERE collection_id = %s",
        [collection_id],
    )
    return cache.folder("embeddings", f"{collection_id}-{created}")


def _download(database: Database, collection: CollectionRecord, folder: Path) -> bool:
    """Fill the folder. Returns False, and does not, if the embeddings change meanwhile."""
    previous = _take_previous(folder.parent, collection.dimensions)
    kept, wanted = _compare(database, collection.collection_id, previous)
    partial = Path(tempfile.mkdtemp(dir=folder.parent))
    fetched = _fetch(database, collection, wanted, partial / "fetched")

    image_ids = np.concatenate([previous.image_ids[kept], fetched.image_ids])
    prints = np.concatenate([previous.fingerprints[kept], fetched.fingerprints])
    # Sorted here, since the server would have to spill the vectors to disk or read them by index.
    order = np.argsort(image_ids, kind="stable")
    np.save(partial / "image_ids.npy", image_ids[order])
    np.save(partial / "fingerprints.npy", prints[order])
    with (partial / "vectors.npy").open("wb") as file:
        shape = (len(order), collection.dimensions)
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(order), _BLOCK_ROWS):
            places = order[start : start + _BLOCK_ROWS]
            block, old = np.empty((len(places), shape[1]), np.float16), places < len(kept)
            block[old] = previous.vectors[kept[places[old]]]
            block[~old] = fetched.vectors[places[~old] - len(kept)]
            file.write(block.data)
    for name in _ARRAYS:
        cache.seal(partial / f"{name}.npy")
    (partial / "fetched").unlink()
    current = collections.get(database, collection.collection_id)
    if unchanged := current.embeddings_stamp == collection.embeddings_stamp:
        partial.rename(folder)
    return unchanged


def _take_previous(owner: Path, width: int) -> Matrix:
    """Delete what is outdated or damaged. The last intact matrix, or an empty one, stays mapped."""
    none = np.empty(0, np.int64)
    previous = Matrix(none, none, np.empty((0, width), np.float16), owner)
    for folder in set(owner.iterdir()) - {owner / "lock"}:
        with suppress(FileNotFoundError):
            if _is_intact(folder):
                outdated = _open_all(folder)
                previous = outdated if outdated.vectors.shape[1] == width else previous
        cache.remove(folder)
    return previous


def _compare(
    database: Database, collection_id: int, previous: Matrix
) -> tuple[Ints, list[int] | None]:
    """The rows of `previous` that still hold, and the images to fetch. None means all."""
    if len(previous.image_ids):
        stored = bulk.read(
            database,
            "SELECT image_id, fingerprint FROM cl_store.embeddings WHERE collection_id = %s",
            [collection_id],
            image_id=pa.int64(),
            fingerprint=pa.int64(),
        )
        image_ids, prints = (column.to_numpy() for column in stored.columns)
        rows = previous.rows_of(image_ids)
        same = (rows >= 0) & (previous.fingerprints[rows] == prints)
        if 2 * same.sum() > len(same):
            return rows[same], image_ids[~same].tolist()
    return np.empty(0, np.int64), None


def _fetch(
    database: Database, collection: CollectionRecord, wanted: list[int] | None, file: Path
) -> Matrix:
    """These images' rows, in the order that the server sends them, mapped from a new file."""
    query = """SELECT image_id, fingerprint, embedding FROM cl_store.embeddings
               WHERE collection_id = %(id)s AND (%(all)s OR image_id = ANY (%(some)s::bigint[]))"""
    parameters = {"id": collection.collection_id, "all": wanted is None, "some": wanted or []}
    ids, prints = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    with file.open("wb") as output:
        for batch in bulk.read_vectors(database, query, parameters, collection.dimensions):
            ids.append(batch[0])
            prints.append(batch[1])
            output.write(batch[2].data)
    shape = (sum(map(len, ids)), collection.dimensions)
    vectors = np.memmap(file, np.float16, "r", shape=shape) if shape[0] else np.empty(shape, "f2")
    return Matrix(np.concatenate(ids), np.concatenate(prints), vectors, file.parent)
