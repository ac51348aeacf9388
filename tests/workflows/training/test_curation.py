import pytest

from cl_service import NotFoundError, UserError
from tests.commands import run


def labels(shop):
    return {row.label for row in shop.service.sql("SELECT DISTINCT label FROM cl.labels")}


def concepts(shop):
    """By name, after ingesting and learning everything anew."""
    shop.photos.learn(shop.manifest, embeddings=shop.embeddings, force=True)
    return {row.concept: row for row in shop.service.sql("SELECT * FROM cl.concepts")}


def test_a_rename_keeps_the_id_and_both_names(shop):
    before = concepts(shop)
    run("labels", "rename", "Bags", "Handbag")
    run("labels", "rename", "handbag", "purse")
    assert shop.photos.train().learnt == 0
    assert labels(shop) == set(before) - {"bag"} | {"purse"}
    assert concepts(shop)["purse"].concept_id == before["bag"].concept_id
    assert shop.photos.top_images("bag") == shop.photos.top_images("purses")
    run("labels", "rename", "purse", "bag")
    assert set(concepts(shop)) == set(before) == labels(shop)


def test_a_rename_onto_another_label_is_refused(shop):
    with pytest.raises(UserError, match="labels merge"):
        shop.photos.rename_label("shoe", "Shirts")
    with pytest.raises(NotFoundError, match="Nearest names: shoe"):
        shop.photos.rename_label("shooe", "boot")


@pytest.mark.parametrize("into", ["shirt", "garment"])
def test_a_merge_joins_labels_names_and_judgements(shop, into):
    before = concepts(shop)
    bag = shop.photos.top_images("bag", 1)[0].image_id
    shop.photos.judge("dress", {bag: True})
    run("labels", "merge", "dress", "shirt", "--into", into)
    assert shop.photos.top_images("dress") == shop.photos.top_images(into)
    assert bag in [row.image_id for row in shop.photos.match(into, k=None)]
    after = concepts(shop)
    assert set(after) == labels(shop) == set(before) - {"dress", "shirt"} | {into}
    assert after[into].positives == before["dress"].positives + before["shirt"].positives
    run("labels", "restore", "dress")
    assert all("dress" in shop.truth[row.key] for row in shop.photos.top_images("dresses"))


def test_a_hidden_label_stays_hidden_until_restored(shop):
    before = concepts(shop)
    run("labels", "hide", "SALE", "blue")
    assert not shop.service.sql("SELECT 1 FROM cl.concept_matches WHERE concept = 'blue'")
    assert set(concepts(shop)) == labels(shop) == set(before) - {"sale", "blue"}
    run("labels", "restore", "blue")
    assert concepts(shop)["blue"].concept_id == before["blue"].concept_id
