"""The cached matrix follows the stored embeddings."""

import os
import shutil

import numpy as np
import pytest

from cl_service.store import bulk
from cl_service.store.vectors import matrix
from tests.shop import write_manifest


def test_only_new_and_changed_vectors_are_fetched_again(service, tmp_path, monkeypatch):
    rng, photos, fetched = np.random.default_rng(0), service.collection(), []
    read_vectors = bulk.read_vectors

    def counting(*arguments):
        for batch in read_vectors(*arguments):
            fetched.extend(batch[0].tolist())
            yield batch

    def ingest_and_load(vectors):
        rows = [{"key": number} for number in range(len(vectors))]
        manifest, file = write_manifest(tmp_path, rows, vectors)
        fetched.clear()
        photos.ingest(manifest, embeddings=file)
        loaded = matrix.load(service.database, photos.record.collection_id)
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        np.testing.assert_allclose(loaded.vectors, unit, atol=1e-3)
        assert loaded.image_ids.tolist() == list(range(1, len(vectors) + 1))

    monkeypatch.setattr(bulk, "read_vectors", counting)
    vectors = rng.normal(size=(5003, 16))
    ingest_and_load(vectors[:5000])
    vectors[[7, 4000]] = rng.normal(size=(2, 16))
    ingest_and_load(vectors)
    assert sorted(fetched) == [8, 4001, 5001, 5002, 5003]
    ingest_and_load(rng.normal(size=(5003, 16)))
    assert len(fetched) == 5003


def overwrite_the_middle(file):
    with file.open("r+b") as content:
        content.seek(file.stat().st_size // 2)
        content.write(b"\x55" * 8)


def make_a_folder(file):
    file.unlink()
    file.mkdir()


def make_its_folder_a_file(file):
    shutil.rmtree(file.parent)
    file.parent.touch()


def reshape(file):
    with file.open("wb") as content:
        np.save(content, np.ones((2, 3), np.float16))


def test_a_damaged_cache_is_rebuilt_and_an_intact_one_is_not(shop, monkeypatch):
    def load():
        stored = matrix.load(shop.service.database, 1)
        sums = stored.derived("sums", lambda: stored.vectors.sum(axis=1))
        arrays = (stored.image_ids, stored.fingerprints, stored.vectors, sums)
        return stored, [array.tobytes() for array in arrays]

    stored, expected = load()
    cuts = [lambda file: os.truncate(file, 0), lambda file: os.truncate(file, 20)]
    for damage in (*cuts, overwrite_the_middle, reshape, make_a_folder, make_its_folder_a_file):
        for file in [*stored.folder.iterdir(), stored.folder.with_name("lock")]:
            if file.exists():
                damage(file)
            assert load()[1] == expected, (damage, file)
    monkeypatch.delattr(bulk, "read_vectors")
    assert load()[0].derived("sums", pytest.fail).tobytes() == expected[3]
