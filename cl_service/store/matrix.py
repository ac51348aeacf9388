"""A collection's embeddings as one memory-mapped matrix, cached on disk until they change."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from cl_service.arrays import Floats, Ints
from cl_service.home import private_folder
from cl_service.store import bulk, collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database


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
        try:
            return _open(file)
        except FileNotFoundError:
            array = compute()
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as partial:
            np.save(partial, array)
            partial.flush()
            os.fsync(partial.fileno())
        Path(partial.name).replace(file)
        return array


def load(database: Database, collection_id: int) -> Matrix:
    """The embeddings as they are now."""
    owner = _cache_folder(database, collection_id)
    owner.mkdir(parents=True, exist_ok=True)
    with FileLock(owner / "lock"):
        while True:
            collection = collections.get(database, collection_id)
            folder = owner / str(collection.embeddings_stamp)
            try:
                arrays = {name: _open(folder / f"{name}.npy") for name in _ARRAYS}
                return Matrix(**arrays, folder=folder)
            except FileNotFoundError:
                _download(database, collection, folder)


def discard(database: Database, collection_id: int) -> None:
    folder = _cache_folder(database, collection_id)
    shutil.rmtree(folder, ignore_errors=True)


_ARRAYS = ("image_ids", "fingerprints", "vectors")


def _open(file: Path) -> NDArray[Any]:
    return np.asarray(np.load(file, mmap_mode="r"))


def _cache_folder(database: Database, collection_id: int) -> Path:
    """Tells collections apart also when one `CL_HOME` serves several databases."""
    created = database.value(
        "SELECT extract(epoch FROM created_at) FROM cl_store.collections WHERE collection_id = %s",
        [collection_id],
    )
    return private_folder("cache") / "embeddings" / f"{collection_id}-{created}"


def _download(database: Database, collection: CollectionRecord, folder: Path) -> None:
    """Fill the folder, unless the embeddings change meanwhile."""
    for outdated in folder.parent.glob("*/"):
        shutil.rmtree(outdated, ignore_errors=True)
    partial = Path(tempfile.mkdtemp(dir=folder.parent))
    unsorted = partial / "unsorted"
    ids, prints = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    # Sorted here, since the server would have to spill the vectors to disk or read them by index.
    query = (
        "SELECT image_id, fingerprint, embedding FROM cl_store.embeddings WHERE collection_id = %s"
    )
    with unsorted.open("wb") as file:
        for some_ids, some_prints, vectors in bulk.read_vectors(
            database, query, [collection.collection_id], collection.dimensions
        ):
            ids.append(some_ids)
            prints.append(some_prints)
            file.write(vectors.data)
    order = np.argsort(np.concatenate(ids), kind="stable")
    np.save(partial / "image_ids.npy", np.concatenate(ids)[order])
    np.save(partial / "fingerprints.npy", np.concatenate(prints)[order])
    shape = (len(order), collection.dimensions)
    with (partial / "vectors.npy").open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        if len(order):
            received = np.memmap(unsorted, np.float16, "r", shape=shape)
            for start in range(0, len(order), 8192):
                file.write(received[order[start : start + 8192]].data)
    unsorted.unlink()
    for name in _ARRAYS:  # A power cut must not leave a whole-looking file of zeros.
        with (partial / f"{name}.npy").open("rb") as written:
            os.fsync(written.fileno())
    current = collections.get(database, collection.collection_id)
    if current.embeddings_stamp == collection.embeddings_stamp:
        partial.rename(folder)
