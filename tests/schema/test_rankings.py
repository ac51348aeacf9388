"""The public views and functions give exact and complete answers."""

import numpy as np
import psycopg
import pytest

from cl_service import NotFoundError, UserError
from cl_service.store.vectors import similarity_index
from cl_service.workflows.ingest import indexing
from tests.shop import LOOKS, make_shop, write_manifest


def ranking(service, concept, collection="default"):
    return service.sql(
        """SELECT image_id, score FROM cl.concept_scores WHERE concept = %s AND collection = %s
           ORDER BY score DESC, image_id""",
        [concept, collection],
    )


def test_scores_are_the_best_response_of_the_detectors(shop):
    shop.photos.train(method="paper", clusters=3)
    detectors = shop.service.sql("SELECT * FROM cl.detectors WHERE concept = 'floral'")
    weights = np.array([d.weights.to_numpy() for d in detectors], np.float32)
    expected = (shop.vectors.astype(np.float32) @ weights.T + [d.bias for d in detectors]).max(1)
    found = shop.service.sql(
        "SELECT * FROM cl.concept_scores WHERE concept = 'floral' ORDER BY image_id"
    )
    assert len(detectors) == 3
    np.testing.assert_allclose([row.score for row in found], expected, atol=1e-3)
    np.testing.assert_allclose(
        [r.probability for r in found], 1 / (1 + np.exp(-expected)), atol=1e-3
    )

    look = shop.photos.subconcepts("floral")[1]
    own = shop.vectors.astype(np.float32) @ weights[1] + detectors[1].bias
    assert shop.photos.top_images(look.name.upper(), 1)[0].score == pytest.approx(
        own.max(), abs=1e-3
    )


@pytest.mark.parametrize("concept", ["floral", "sale"])
def test_top_images_is_exact_and_pages_stably_for_any_k(shop, concept):
    whole = ranking(shop.service, concept)
    assert len(whole) == len(shop.rows) > len({row.score for row in whole})
    for k in (0, 1, 7, 100, 127, 128, 129, 300, 10_000, None):
        assert [(r.image_id, r.score) for r in shop.photos.top_images(concept, k)] == whole[:k]


def test_matches_are_the_scores_over_the_threshold_of_visual_concepts(shop):
    pairs = "SELECT image_id, concept FROM cl.{} ORDER BY 1, 2"
    over = "concept_scores JOIN cl.concepts USING (concept) WHERE visual AND score >= threshold"
    assert shop.service.sql(pairs.format("concept_matches")) == shop.service.sql(pairs.format(over))
    assert shop.photos.match("sale") == []


@pytest.mark.parametrize("kind", ["scores", "matches"])
def test_an_item_has_one_row_for_each_concept_and_it_is_its_best_image(shop, kind):
    best = {}
    for row in shop.service.sql(f"SELECT * FROM cl.concept_{kind} ORDER BY score DESC, image_id"):
        best.setdefault((row.key, row.concept), row)
    assert sorted(shop.service.sql(f"SELECT * FROM cl.item_{kind}")) == sorted(best.values())


def test_score_probability_and_top_concepts_agree_with_the_view(shop):
    assert not shop.service.sql(
        """SELECT 1 FROM cl.concept_scores WHERE image_id < 9
           AND (score, probability)
               <> (cl.score(image_id, concept), cl.probability(image_id, concept))"""
    )
    assert shop.service.sql("SELECT cl.score(-1, 'shirt')") == [(None,)]
    assert shop.photos.top_concepts(5, 3) == shop.service.sql(
        """SELECT concept, score, probability
           FROM cl.concept_scores JOIN cl.concepts USING (concept)
           WHERE image_id = 5 AND visual ORDER BY score DESC LIMIT 3"""
    )


def test_match_is_and_and_not(shop):
    def matching(concept):
        query = "SELECT image_id FROM cl.concept_matches WHERE concept = %s"
        return {row.image_id for row in shop.service.sql(query, [concept])}

    found = shop.photos.match(["Shirts", "blue", "shirt"], ["floral"], k=None)
    expected = (matching("shirt") & matching("blue")) - matching("floral")
    assert {row.image_id for row in found} == expected != set()
    assert [row.score for row in found] == sorted((row.score for row in found), reverse=True)
    assert len(shop.photos.match([], ["floral"], k=None)) == len(shop.rows) - len(
        matching("floral")
    )


def test_names_match_in_any_case_and_number_whatever_the_locale(service, tmp_path):
    shop = make_shop(tmp_path, products=60)
    names = {"shirt": "Été", "dress": "ΦΩΣ", "shoe": "Shoes", "bag": "100%_\\"}
    rows = [row | {"tags": names[row["tags"].split(";")[0]]} for row in shop.rows]
    manifest, vectors = write_manifest(tmp_path, rows, shop.vectors)
    photos = service.collection()
    photos.learn(manifest, embeddings=vectors)
    for one, other in [("été", "E\u0301TÉ"), ("φως", "ΦΩΣ"), ("shoe", " SHOES ")]:
        assert photos.top_images(one) == photos.top_images(other) != []
    assert photos.find_concepts("100%_\\")[0][:2] == ("100%_\\", 1)
    assert photos.find_concepts("%") == []


def test_unknown_names_get_the_nearest_as_a_hint(shop):
    with psycopg.connect(shop.service.url) as connection, pytest.raises(psycopg.Error) as raised:
        connection.execute("SELECT * FROM cl.top_images('florall')")
    assert raised.value.diag.message_hint.startswith("Nearest names: floral")
    with pytest.raises(NotFoundError, match="The collections are: default"):
        shop.service.collection("defualt").top_images("floral")
    with pytest.raises(NotFoundError, match="no image 99999"):
        shop.photos.similar_images(99999)


