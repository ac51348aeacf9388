"""The list of concepts, as a person would have named them."""

from itertools import product

import numpy as np
import pytest

import cl_service
from cl_service.sources.text.captions import load_parser
from tests.commands import rows, run
from tests.data import ENCODERS, require
from tests.pets import Pets, judge, look, make_pets, said

BRANDS = ("North Quay", "Zorvik", "Ada & Olle")
COLOURS = ("Navy Blue", "Blue", "Grey")
KINDS = {"Tee": "tee", "T-Shirt": "tee", "Tshirts": "tee", "Flip Flops": "sandal"}
KINDS |= {kind: kind for kind in ("Hat", "Scarf", "Belt", "Coat", "Skirt")}


def shop_of(folder, brands=BRANDS):
    """Every seventh product has no brand in its title."""
    listed, vectors = [], []
    for brand, colour, kind, audience in product(brands, COLOURS, KINDS, ("Men", "Women")):
        n = len(listed)
        audience = "Women" if kind == "Hat" else audience
        title = f"{brand if n % 7 else ''} {audience} {colour} {kind}"
        listed.append({"sku": f"p{n}", "image": f"{n}.jpg", "title": title})
        vectors.append(sum(look(seen, n) for seen in (brand, colour, KINDS[kind])))
    return Pets(folder, listed, np.array(vectors))


@pytest.fixture
def photos(service, tmp_path):
    require(load_parser().finds_phrases, "spaCy's English model")
    shop_of(tmp_path).learn(service.collection())
    return service.collection()


def concepts(service):
    return {row.concept: row for row in service.sql("SELECT * FROM cl.concepts")}


def test_a_shop_has_whole_labels_in_one_spelling(service, photos):
    found = concepts(service)
    assert {"north quay", "ada & olle", "navy blue", "flip flops", "grey hat"} <= found.keys()
    assert not {"north", "quay", "ada", "navy", "flip", "flop", "tshirt"} & found.keys()
    assert found["t-shirt"].aliases == ["tshirt"]
    best = photos.top_images("t-shirt")
    for name in "T Shirts", "t_shirt", "tshirts":
        assert photos.top_images(name) == best
        assert photos.find_concepts(name, 1)[0][:2] == ("t-shirt", 1)
    assert photos.top_images("gray hats") == photos.top_images("grey hat")
    # All hats are women's, so the phrase adds nothing.
    assert "women's hat" not in found
    assert photos.top_images("women's hat") == photos.top_images("hat")


def test_names_keep_their_matches_and_stay_out_of_the_way(service, photos):
    brands = {brand.lower() for brand in BRANDS}
    assert {name for name, row in concepts(service).items() if row.category == "name"} == brands
    assert photos.match("zorvik")
    assert not brands & {row.concept for row in photos.top_concepts(2, 100)}
    contexts = {label for look in photos.subconcepts() for label in look.context}
    assert not brands & contexts

    run("labels", "category", "Zorvik", "--as", "thing")
    photos.train(force=True)
    assert {row["concept"]: row["category"] for row in rows("concepts")}["zorvik"] == "thing"
    assert "zorvik" in {row.concept for row in photos.top_concepts(2, 100)}
    photos.set_category("zorvik", category=None)
    assert concepts(service)["zorvik"].category == "name"


def test_a_merge_carries_into_phrases_and_is_undone_exactly(service, photos):
    before = concepts(service)
    judge(photos, "grey tee", p0=True)
    photos.merge_labels("tee", into="t-shirt")
    after = concepts(service)
    assert not [name for name in after if name.endswith("tee")]
    both = before["grey tee"].positives + before["grey t-shirt"].positives
    assert after["grey t-shirt"].positives == both
    assert photos.top_images("grey tee") == photos.top_images("grey t-shirt")
    assert said(service) == {("grey t-shirt", "p0"): True}
    assert not service.sql("SELECT FROM cl.labels WHERE label LIKE '%tee'")

    photos.restore_labels("tee")
    assert concepts(service).keys() == before.keys()
    assert concepts(service)["grey tee"].concept_id == before["grey tee"].concept_id
    assert photos.top_images("grey tee") != photos.top_images("grey t-shirt")
    assert said(service) == {("grey tee", "p0"): True}


