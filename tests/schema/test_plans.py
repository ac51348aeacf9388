"""A filter on the concept or the key never computes every image with every concept."""

import pytest

from tests.shop import make_shop


def most_rows(service, query):
    """The most rows that any step of the query's plan handled."""

    def walk(node):
        handled = node["Actual Rows"] + node.get("Rows Removed by Join Filter", 0)
        yield handled * node["Actual Loops"]
        for child in node.get("Plans", ()):
            yield from walk(child)

    return max(walk(service.sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0][0][0]["Plan"]))


@pytest.fixture
def large(service, tmp_path):
    shop = make_shop(tmp_path, products=3000)
    service.collection().learn(shop.manifest, embeddings=shop.embeddings)
    service.sql("""CREATE TABLE stock AS SELECT DISTINCT key AS sku, key LIKE '000%' AS cheap
                   FROM cl.images; ANALYZE""")
    return service, len(shop.rows)


def test_filters_and_joins_come_before_scoring(large):
    service, images = large
    for view in ("concept_scores", "item_scores", "concept_matches", "item_matches"):
        select = f"SELECT * FROM cl.{view} WHERE collection = 'default'"
        assert most_rows(service, f"{select} AND concept = 'floral'") < 3 * images, view
        assert most_rows(service, f"{select} AND concept IN ('floral', 'blue')") < 5 * images, view
        assert most_rows(service, f"{select} AND key = '0005'") < 50, view
        assert most_rows(service, f"SELECT * FROM cl.{view} WHERE key = '0005'") <= images, view
    for view in ("concept_scores", "item_scores", "item_matches"):
        cheap = f"""SELECT key FROM cl.{view} s JOIN stock ON sku = key
                    WHERE concept = 'floral' AND collection = 'default' AND cheap
                    ORDER BY score DESC LIMIT 5"""
        assert most_rows(service, cheap) < 50, view


def test_a_short_ranking_reads_only_its_own_embeddings(shop):
    fetched = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
                 WHERE relname = 'embeddings'"""
    shop.service.sql("SET enable_seqscan = off")
    for concept in ("floral", "sale"):
        with shop.service.database.transaction():
            (before,) = shop.service.sql(fetched)[0]
            shop.photos.top_images(concept, 10)
            assert shop.service.sql(fetched)[0][0] - before < 20