def test_similar_images_are_the_nearest_and_never_the_image_itself(shop):
    cosines = shop.vectors.astype(np.float32) @ shop.vectors[9].astype(np.float32)
    expected = [row + 1 for row in np.argsort(-cosines, kind="stable") if row != 9]
    assert [row.image_id for row in shop.photos.similar_images(10, 15)] == expected[:15]
    by_vector = "SELECT * FROM cl.similar_images(%s::real[]::vector, 1)"
    assert shop.service.sql(by_vector, [(shop.vectors[9] * 3).tolist()])[0].similarity > 0.999
    for bad, message in (([0.0] * 48, "all zeros"), ([1.0, 2.0], "2 dimensions")):
        with pytest.raises(UserError, match=message):
            shop.service.sql(by_vector, [bad])


@pytest.mark.parametrize(("least_recall", "kind"), [(0, "bit_hamming"), (2, "halfvec_ip")])
def test_either_index_gives_k_rows_whatever_the_settings(shop, monkeypatch, least_recall, kind):
    exact = shop.photos.similar_images(10, 200)
    monkeypatch.setattr(similarity_index, "INDEXED_FROM", 100)
    monkeypatch.setattr(indexing, "_LEAST_RECALL", least_recall)
    shop.photos.extract()
    definition = "SELECT pg_get_indexdef('cl_store.embeddings_hnsw_1'::regclass)"
    assert kind in shop.service.database.value(definition)
    shop.service.sql("SET hnsw.ef_search = 3; SET enable_seqscan = off; SET enable_sort = off")
    scans = "SELECT pg_stat_get_xact_numscans('cl_store.embeddings_hnsw_1'::regclass)"
    with shop.service.database.transaction():
        found = shop.photos.similar_images(10, 200)
        assert shop.service.sql(scans) == [(1,)]
        assert shop.service.sql("SHOW hnsw.ef_search") == [("3",)]
    assert len(found) == 200
    assert len(set(found) & set(exact)) > 190

    shop.photos.remove_images(*{row["sku"] for row in shop.rows[20:]})
    left = shop.photos.status().images
    assert len(shop.photos.similar_images(1, 100)) == left - 1


def test_vectors_too_wide_for_pgvector_to_index_get_an_index_of_signs(
    service, tmp_path, monkeypatch
):
    monkeypatch.setattr(similarity_index, "INDEXED_FROM", 100)
    rng = np.random.default_rng(0)
    vectors = np.maximum(rng.normal(size=(150, 16)) @ rng.normal(size=(16, 4096)), 0)
    manifest, file = write_manifest(tmp_path, [{"key": f"k{n}"} for n in range(150)], vectors)
    photos = service.collection()
    photos.ingest(manifest, embeddings=file)
    assert service.database.value("SELECT to_regclass('cl_store.embeddings_hnsw_1')")
    exact = "SELECT key FROM cl.similar_images(%s::real[]::vector, 6, exact => true) OFFSET 1"
    expected = service.database.values(exact, [vectors[0].tolist()])
    assert [row.key for row in photos.similar_images("k0", 5)] == expected


def test_variants_that_share_a_photo_are_duplicates(shop):
    groups = shop.service.sql(
        "SELECT array_agg(key ORDER BY image_id) AS keys FROM cl.duplicates GROUP BY group_id"
    )
    assert len(groups) == sum(row["sku"].endswith("XL") for row in shop.rows)
    assert all(group.keys == [group.keys[0], group.keys[0] + "-XL"] for group in groups)


def test_related_concepts_leave_out_the_concept_itself(shop):
    related = shop.photos.related_concepts("floral", None)
    assert {row.concept for row in related} == {
        c.concept for c in shop.photos.concepts() if c.visual
    } - {"floral"}


def test_everything_works_under_an_empty_search_path(shop):
    with psycopg.connect(shop.service.url, options="-c search_path=") as connection:
        views = "SELECT viewname FROM pg_views WHERE schemaname = 'cl'"
        for (view,) in connection.execute(views).fetchall():
            connection.execute(f"SELECT * FROM cl.{view} LIMIT 5")
        for call in (
            "top_images('blue', 400)",
            "top_concepts(1)",
            "probability(1, 'blue')",
            "match('{blue}')",
            "similar_images(1)",
            "similar_images((SELECT embedding FROM cl.embeddings LIMIT 1))",
            "find_concepts('blu')",
            "related_concepts('blue')",
        ):
            assert connection.execute(f"SELECT * FROM cl.{call}").fetchall()


@pytest.mark.parametrize("width", [1152, 4096])
def test_wide_embeddings_work(service, tmp_path, width):
    shop = make_shop(tmp_path, products=80)
    wide = shop.vectors @ np.random.default_rng(0).standard_normal((48, width))
    manifest, vectors = write_manifest(tmp_path, shop.rows, wide)
    photos = service.collection()
    photos.learn(manifest, embeddings=vectors)
    assert all("shirt" in shop.truth[row.key] for row in photos.top_images("shirt", 10))
    assert len(photos.similar_images(1, 30)) == 30
    toasted = """SELECT pg_relation_size(reltoastrelid) > 0 FROM pg_class
                 WHERE oid = 'cl_store.embeddings'::regclass"""
    assert service.sql(toasted) == [(width == 4096,)]


def test_looks_are_learnt_despite_wrong_tags(shop):
    for look in LOOKS:
        query = "SELECT key FROM cl.item_matches WHERE concept = %s"
        found = {row.key for row in shop.service.sql(query, [look])}
        true = {key for key, shown in shop.truth.items() if look in shown}
        assert len(found ^ true) <= 0.05 * len(true)
