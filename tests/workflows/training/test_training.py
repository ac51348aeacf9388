"""Training as a workflow: what is learnt again, what lasts, and what readers see meanwhile."""

import numpy as np
import psycopg
import pytest

from cl_service import NotFoundError, UserError
from cl_service.errors import ConfirmationError
from cl_service.store.training import concepts, matches
from cl_service.workflows.training.options import TrainOptions
from tests.commands import rows, run
from tests.databases import contents
from tests.shop import make_shop, write_manifest


def versions(service):
    return dict(service.sql("SELECT concept, version FROM cl.concepts"))


def retag(shop, tmp_path, change):
    changed = [row | {"tags": change(n, row["tags"])} for n, row in enumerate(shop.rows)]
    manifest, vectors = write_manifest(tmp_path, changed, shop.vectors)
    return shop.photos.learn(manifest, embeddings=vectors)


def assert_matches_are_whole(service):
    pairs = "SELECT image_id, concept FROM cl.{} ORDER BY 1, 2"
    over = "concept_scores JOIN cl.concepts USING (concept) WHERE visual AND score >= threshold"
    assert service.sql(pairs.format("concept_matches")) == service.sql(pairs.format(over))


def test_the_same_input_and_seed_give_the_same_detectors(shop):
    shop.service.collection("again").learn(shop.manifest, embeddings=shop.embeddings)
    query = "SELECT concept, weights::text, bias FROM cl.detectors WHERE collection = %s ORDER BY 1"
    assert shop.service.sql(query, ["again"]) == shop.service.sql(query, ["default"])


def test_new_images_are_scored_without_training(shop, tmp_path):
    arrivals = make_shop(tmp_path, products=12, seed=5, prefix="new")
    shop.photos.ingest(arrivals.manifest, embeddings=arrivals.embeddings)
    assert_matches_are_whole(shop.service)
    assert "new0000" in [row.key for row in shop.photos.match("shirt", k=None)]
    assert shop.photos.top_images("shirt", 100) == shop.photos.top_images("shirt", None)[:100]
    assert shop.photos.train().learnt <= 1


def test_only_labels_whose_evidence_changed_enough_are_learnt_again(shop, tmp_path):
    before = versions(shop.service)
    retag(shop, tmp_path, lambda n, tags: tags.replace(";blue", "") if n % 3 else tags)
    assert versions(shop.service) == before | {"blue": 2}
    assert shop.photos.train(force=True).learnt == len(before)


def test_a_concept_keeps_its_id_and_judgements_while_its_label_is_away(shop, tmp_path):
    identity = "SELECT concept_id FROM cl.concepts WHERE concept = 'blue'"
    before = shop.service.sql(identity)
    shop.photos.judge("blue", {7: True})
    retag(shop, tmp_path, lambda n, tags: tags.replace(";blue", ""))
    with pytest.raises(NotFoundError):
        shop.photos.top_images("blue")
    retag(shop, tmp_path, lambda n, tags: tags)
    assert shop.service.sql(identity) == before
    assert 7 in [row.image_id for row in shop.photos.match("blue", k=None)]


def test_singular_and_plural_are_one_concept_and_equal_pictures_count_once(shop, tmp_path):
    retag(shop, tmp_path, lambda n, tags: tags.replace("shirt", "Shirts") if n % 2 else tags)
    pictures = {row["image"] for row in shop.rows if "shirt" in row["tags"]}
    assert [c[:3] for c in shop.photos.concepts() if "shirt" in c.concept] == [
        ("shirt", "tag", len(pictures))
    ]


def test_captions_give_words_and_phrases_that_answer_to_the_papers_notation(service, tmp_path):
    shop = make_shop(tmp_path, products=60)
    sentences = {"shirt": "A yellow flower grows here.", "dress": "Some boats on the lake."}
    listed = [
        {"image": row["image"], "caption": sentences.get(row["tags"].split(";")[0], "A cat.")}
        for row in shop.rows
    ]
    manifest, vectors = write_manifest(tmp_path, listed, shop.vectors)
    photos = service.collection()
    photos.learn(manifest, embeddings=vectors)
    kinds = {concept.concept: concept.kind for concept in photos.concepts()}
    assert kinds["boat"] == "word"
    from cl_service.sources.text.captions import load_parser
    from tests.data import require

    require(load_parser().finds_phrases, "spaCy's English model")
    assert kinds["yellow flower"] == "phrase"
    assert photos.top_images("flower-yellow:AMOD") == photos.top_images("Yellow flowers")
    said = [row.concept for row in photos.top_concepts(1, 3)]
    assert len({"flower", "yellow", "yellow flower"} & set(said)) == 1


def test_a_judgement_decides_the_match_at_once_and_after_training(shop):
    ranking = shop.photos.top_images("floral", None)
    best, worst = ranking[0].image_id, ranking[-1].image_id

    def matching():
        return {best, worst} & {row.image_id for row in shop.photos.match("floral", k=None)}

    shop.photos.judge("floral", {best: False, worst: True})
    assert matching() == {worst}
    now = shop.photos.top_images("floral", 200)
    assert [row._replace(rejected=False) for row in now] == ranking[:200]
    assert {row.path for row in now if row.rejected} == {ranking[0].path}
    assert shop.photos.train().learnt == 1
    assert matching() == {worst}
    shop.photos.judge("floral", {best: None, worst: None})
    assert_matches_are_whole(shop.service)


