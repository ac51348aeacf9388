"""Judgements keep the meaning that the person saw, whatever happens to names and concepts."""

import numpy as np
import pytest

from cl_service.errors import ConfirmationError, ConflictError, UserError
from tests.commands import rows, run
from tests.pets import judge, make_pets, said


@pytest.fixture
def pets(tmp_path):
    return make_pets(tmp_path)


@pytest.fixture
def photos(service, pets):
    pets.learn(service.collection())
    return service.collection()


def matched(photos, concept):
    return {row.key for row in photos.match(concept, k=None)}


def names(photos):
    return sorted(row.concept for row in photos.concepts())


@pytest.mark.parametrize("into", ["cat", "pet"])
def test_a_no_to_a_part_is_no_no_and_restore_is_exact(service, photos, into):
    judge(photos, "cat", cat0=True, dog0=False, lynx0=False)
    judge(photos, "dog", dog0=True, cat1=False, lynx0=False)
    before, history = said(service), service.sql("TABLE cl.judgement_history")
    photos.merge_labels("cat", "dog", into=into)
    assert said(service) == {(into, "cat0"): True, (into, "dog0"): True, (into, "lynx0"): False}
    assert "cat1" in matched(photos, into)
    photos.restore_labels(into)
    assert said(service) == before
    assert service.sql("TABLE cl.judgement_history") == history
    assert names(photos) == ["cat", "dog", "lynx"]
    assert matched(photos, "dogs") == {f"dog{n}" for n in range(12)}


def test_a_yes_to_a_whole_is_no_yes_to_a_part(service, photos):
    photos.merge_labels("dog", into="cat")
    judge(photos, "cat", dog0=True, lynx0=False)
    photos.restore_labels("dog")
    assert said(service) == {("cat", "lynx0"): False, ("dog", "lynx0"): False}
    photos.merge_labels("dog", into="cat")
    assert said(service) == {("cat", "dog0"): True, ("cat", "lynx0"): False}


def test_a_session_goes_on_with_the_question_that_it_began_with(service, photos):
    session = photos.feedback(concept="cat")
    photos.merge_labels("dog", into="cat")
    session.label({"dog0": False})
    assert "dog0" in matched(photos, "cat")
    with pytest.raises(UserError, match="merged, split or hidden"):
        session.save()
    photos.restore_labels("dog")
    assert said(service) == {("cat", "dog0"): False}


def test_a_freed_name_can_go_to_another_concept(service, photos, pets, monkeypatch):
    monkeypatch.setenv("CL_AUTHOR", "archivist")
    judge(photos, "cat", lynx0=False)
    run("labels", "rename", "cat", "big cat")
    run("labels", "rename", "lynx", "cat")
    pets.learn(photos, force=True)
    assert names(photos) == ["big cat", "cat", "dog"]
    assert matched(photos, "cats") == {f"lynx{n}" for n in range(12)}
    assert said(service) == {("big cat", "lynx0"): False}
    assert service.sql("SELECT label FROM cl.labels WHERE key = 'cat0'") == [("big cat",)]
    listed = [(r["label"], r["target"], r["author"]) for r in rows("labels", "list")]
    assert listed == [("cat", "big cat", "archivist"), ("lynx", "cat", "archivist")]
    with pytest.raises(ConflictError, match="Two concepts would be called 'cat'"):
        photos.restore_labels("big cat")
    photos.restore_labels("lynx", "big cat")
    assert names(photos) == ["cat", "dog", "lynx"]
    assert matched(photos, "cat") == {f"cat{n}" for n in range(12)}
    assert photos.label_rules() == []


def test_the_history_keeps_every_answer_with_its_author(service, photos, monkeypatch):
    for author, verdict in (("first", True), ("second", False), ("third", None)):
        monkeypatch.setenv("CL_AUTHOR", author)
        judge(photos, "cat", dog0=verdict)
    photos.rename_label("cat", "feline")
    history = service.sql(
        "SELECT concept, present, author FROM cl.judgement_history ORDER BY judged_at"
    )
    assert history == [("cat", True, "first"), ("cat", False, "second"), ("cat", None, "third")]
    assert said(service) == {}


def test_an_own_concept_hides_an_applied_one_everywhere(service, photos, tmp_path):
    other = service.collection("other")
    make_pets(tmp_path / "other", ("cat", "bird"), seed=1).learn(other)
    other.apply("default")

    def owners(view):
        query = f"""SELECT DISTINCT concept_collection FROM cl.{view}
                    WHERE collection = 'other' AND concept = 'cat'"""
        return service.database.values(query)

    for view in ("item_matches", "concept_matches", "item_scores", "concept_scores"):
        assert owners(view) == ["other"]
    assert names(other) == ["bird", "cat", "dog", "lynx"]
    assert other.status().concepts == 4
    other.hide_labels("cat")
    assert owners("item_matches") == ["default"]


