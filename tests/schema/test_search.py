"""`cl.search`: how it reads a text, and that its short cuts change nothing."""

import numpy as np
import psycopg
import pytest
from scipy.special import log_expit

from cl_service import NotFoundError, UserError
from cl_service.store.analysis.search import terms
from cl_service.store.vectors import similarity_index, text_vectors
from cl_service.workflows import encoders
from cl_service.workflows.ingest import indexing
from tests.commands import run
from tests.data import ENCODERS, data_path, read_rows
from tests.shop import make_shop

SEARCH = "SELECT * FROM cl.search(%s, %s)"


def scores_of(service):
    """Each concept's scores, in the order of the images' ids, which start from 1."""
    query = "SELECT concept, array_agg(score ORDER BY image_id) FROM cl.concept_scores GROUP BY 1"
    return {concept: np.array(scores) for concept, scores in service.sql(query)}


def with_a_text_side(service):
    """Record a text side for the made-up encoder, so that stored vectors count."""
    service.sql(
        """UPDATE cl_store.collections SET encoder = encoder || '{"has_text": true, "revision": "1"}'"""  # noqa: E501
    )


def test_it_adds_log_probabilities_exactly_for_any_k(service, tmp_path):
    made = make_shop(tmp_path, products=2000)
    service.collection().learn(made.manifest, embeddings=made.embeddings)
    s = scores_of(service)
    expected = {
        "Shirts": [s["shirt"]],
        "a blue floral dress": [s["blue"], s["floral"], s["dress"]],
        "blue bags, not stripes": [s["blue"], s["bag"], -s["striped"]],
        "shoe without blue and floral": [s["shoe"], -s["blue"], -s["floral"]],
        "not blue shirt": [-s["blue"], s["shirt"]],
        "blue or floral bag": [np.maximum(s["blue"], s["floral"]), s["bag"]],
        "shirt bag": [s["shirt"], s["bag"]],
        "Blue s hirt or dr-ess": [s["blue"], np.maximum(s["shirt"], s["dress"])],
        "not florall": [-s["floral"]],
    }
    for text, parts in expected.items():
        total = log_expit(parts).sum(0)
        for k in 1, 7, 60, 900, None:
            found = service.sql(SEARCH, [text, k])
            best = pytest.approx(np.sort(total)[::-1][:k], 1e-4, 1e-9)
            assert [row.score for row in found] == best, (text, k)
            assert total[[row.image_id - 1 for row in found]] == best, (text, k)
    assert service.sql(SEARCH, ["shirt", 0]) == []


def test_an_unknown_word_is_named(shop):
    with pytest.raises(NotFoundError, match="'zebra', 'velvet'"):
        shop.service.sql(SEARCH, ["blue zebra shirt without velvet", 5])
    assert "'o''brien'" in run("search", "O'Brien", "shirt", fails=True).err
    for text in "", " \n", "shirt " * 200, None:
        with pytest.raises(UserError, match="1 to 1,000"):
            shop.service.sql(SEARCH, [text, 5])


def test_a_reader_can_search(shop):
    with psycopg.connect(shop.service.url, options="-c search_path=") as reader:
        reader.execute("SET ROLE cl_reader; SET TRANSACTION READ ONLY")
        assert reader.execute(SEARCH, ["blue shirt", 5]).fetchall() == [
            (*row[:3], pytest.approx(row.score)) for row in shop.photos.search("blue shirt", 5)
        ]


def test_sentences_and_other_words_go_to_the_text_side(shop):
    with_a_text_side(shop.service)
    for text, prompts in {
        "a photo of a blue shirt": [None, None],
        "shirt in blue, not floral": [None, None, None],
        "blue Bömber": [None, "blue bömber"],
        "A bag on the shirt.": ["a bag on the shirt"] * 2,
        "sale": ["sale"],
        "the": ["the"],
        "a man without a hat holding bags": [
            "a man holding bags",
            "hat",
            *["a man holding bags"] * 2,
        ],
        "dress, not blue, not on a hanger": [None, None, "hanger"],
    }.items():
        read = [term.prompt for term in terms(shop.service.database, 1, text)]
        assert read == [prompt and encoders._as_subject(prompt) for prompt in prompts], text


@pytest.mark.parametrize("least_recall", [0, 2], ids=["signs", "vectors"])
def test_a_large_collection_is_searched_through_either_index(shop, monkeypatch, least_recall):
    monkeypatch.setattr(similarity_index, "INDEXED_FROM", 100)
    monkeypatch.setattr(indexing, "_LEAST_RECALL", least_recall)
    shop.photos.extract()
    exact = shop.photos.search("shirt bag", 100)
    shop.service.sql("UPDATE cl_store.collections SET images = 1000000")
    assert shop.photos.search("shirt bag", 100) == exact
    with_a_text_side(shop.service)
    with pytest.raises(NotFoundError, match="No concept is named 'lace'"):
        shop.service.sql(SEARCH, ["blue lace", 5])
    prompts, vectors = ["a photo of a lace.", "a photo of a logo."], shop.vectors[[3, 40]]
    text_vectors.add(shop.service.database, "unnamed@1", prompts, vectors)
    lace, logo = vectors.astype(float) @ shop.vectors.T
    total = log_expit(scores_of(shop.service)["blue"]) / 100 + lace - logo / 2

    scans = "SELECT pg_stat_get_xact_numscans('cl_store.embeddings_hnsw_1'::regclass)"
    with shop.service.database.transaction():
        found = shop.service.sql(SEARCH, ["blue lace, no logo", 30])
        assert shop.service.database.value(scans) > 0
    assert [row.score for row in found] == pytest.approx(np.sort(total)[::-1][:30], abs=1e-3)


def test_a_search_from_python_stores_the_vector_that_sql_lacks(service):
    photos, titles = service.collection(), read_rows("catalogue/listings.csv")
    vectors = data_path("catalogue/listings.siglip2.npy")
    photos.ingest(
        data_path("catalogue/listings.csv"), embeddings=vectors, encoder=ENCODERS["siglip2"]
    )
    with pytest.raises(NotFoundError, match="'wrist', 'watch'"):
        service.sql(SEARCH, ["Wrist  watch", 5])
    found = photos.search("Wrist  watch", 5)
    assert {row.key for row in found} <= {row["sku"] for row in titles if "Watch" in row["title"]}
    assert service.sql(SEARCH, ["wrist watch", 5]) == found