def test_label_issues_are_the_wrong_tags_and_go_once_settled(shop):
    found = shop.photos.label_issues("floral", k=20)
    assert all(("floral" in shop.truth[row.key]) == (row.issue == "missing") for row in found)
    shop.photos.judge("floral", {found[0].image_id: True})
    assert shop.photos.label_issues("floral", k=19) == found[1:]


def test_readers_are_not_blocked_and_see_the_old_detectors_until_the_end(shop, monkeypatch):
    shop.service.sql("CREATE VIEW mine AS SELECT * FROM cl.item_matches")
    snapshot = "SELECT (SELECT sum(score::numeric) FROM mine), (SELECT sum(bias) FROM cl.detectors)"
    seen = []
    with psycopg.connect(shop.service.url, autocommit=True, options="-c lock_timeout=1") as reader:
        before = reader.execute(snapshot).fetchone()

        def peek(*arguments, original=matches.add):
            original(*arguments)
            seen.append(reader.execute(snapshot).fetchone())

        monkeypatch.setattr(matches, "add", peek)
        shop.photos.train(method="paper")
        assert seen == [before]
        run("db", "upgrade")
        assert reader.execute(snapshot).fetchone() != before


def test_interrupted_training_resumes_from_its_drafts(shop, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(concepts, "adopt_drafts", interrupt)
        shop.photos.train(seed=3)
    assert set(versions(shop.service).values()) == {1}
    assert "Learning detectors" not in run("train", "--seed", 3).err
    assert set(versions(shop.service).values()) == {2}


def test_applied_concepts_follow_both_collections(shop, tmp_path):
    other, arrivals = shop.service.collection("other"), make_shop(tmp_path, 40, 8, "new")
    untagged = [{"sku": row["sku"], "image": row["image"]} for row in arrivals.rows]
    manifest, vectors = write_manifest(tmp_path, untagged[:30], arrivals.vectors[:30])
    other.ingest(manifest, embeddings=vectors)
    run("apply", "--from", "default", "--collection", "other")
    manifest, vectors = write_manifest(tmp_path, untagged, arrivals.vectors)
    other.learn(manifest, embeddings=vectors)
    shop.photos.train(seed=1)
    assert_matches_are_whole(shop.service)
    assert all("bag" in arrivals.truth[row.key] for row in other.top_images("bag", 8))
    assert rows("concepts", "--collection", "other")[0]["concept_collection"] == "default"
    with pytest.raises(ConfirmationError, match="stop answering for 'other'"):
        shop.photos.remove()
    shop.photos.remove(yes=True)
    assert other.concepts() == []
    assert other.status().ready == len(untagged)


def test_applying_across_encoders_is_refused(shop, tmp_path):
    manifest, vectors = write_manifest(tmp_path, shop.rows, shop.vectors[:, :40])
    shop.service.collection("narrow").ingest(manifest, embeddings=vectors)
    with pytest.raises(UserError, match="same --encoder"):
        shop.service.collection("narrow").apply("default")


def test_removing_a_collection_leaves_nothing_behind(shop, home):
    shop.photos.judge("blue", {1: True})
    assert (
        "Judgements are deleted: 1 made in" in run("remove", "--all", fails=True, typed="n\n").err
    )
    run("remove", "--all", "--yes")
    left = {table for table, stored in contents(shop.service, "cl_store").items() if stored}
    assert left == {"cl_store.alembic_version", "cl_store.routines"}


def test_min_images_grows_with_the_collection():
    assert [TrainOptions().fewest_images(n) for n in (300, 100_000, 10**6, 10**8)] == [
        5,
        16,
        50,
        50,
    ]


def test_paper_options_are_refused_without_the_method():
    with pytest.raises(UserError, match="--method paper"):
        TrainOptions(clusters=4)


def test_a_dozen_uniform_pictures_give_matches(service, tmp_path):
    """Each class is one chain of near-duplicates, and too small for the usual significance."""
    vectors = np.repeat(np.eye(2, 32), 6, axis=0) + np.random.default_rng(0).normal(
        0, 0.02, (12, 32)
    )
    listed = [{"sku": n, "tags": "circle" if n < 6 else "square"} for n in range(12)]
    manifest, embeddings = write_manifest(tmp_path, listed, vectors)
    service.collection().learn(manifest, embeddings=embeddings)
    assert sorted(row.key for row in service.collection().match("circle")) == list("012345")


def test_one_photo_shoot_does_not_make_a_label_visual(service, tmp_path):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((300, 32))
    vectors[:20] = vectors[0] + rng.normal(0, 0.05, (20, 32))
    listed = [{"sku": n, "tags": "nikon" if n < 20 else "other"} for n in range(300)]
    manifest, embeddings = write_manifest(tmp_path, listed, vectors)
    service.collection().learn(manifest, embeddings=embeddings)
    assert service.collection().match("nikon") == []