def test_synonyms_are_suggested_and_not_merged(service, photos):
    found = [(row["label"], row["into"]) for row in rows("labels", "suggest")]
    assert found == [("tee", "t-shirt")]
    assert "tee" in concepts(service)


def test_older_captions_are_read_again_when_new_ones_reveal_a_compound(service, tmp_path):
    shop, photos = shop_of(tmp_path), service.collection()
    query = "SELECT label FROM cl.labels WHERE key = 'p1'"
    Pets(tmp_path, shop.rows[:2], shop.vectors[:2]).learn(photos)
    assert "quay" in {row.label for row in service.sql(query)}
    shop.learn(photos)
    assert {row.label for row in service.sql(query)} & {"quay", "north quay"} == {"north quay"}


def test_hidden_words_hide_their_compound_and_no_other_phrase(service, tmp_path):
    require(load_parser().finds_phrases, "spaCy's English model")
    shop, photos = shop_of(tmp_path), service.collection()
    Pets(tmp_path, shop.rows[:2], shop.vectors[:2]).learn(photos)
    photos.hide_labels("north", "quay", "blue", "tee")
    shop.learn(photos)
    assert concepts(service).keys() & {"north quay", "blue", "blue tee"} == {"blue tee"}


def test_tags_go_by_their_commonest_spelling(service, tmp_path):
    tags = ("polka dots", "Polka Dots", "polka_dot", "colour")
    make_pets(tmp_path, tags, each=6).learn(service.collection())
    found = concepts(service)
    assert found.keys() == {"polka dots", "colour"}
    assert (found["polka dots"].category, found["polka dots"].aliases) == ("pattern", ["polka_dot"])
    assert service.collection().top_images("colors")


def test_concepts_of_an_earlier_release_fall_together(service, tmp_path):
    make_pets(tmp_path, ("t-shirt", "cat", "red dress")).learn(photos := service.collection())
    judge(photos, "t-shirt", cat0=False)
    judge(photos, "cat", cat1=True)
    judge(photos, "red dress", cat2=True)
    ids = {name: row.concept_id for name, row in concepts(service).items()}
    service.sql("""
        UPDATE cl_store.concepts SET stem = name;
        UPDATE cl_store.concepts SET stem = 't shirt', name = 't shirt' WHERE name = 'cat';
        UPDATE cl_store.judgement_history SET labels = ARRAY[replace(concept, 'cat', 't shirt')];
        UPDATE cl_store.concepts SET positives = 99 WHERE name = 't-shirt';
        INSERT INTO cl_store.outdated_stems SELECT collection_id FROM cl_store.collections""")
    with cl_service.connect() as upgraded:
        upgraded.collection().train()
    assert {n: row.concept_id for n, row in concepts(service).items() if n != "cat"} == {
        name: ids[name] for name in ("t-shirt", "red dress")
    }
    assert said(service) == {
        ("t-shirt", "cat0"): False,
        ("t-shirt", "cat1"): True,
        ("red dress", "cat2"): True,
    }


def test_the_text_side_tells_names_from_things_among_unknown_tags(service, tmp_path):
    tags = ("uniqlo", "kauai", "lehenga", "cat", "dog", "hat")
    pets = make_pets(tmp_path, tags, each=5)
    pets.vectors = np.array([look(row["tags"], n, 768) for n, row in enumerate(pets.rows)])
    pets.learn(service.collection(), encoder=ENCODERS["siglip2"])
    names = {name for name, row in concepts(service).items() if row.category == "name"}
    assert names == {"uniqlo", "kauai"}
