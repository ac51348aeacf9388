"""The cached matrix follows the stored embeddings."""

import numpy as np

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
