"""Ingesting manifests with ready embeddings, and ingesting them again."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from cl_service import UserError
from tests.commands import run
from tests.databases import contents
from tests.shop import make_shop, write_manifest


def labels_of(service, key):
    return [
        r.label for r in service.sql("SELECT * FROM cl.labels WHERE key = %s ORDER BY 4", [key])
    ]


def test_a_second_run_changes_nothing(shop):
    before = contents(shop.service, "cl")
    report = shop.photos.learn(shop.manifest, embeddings=shop.embeddings)
    assert (report.ingest.added, report.ingest.relabelled, report.learnt) == (0, 0, 0)
    assert contents(shop.service, "cl") | {"cl.jobs": 0} == before | {"cl.jobs": 0}


def test_rows_of_one_key_and_file_merge_and_all_others_are_kept(service, tmp_path):
    rows = [
        {"sku": "007", "file": "a.jpg", "tags": "red", "size": "S", "note": ""},
        {"sku": "007", "file": "b.jpg", "tags": "", "size": "S", "note": ""},
        {"sku": "007", "file": "a.jpg", "tags": "Red;wool", "size": "L", "note": "x"},
        {"sku": 'Ab "é"\\', "file": "a.jpg", "tags": "a{\\b", "size": "M", "note": "\\N"},
    ]
    manifest, vectors = write_manifest(tmp_path, rows, np.eye(4, 5) * 3)
    service.collection().ingest(manifest, embeddings=vectors)
    stored = service.sql(
        """SELECT i.key, attributes, embedding::real[] FROM cl.images i
           JOIN cl.embeddings USING (image_id, key) ORDER BY image_id"""
    )
    assert stored == [
        ("007", {"size": "S", "note": "x"}, [1, 0, 0, 0, 0]),
        ("007", {"size": "S"}, [0, 1, 0, 0, 0]),
        ('Ab "é"\\', {"size": "M", "note": "\\N"}, [0, 0, 0, 1, 0]),
    ]
    assert labels_of(service, "007") == ["red", "wool"]
    assert labels_of(service, 'Ab "é"\\') == ["a{\\b"]


def test_edits_are_noticed_and_dropped_rows_wait_to_be_removed(shop, tmp_path):
    rows, vectors = [dict(row) for row in shop.rows[:-1]], shop.vectors[:-1].copy()
    rows[6]["tags"], vectors[7] = "dress;new", shop.vectors[0]
    manifest, embeddings = write_manifest(shop.manifest.parent, shop.rows, shop.vectors, "edited")
    shop.photos.ingest(manifest, embeddings=embeddings)
    write_manifest(manifest.parent, rows[::-1], vectors[::-1], "edited")
    report = shop.photos.ingest(manifest, embeddings=embeddings)
    assert (report.ingest.added, report.ingest.relabelled, report.status.missing) == (0, 1, 1)
    assert labels_of(shop.service, rows[6]["sku"]) == ["dress", "new"]
    assert shop.photos.top_concepts(8) == shop.photos.top_concepts(1)
    assert shop.photos.status().images == len(shop.rows)
    assert shop.photos.remove_images(missing=True) == 1
    assert len(shop.photos.top_images("shirt", None)) == len(rows)


def test_a_moved_manifest_keeps_its_images(shop, tmp_path):
    manifest, vectors = write_manifest(tmp_path, shop.rows, shop.vectors)
    report = shop.photos.learn(manifest, embeddings=vectors)
    assert (report.ingest.added, report.ingest.moved, report.learnt) == (0, len(shop.rows), 0)
    assert shop.photos.top_images("shirt")[0].path.startswith(str(tmp_path))


def test_a_manifest_leaves_alone_what_it_does_not_speak_of(shop, tmp_path):
    before = labels_of(shop.service, "0001")
    row = {"sku": "0001", "image": shop.rows[6]["image"], "price": "5"}
    manifest, vectors = write_manifest(tmp_path, [row], shop.vectors[6:7])
    assert shop.photos.ingest(manifest, embeddings=vectors).status.missing == 0
    assert labels_of(shop.service, "0001") == before
    (image,) = shop.service.sql("SELECT attributes FROM cl.images WHERE key = '0001'")
    assert image.attributes == {"listed": "2026-02-15", "price": 5}


def test_imported_embeddings_survive_an_ingest_without_them(shop):
    status = shop.photos.learn(shop.manifest).status
    assert (status.ready, status.failed) == (len(shop.rows), 0)


def test_an_unusable_vector_fails_only_its_image(service, tmp_path):
    shop = make_shop(tmp_path, products=40)
    vectors = shop.vectors.astype(np.float64) * 1e30
    vectors[1], vectors[2, 0], vectors[3, 0] = 0, np.nan, np.inf
    manifest, embeddings = write_manifest(tmp_path, shop.rows, vectors)
    photos = service.collection()
    photos.learn(manifest, embeddings=embeddings)
    assert [image.image_id for image in service.failures()] == [2, 3, 4]
    assert all(np.isfinite(row.score) for row in photos.top_images("shirt", None))
    assert photos.ingest(manifest, embeddings=shop.embeddings).status.failed == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda vectors: vectors[:-1], "must agree, row by row"),
        (lambda vectors: vectors[:, :-1], "47 dimensions"),
        (lambda vectors: vectors[0], "matrix of numbers"),
        (lambda vectors: vectors.astype(object), "numpy.save"),
    ],
)
def test_embeddings_of_the_wrong_shape_change_nothing(shop, tmp_path, spoil, message):
    other = make_shop(tmp_path, products=10, prefix="new")
    np.save(other.embeddings, spoil(other.vectors))
    before = contents(shop.service, "cl")
    assert (
        message in run("ingest", other.manifest, "--embeddings", other.embeddings, fails=True).err
    )
    assert contents(shop.service, "cl") == before


def test_a_manifest_with_no_usable_row_makes_no_collection(service, tmp_path):
    manifest, vectors = write_manifest(tmp_path, [{"sku": "", "image": "a.jpg"}], np.ones((1, 4)))
    with pytest.raises(UserError, match="line 2"):
        service.collection().ingest(manifest, embeddings=vectors)
    assert service.collections() == []


def test_a_bad_row_is_reported_and_the_rest_keep_their_vectors(service, tmp_path):
    rows = [{"sku": "", "image": "a.jpg"}, {"sku": "b", "image": "b.jpg"}]
    manifest, vectors = write_manifest(tmp_path, rows, np.eye(2))
    said = run("ingest", manifest, "--embeddings", vectors).err
    assert "1 new" in said
    assert "line 2: the row has no key" in said
    assert service.sql("SELECT key, embedding::real[] FROM cl.embeddings") == [("b", [0, 1])]


def test_parquet_brings_its_own_embeddings(service, tmp_path):
    table = pa.table({"id": ["a", "b", "c"], "embedding": [[0.0, 2.0], None, [2.0, 0.0]]})
    pyarrow.parquet.write_table(table, tmp_path / "vectors.parquet")
    for _ in range(2):
        service.collection().ingest(tmp_path / "vectors.parquet")
    stored = service.sql("SELECT key, embedding::real[] FROM cl.embeddings ORDER BY key")
    assert stored == [("a", [0, 1]), ("c", [1, 0])]


def test_an_array_of_embeddings_is_stored_like_its_file_and_left_unchanged(service, tmp_path):
    shop = make_shop(tmp_path, products=10)
    longer = 3 * shop.vectors.astype(np.float16)
    kept = longer.copy()
    np.save(shop.embeddings, longer)
    service.collection("file").ingest(shop.manifest, embeddings=shop.embeddings)
    service.collection("array").ingest(shop.manifest, embeddings=longer)
    query = "SELECT key, embedding::text FROM cl.embeddings WHERE collection = %s ORDER BY image_id"
    assert service.sql(query, ["array"]) == service.sql(query, ["file"]) != []
    assert np.array_equal(longer, kept)


def test_a_dry_run_shows_the_columns_and_stores_nothing(service, tmp_path):
    shop = make_shop(tmp_path, products=10)
    shown = run("ingest", shop.manifest, "--dry-run").out
    assert run("learn", shop.manifest, "--dry-run").out == shown
    assert "key from sku" in shown
    assert "shirt" in shown
    assert service.collections() == []
