import numpy as np
import pytest

from cl_service.errors import UserError
from tests.commands import rows
from tests.shop import KINDS, make_shop, write_manifest

DEPARTMENTS = dict(zip(KINDS, ("tops", "gowns", "footwear", "luggage"), strict=True))


@pytest.fixture
def target(shop, tmp_path):
    """Another shop, without tags, and each key's department."""
    other = make_shop(tmp_path, products=100, seed=5, prefix="b")
    untagged = [{"sku": row["sku"], "image": row["image"]} for row in other.rows]
    manifest, vectors = write_manifest(tmp_path, untagged, other.vectors)
    photos = shop.service.collection("target")
    photos.ingest(manifest, embeddings=vectors)
    kinds = {key: next(iter(shown & set(KINDS))) for key, shown in other.truth.items()}
    return photos, {key: DEPARTMENTS[kind] for key, kind in kinds.items()}


def first(classes, count=20):
    return dict(list(classes.items())[:count])


def test_winners_answer_in_sql_under_the_target_names(shop, target, tmp_path):
    photos, classes = target
    examples = [{"key": key, "department": name} for key, name in first(classes).items()]
    file, _ = write_manifest(tmp_path, examples, name="examples")
    chosen = rows("select", file, "--collection", "target", "--method", "winner")
    assert {row["detector"].split()[0]: row["concept"] for row in chosen} == DEPARTMENTS
    stored = shop.service.sql("SELECT selection, source FROM cl.selections")
    assert stored == [("department", "default")] * 4
    assert {classes[hit.key] for hit in photos.top_images("Footwear", 15)} == {"footwear"}
    guesses = shop.service.sql("SELECT key, concept FROM cl.classifications")
    assert len(guesses) == photos.status().images
    assert np.mean([classes[key] == concept for key, concept in guesses]) > 0.95


def test_a_class_that_no_one_detector_covers_is_combined(target):
    photos, classes = target
    worn = {key: "clothes" if n in ("tops", "gowns") else "other" for key, n in classes.items()}
    assert {row.detector for row in photos.select(first(worn, 40))} == {"(combination)"}
    assert photos.evaluate(worn)[-1].accuracy > 0.95


def test_examples_are_never_tested_and_a_new_selection_replaces_them(target):
    photos, classes = target
    photos.select(first(classes, 60))
    fewer = photos.evaluate(classes)[-1].positives
    used = sum(row.positives for row in photos.select(first(classes)))
    assert fewer < photos.evaluate(classes)[-1].positives == photos.status().images - used
    with pytest.raises(UserError, match="Evaluate on other images"):
        photos.evaluate(first(classes))


def test_by_name_admits_only_namesakes(target):
    photos, classes = target
    renamed = {key: "Bags" if name == "footwear" else name for key, name in first(classes).items()}
    (chosen,) = photos.select(renamed, by_name=True)
    assert (chosen.concept, chosen.detector.split()[0]) == ("bags", "bag")


def test_other_concepts_are_not_overwritten_unasked(shop):
    examples = {key: shown & set(KINDS) for key, shown in first(shop.truth).items()}
    with pytest.raises(UserError, match="already has concepts named"):
        shop.photos.select(examples)
    shop.photos.select(examples, replace=True)
    shop.photos.train()
    assert {row.kind for row in shop.photos.concepts() if row.concept in KINDS} == {"selected"}


def test_mistakes_are_explained(target):
    photos, classes = target
    with pytest.raises(UserError, match="each needs 2 examples"):
        photos.select({"b0001": "gowns", "b0002": "footwear"})
    with pytest.raises(UserError, match="no visual concepts"):
        photos.select(first(classes), "target")
    with pytest.raises(UserError, match="--method is one of"):
        photos.select(first(classes), method="best")
