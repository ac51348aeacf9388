"""Teaching sessions, on Postgres."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cl_service
from cl_service import UserError
from cl_service.store.vectors import matrix
from tests.data import ENCODERS, data_path, read_rows
from tests.shop import write_manifest


def teach(shop, session, look="floral", rounds=4):
    for _ in range(rounds):
        session.label({hit.image_id: look in shop.truth[hit.key] for hit in session.next(5)})
    return session


def example(shop, look="floral"):
    return next(key for key, shown in shop.truth.items() if look in shown)


def ids(rows):
    return [row.image_id for row in rows]


def matches(shop, concept):
    query = f"SELECT image_id FROM cl.concept_matches WHERE concept = '{concept}'"
    return set(ids(shop.service.sql(query)))


def test_a_session_learns_and_becomes_a_concept_like_any_other(shop):
    session = teach(shop, shop.photos.feedback(like=[example(shop)]))
    seen = session.ranking(100)
    assert np.mean(["floral" in shop.truth[hit.key] for hit in seen]) > 0.9
    saved = session.save("Boho")
    assert (saved.concept, saved.kind) == ("boho", "taught")
    assert len(set(ids(seen)) & set(ids(shop.photos.top_images("boho", 100)))) >= 90
    matched = matches(shop, "boho")
    assert all((row.image_id in matched) == row.relevant for row in session.judged())
    shop.photos.train(force=True)
    assert matches(shop, "boho") == matched


def test_another_process_resumes_without_reloading_the_collection(shop):
    session = teach(shop, shop.photos.feedback(like=example(shop), strategy="svm+diversity"))
    folder = matrix.load(shop.service.database, shop.photos.record.collection_id).folder
    cached = {file: file.stat().st_mtime_ns for file in folder.iterdir()}
    with cl_service.connect() as other:
        resumed = other.collection().session()
        assert resumed.next(5) == session.next(5)
        teach(shop, resumed, rounds=1)
        assert session.ranking(20) == resumed.ranking(20)
    assert cached == {file: file.stat().st_mtime_ns for file in folder.iterdir()}


def test_undo_skip_and_second_thoughts(shop):
    session = shop.photos.feedback(like=example(shop))
    first, *others = batch = session.next(3)
    session.label({first.image_id: True}, rest=False)
    session.skip(first.image_id)
    assert not set(ids(batch)) & set(ids(session.next(500)))
    [status] = shop.service.sql("SELECT * FROM cl.feedback_sessions")
    assert (status.rounds, status.relevant, status.irrelevant, status.skipped) == (2, 1, 2, 1)
    session.undo()
    labels = shop.service.sql("SELECT image_id, relevant FROM cl.feedback_labels WHERE round = 1")
    assert dict(labels) == {first.image_id: True} | dict.fromkeys(ids(others), False)
    session.undo()
    assert session.next(3) == batch
    with pytest.raises(UserError, match="no round"):
        session.undo()


def test_rounds_from_several_threads_are_all_kept(shop):
    session = shop.photos.feedback(concept="floral")
    batch = ids(session.next(8))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda image_id: session.label({image_id: True}), batch))
    assert session.status().rounds == 8
    assert set(batch) <= matches(shop, "floral")


def test_a_correction_counts_at_once_and_outlasts_training(shop):
    best = shop.photos.top_images("floral", 1)[0].image_id
    session = shop.photos.feedback(concept="floral")
    assert session.ranking(1)[0].image_id == best
    session.label({best: False})
    assert best not in matches(shop, "floral")
    session.undo()
    assert best in matches(shop, "floral")

    session.label({best: False})
    assert teach(shop, session).save().kind == "tag"
    assert shop.photos.train().learnt == 1
    assert best not in matches(shop, "floral")
    assert best not in ids(shop.photos.feedback(concept="floral").next(500))


def test_a_skip_leaves_an_earlier_judgement_alone(shop):
    session = shop.photos.feedback(concept="floral")
    best = session.ranking(1)[0].image_id
    shop.photos.judge("floral", {best: False})
    session.skip(best)
    assert best not in matches(shop, "floral")


def test_correcting_a_taught_concept_goes_on_from_where_it_was(shop):
    first = teach(shop, shop.photos.feedback(text="blue"))
    concept_id = first.save("boho").concept_id
    second = shop.photos.feedback(concept="boho")
    assert ids(second.ranking(50)) == ids(first.ranking(50))
    assert teach(shop, second).save().concept_id == concept_id


def test_saving_never_overwrites_another_concept_unasked(shop):
    concept_id = teach(shop, shop.photos.feedback(like=example(shop))).save("mine").concept_id
    striped = teach(shop, shop.photos.feedback(like=example(shop, "striped")), "striped")
    for name, replace in (("Shirts", True), ("mine", False), (None, False), (" ", False)):
        with pytest.raises(UserError):
            striped.save(name, replace=replace)
    assert striped.save("mine", replace=True).concept_id == concept_id
    judged = shop.service.sql("SELECT key FROM cl.judgement_history WHERE concept = 'mine'")
    assert sorted(row.key for row in judged) == sorted(row.key for row in striped.judged())


def test_bad_input_leaves_nothing_behind(shop):
    for options in (
        {"like": "no such key"},
        {"like": 10**9},
        {"concept": "florall"},
        {"text": " "},
        {"text": "zzzz"},
        {"text": "blue", "concept": "blue"},
        {"strategy": "magic"},
        {"seed": -1},
    ):
        with pytest.raises(UserError):
            shop.photos.feedback(**options)
    with pytest.raises(UserError, match="learnt from labels"):
        shop.photos.define("floral", like=example(shop))
    assert not shop.photos.sessions()

    session = shop.photos.feedback(unlike=example(shop))
    asked = session.next(1)[0].image_id
    for judgements in ({asked: True, 10**9: True}, {asked: "no"}):
        with pytest.raises(UserError):
            session.label(judgements)
    with pytest.raises(UserError, match="Judge an image relevant"):
        session.save("nothing")
    assert session.status().rounds == 0


def test_a_session_outlives_removed_images_and_concepts(shop):
    session = teach(shop, shop.photos.feedback(like=example(shop)))
    session.save("boho")
    shop.photos.consolidate()
    with pytest.raises(UserError, match="made from this session"):
        session.discard()
    gone = session.ranking(1)[0].key
    shop.photos.remove_images(gone)
    shop.photos.remove_concept("boho")
    assert gone not in {hit.key for hit in teach(shop, session, rounds=1).ranking(None)}
    session.discard()
    assert not shop.photos.sessions()


def test_a_spot_check_estimates_precision(shop):
    check = shop.photos.spot_check("floral")
    matched = shop.service.sql("SELECT * FROM cl.concept_matches WHERE concept = 'floral'")
    assert set(ids(check.next(1000))) == set(ids(matched))
    found = teach(shop, check).precision()
    assert found.checked == 20
    assert found.low <= np.mean(["floral" in shop.truth[m.key] for m in matched]) <= found.high
    with pytest.raises(UserError, match="random sample"):
        shop.photos.feedback(concept="floral").precision()


@pytest.mark.parametrize("method", ["topics", "gram", "vectors"])
def test_learned_similarity_is_exact_and_can_be_reset(shop, method):
    photos, query = shop.photos, example(shop)
    stamp, plain = photos.record.embeddings_stamp, photos.similar_images(query, 60)
    unaided = photos.feedback(like=query).ranking(60)
    assert photos.similar_images(query, 60, learned=True) == plain
    teach(shop, photos.feedback(like=query), rounds=10)
    assert photos.consolidate(method).sessions == 1

    def floral(hits):
        return sum("floral" in shop.truth[hit.key] for hit in hits)

    assert floral(photos.similar_images(query, 60, learned=True)) > floral(plain)
    assert floral(photos.feedback(like=query).ranking(60)) > floral(unaided)

    stored = shop.service.sql("""
        SELECT image_id, coalesce(vector, embedding)::real[] AS vector
        FROM cl.embeddings LEFT JOIN cl_store.learned_vectors USING (image_id) ORDER BY 1""")
    width = max(len(row.vector) for row in stored)
    vectors = np.array([np.pad(row.vector, (0, width - len(row.vector))) for row in stored])
    for place, k in ((0, 5), (1, 5), (77, 300), (200, 1000)):
        expected = np.sort(np.delete(vectors @ vectors[place], place))[::-1][:k]
        found = photos.similar_images(stored[place].image_id, k, learned=True)
        assert [hit.similarity for hit in found] == pytest.approx(expected, abs=1e-4)

    assert photos.consolidate(reset=True) is None
    assert photos.similar_images(query, 60, learned=True) == plain
    assert photos.feedback(like=query).ranking(60) == unaided
    assert photos.record.embeddings_stamp == stamp


def test_taught_concepts_outlive_a_change_of_encoder(shop, tmp_path):
    photos = shop.photos
    session = teach(shop, photos.feedback(like=example(shop)))
    session.save("boho")
    photos.define("bluish", text="blue")
    photos.consolidate()
    before = {name: matches(shop, name) for name in ("boho", "bluish")}

    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((64, 64)))[0][:48]
    _, rotated = write_manifest(tmp_path, shop.rows, shop.vectors @ rotation)
    photos.learn(shop.manifest, embeddings=rotated, encoder="mine/other", change_encoder=True)
    for name, old in before.items():
        new = matches(shop, name)
        assert len(old & new) > 0.85 * len(old | new), name
    assert not shop.service.sql("SELECT image_id FROM cl_store.learned_vectors")
    assert len(session.next(5)) == 5


def test_defining_from_words_and_from_a_file_outside_the_collection(service, tmp_path):
    listings = read_rows("catalogue/listings.csv")
    category = {row["sku"]: row["category"] for row in read_rows("catalogue/products.csv")}
    vectors = np.load(data_path("catalogue/listings.siglip2.npy"))
    manifest, embeddings = write_manifest(tmp_path, [{"sku": r["sku"]} for r in listings], vectors)
    photos = service.collection()
    photos.ingest(manifest, embeddings=embeddings, encoder=ENCODERS["siglip2"])
    shoe = next(row for row in listings if category[row["sku"]] == "Shoes")

    photos.define("shoes")
    assert ids(photos.top_images("shoes", 5)) == ids(photos.search("shoes", 5))
    photos.define("footwear", like=data_path("catalogue") / shoe["image"])
    for name in ("shoes", "footwear"):
        keys = service.sql(f"SELECT key FROM cl.concept_matches WHERE concept = '{name}'")
        assert len(keys) >= 10
        assert np.mean([category[row.key] == "Shoes" for row in keys]) > 0.7
