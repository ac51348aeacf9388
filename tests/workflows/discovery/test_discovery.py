"""Discovering concepts, and what becomes of them afterwards."""

import pytest

from cl_service.errors import ConflictError, UserError
from tests.commands import rows, run
from tests.pets import make_pets
from tests.unlabelled import Catalogue


def watches(title):
    return "wristwatch" if "watch" in title else "other"


def test_learn_finds_what_is_there_and_nothing_else(catalogue):
    found = catalogue.concepts()
    assert {"wristwatch", "jeans", "flip flops", "shoes", "clothes"} <= found.keys()
    assert not {"giraffe", "animal", "tractor", "pizza", "beach", "wedding dress"} & found.keys()
    assert {concept.kind for concept in found.values()} == {"discovered"}
    assert found["jeans"].category == "thing"
    assert catalogue.f1("wristwatch", "watch") > 0.95
    assert catalogue.f1("handbag", "bag") > 0.8
    assert catalogue.matches("flip flops").keys() <= catalogue.matches("shoes").keys()


def test_nothing_new_changes_nothing(catalogue):
    before = catalogue.photos.record.concepts_stamp
    job_id = catalogue.learn().job_id
    assert not catalogue.service.sql(
        "SELECT FROM cl_store.tasks WHERE job_id = %s AND payload ? 'images'", [job_id]
    )
    assert "wristwatch" in run("discover").err
    assert catalogue.photos.record.concepts_stamp == before


def test_a_grown_collection_keeps_ids_and_what_people_did(catalogue):
    photos = catalogue.photos
    photos.rename_label("handbag", "purses")
    photos.remove_concept("jeans")
    key, image_id = next(iter(catalogue.matches("wristwatch").items()))
    photos.judge("wristwatch", {image_id: False})
    session = photos.feedback(concept="flip flops")
    session.label({hit.image_id: True for hit in session.ranking(3)})
    session.save()
    before = catalogue.concepts()

    catalogue.learn(1000)
    after = catalogue.concepts()
    assert all(after[name].concept_id == concept.concept_id for name, concept in before.items())
    assert not {"jeans", "handbag"} & after.keys()
    assert key not in catalogue.matches("wristwatch")
    assert after["purses"].positives > before["purses"].positives
    assert after["flip flops"].trained_at == before["flip flops"].trained_at
    assert after["flip flops"].kind == "discovered"


def test_a_tag_takes_over_and_gives_back(catalogue):
    first = catalogue.concepts()["wristwatch"]
    catalogue.learn(tags=watches)
    catalogue.photos.discover()
    tagged = catalogue.concepts()["wristwatch"]
    assert (tagged.kind, tagged.concept_id) == ("tag", first.concept_id)
    catalogue.learn()
    again = catalogue.concepts()["wristwatch"]
    assert (again.kind, again.concept_id) == ("discovered", first.concept_id)


def test_labels_spare_the_search_and_hidden_ones_stay_hidden(catalogue, tmp_path):
    tagged = Catalogue(catalogue.service, tmp_path, "tagged")
    tagged.learn(tags=watches)
    assert tagged.concepts().keys() == {"wristwatch", "other"}
    tagged.photos.hide_labels("wristwatch")
    names = {row.concept for row in tagged.photos.discover()}
    assert "jeans" in names
    assert "wristwatch" not in tagged.concepts()


def test_a_definition_replaces_a_discovery_unless_work_would_be_lost(catalogue):
    photos = catalogue.photos
    photos.define("jeans", like=next(iter(catalogue.matches("jeans"))))
    photos.discover()
    assert catalogue.concepts()["jeans"].kind == "defined"
    photos.judge("handbag", {next(iter(catalogue.matches("handbag").values())): True})
    with pytest.raises(ConflictError):
        photos.define("handbag")


def test_named_concepts_outlast_a_change_of_encoder(catalogue):
    before = catalogue.concepts()
    catalogue.learn(encoder="dinov2", change_encoder=True)
    after = catalogue.concepts()
    assert all(before[name].concept_id == concept.concept_id for name, concept in after.items())
    assert catalogue.f1("wristwatch", "watch") > 0.95


def test_groups_give_way_to_words_unless_somebody_named_them(catalogue, tmp_path):
    shop = Catalogue(catalogue.service, tmp_path, "no text")
    shop.learn(encoder="dinov2")
    assert not shop.concepts()
    groups = [row.concept for row in shop.photos.discover()]
    shop.photos.rename_label(max(groups, key=lambda name: shop.f1(name, "bag")), "my bags")
    quality = shop.f1("my bags", "bag")
    shop.learn(change_encoder=True)
    assert shop.f1("my bags", "bag") > quality - 0.1 > 0.4
    assert "jeans" in shop.concepts()
    stored = shop.service.sql("SELECT name FROM cl_store.concepts WHERE name LIKE 'group%'")
    assert not stored


def test_an_encoder_without_text_gives_groups_to_name(service, tmp_path):
    tags = ("cat", "dog", "lynx", "owl", "eel", "bee")
    pets = make_pets(tmp_path, tags, each=6)
    for row in pets.rows:
        row["tags"] = ""
    photos = service.collection()
    pets.learn(photos)
    assert "labels rename 'group 1' NAME" in run("discover").err
    query = (
        "SELECT array_agg(DISTINCT left(key, 3)) AS kinds FROM cl.concept_matches GROUP BY concept"
    )
    assert sorted(row.kinds for row in service.sql(query)) == sorted([tag[:3]] for tag in tags)

    photos.rename_label("group 1", "favourite")
    photos.remove_concept("group 2")
    names = {row["concept"] for row in rows("concepts")}
    assert {row.concept for row in photos.discover()} == names
    assert len(names) == 5


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_handful_of_images_gives_no_error(catalogue, tmp_path, count):
    few = Catalogue(catalogue.service, tmp_path, "few")
    few.learn(count)
    assert not few.concepts()
    assert all(row.matches >= 2 for row in few.photos.discover(groups=True, min_images=2))


def test_bad_requests_are_refused(catalogue):
    assert "at least 2" in run("discover", "--min-images", 1, fails=True).err
    with pytest.raises(UserError):
        catalogue.service.collection("absent").discover()


def test_words_that_fit_nothing_match_nothing(catalogue, tmp_path):
    photos = catalogue.photos
    assert photos.define("wedding gown").matches == 0
    session = photos.feedback(concept="wedding gown")
    session.label({hit.image_id: False for hit in session.next(5)})
    assert session.save().matches == 0

    file = tmp_path / "words.txt"
    file.write_text("# Ours\n\nWatches\nwatch\nsofa\nsame: watches\nwedding gown\n", "utf-16")
    outcome = run("define", "--file", file)
    assert "taken: wedding gown." in outcome.err
    assert catalogue.f1("watches", "watch") > 0.95
    assert not catalogue.matches("sofa")
    photos.define("alone", text="watches")
    assert catalogue.matches("alone").keys() == catalogue.matches("same").keys()
    assert [row["concept"] for row in rows("define", "--file", file, "--replace", "--yes")] == [
        *("watches", "sofa", "same", "wedding gown")
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["belt", ": no name"], "Line 2"),
        (["belt: of leather", "belts: of cloth"], "another text"),
        (["belt: " + "long " * 300], "at most 1,000"),
        (["# none"], "no words"),
        ("no-such-file.txt", "Cannot read"),
    ],
)
def test_a_bad_list_defines_nothing(catalogue, lines, message):
    before = catalogue.concepts()
    with pytest.raises(UserError, match=message):
        catalogue.photos.define_many(lines)
    assert catalogue.concepts() == before
