"""`item_matches` stays each item's best row of `concept_matches`, whatever changes."""

import numpy as np

from tests.shop import write_manifest

BY_SORTING = """SELECT DISTINCT ON (collection, key, concept_collection, concept) *
                FROM cl.concept_matches
                ORDER BY collection, key, concept_collection, concept, score DESC, image_id"""


def test_the_best_match_is_kept_up_through_random_changes(shop, tmp_path):
    rng, photos, service = np.random.default_rng(0), shop.photos, shop.service
    rows, vectors = list(shop.rows), shop.vectors.copy()
    shared = """SELECT image_id FROM cl.images WHERE collection = 'default' AND key IN (
                    SELECT key FROM cl.images GROUP BY collection, key HAVING count(*) > 1)"""

    def ingest(collection=photos):
        manifest, embeddings = write_manifest(tmp_path, rows, vectors)
        collection.ingest(manifest, embeddings=embeddings)

    def judge():
        images = rng.choice(service.database.values(shared), 60, replace=False)
        for concept in ("floral", "blue"):
            photos.judge(concept, {image: rng.choice([True, False, None]) for image in images})

    def swap_photos():
        vectors[rng.choice(len(rows), 60)] = shop.vectors[rng.choice(len(shop.rows), 60)]
        ingest()

    def add_photos():
        nonlocal vectors
        chosen = rng.choice(len(rows), 40)
        rows.extend(rows[row] | {"image": f"{rng.random()}.jpg"} for row in chosen)
        vectors = np.concatenate([vectors, vectors[chosen + 1 - 2 * (chosen > 0)]])
        ingest()

    def remove_photos():
        nonlocal rows, vectors
        kept = np.flatnonzero(rng.random(len(rows)) > 0.1)
        rows, vectors = [rows[row] for row in kept], vectors[kept]
        ingest()
        photos.remove_images(missing=True)

    def apply():
        ingest(service.collection("other"))
        service.collection("other").apply("default")

    def train():
        photos.train(force=True)

    changes = [judge, judge, swap_photos, add_photos, remove_photos, apply, train]
    for change in [*changes, *rng.permutation(changes)]:
        change()
        expected = service.sql(BY_SORTING)
        assert sorted(service.sql("TABLE cl.item_matches")) == sorted(expected), change.__name__
        assert len(expected) < service.database.value("SELECT count(*) FROM cl.concept_matches")