def test_a_discovered_concept_gives_way_to_an_applied_one(service, photos, tmp_path):
    other, untagged = service.collection("other"), make_pets(tmp_path / "other", seed=1)
    for row in untagged.rows:
        row["tags"] = ""
    untagged.learn(other)
    other.rename_label(other.discover()[0].concept, "cat")
    other.apply("default")
    assert [c.concept_collection for c in other.concepts() if c.concept == "cat"] == ["default"]
    other.unapply("default")
    assert [c.concept_collection for c in other.concepts() if c.concept == "cat"] == ["other"]


def test_unnamed_embeddings_of_another_model_are_not_applied(service, photos, tmp_path):
    strangers = make_pets(tmp_path / "other", seed=1)
    strangers.vectors = (
        strangers.vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0]
    )
    other = service.collection("other")
    strangers.learn(other)
    with pytest.raises(UserError, match="one model"):
        other.apply("default")
    with pytest.raises(UserError, match="one model"):
        other.select({"cat0": "a", "cat1": "a", "dog0": "b", "dog1": "b"})
    with pytest.raises(UserError, match="one model"):
        service.sql("SELECT * FROM cl.top_concepts(1, 3, 'other')")


def test_select_takes_a_blank_for_unknown(service, photos, tmp_path):
    (tmp_path / "examples.csv").write_text(
        "sku,class\ncat0,small\ncat1,small\ndog0,big\ndog1,big\ndog2,\n"
    )
    photos.select(tmp_path / "examples.csv")
    assert {key for _, key in said(service)} == {"cat0", "cat1", "dog0", "dog1"}


def test_define_leaves_the_open_session_open(photos):
    session = photos.feedback(like="cat0")
    photos.define("hound", like="dog0")
    assert photos.session().session_id == session.session_id


def test_a_later_tag_teaches_a_defined_concept_and_gives_it_back(service, photos, pets):
    concept_id = photos.define("hound", like="dog0").concept_id

    def hound():
        return service.sql("SELECT concept_id, kind FROM cl.concepts WHERE concept = 'hound'")

    for row in pets.rows[1::3]:
        row["tags"] = "hound"
    pets.learn(photos)
    assert hound() == [(concept_id, "tag")]
    assert matched(photos, "hound") == {f"dog{n}" for n in range(12)}
    for row in pets.rows[1::3]:
        row["tags"] = "dog"
    pets.learn(photos)
    assert hound() == [(concept_id, "defined")]
    assert said(service) == {("hound", "dog0"): True}


def test_whatever_deletes_judgements_names_them_first(service, photos, tmp_path):
    photos.define("hound", like="dog0")
    for command in (
        ["remove", "--concept", "hound"],
        ["define", "hound", "--like", "cat0", "--replace"],
        ["remove", "dog0"],
        ["remove", "--all"],
    ):
        assert "udgements" in run(*command, fails=True).err
    other = service.collection("other")
    make_pets(tmp_path / "other", seed=1).learn(other)
    other.apply("default")
    judge(other, "hound", dog1=True)
    with pytest.raises(ConfirmationError, match="1 made in 'other'"):
        photos.remove_concept("hound")
    assert len(said(service)) == 2
    run("remove", "--concept", "hound", "--yes")
    assert service.sql("TABLE cl.judgement_history") == []


def test_a_no_to_an_applied_concept_holds_for_the_own_one_that_follows(service, photos, tmp_path):
    other, later = service.collection("other"), make_pets(tmp_path / "other", seed=5)
    tagged, later.rows = later.rows, [row | {"tags": ""} for row in later.rows]
    later.learn(other)
    other.apply("default")
    judge(other, "cat", cat0=False)
    later.rows = tagged
    later.learn(other)
    assert matched(other, "cat") == {f"cat{n}" for n in range(1, 12)}
    judge(other, "cat", cat0=None)
    assert "cat0" in matched(other, "cat")


def test_a_rename_is_undone_under_a_later_merge(photos):
    photos.rename_label("cat", "pet")
    photos.merge_labels("dog", into="pet")
    photos.restore_labels("cat")
    assert names(photos) == ["cat", "lynx"]
    photos.restore_labels("dog")
    assert names(photos) == ["cat", "dog", "lynx"]


def test_a_concept_gives_back_a_name_that_a_merge_had_freed(service, photos):
    judge(photos, "dog", dog0=False)
    photos.merge_labels("lynx", into="cat")
    photos.rename_label("dog", "lynx")
    photos.restore_labels("dog")
    photos.restore_labels("lynx")
    assert names(photos) == ["cat", "dog", "lynx"]
    assert said(service) == {("dog", "dog0"): False}
