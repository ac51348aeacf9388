"""People's work in a database of format 0001 means the same after the upgrade.

The dump has `tests.pets` in `default`, judged, with `dog` merged into `cat`, `bird` renamed `fowl`,
`sale` hidden, and a defined concept renamed `dotted`. It is applied to `signed`, whose keys were
signed addresses. The view `best_cats` is a user's.
"""

from pathlib import Path

import pytest

from cl_service.errors import UserError
from tests.databases import contents
from tests.pets import make_pets, said

JUDGEMENTS = {
    ("cat", "cat0"): True,
    ("cat", "dog0"): True,
    ("cat", "bird0"): False,
    ("fowl", "bird1"): True,
    ("fowl", "cat1"): False,
    ("sale", "sale0"): True,
    ("dotted", "lynx0"): True,
    ("lynx", "lynx1"): True,
    ("lynx", "cat2"): False,
}


@pytest.fixture
def photos(service):
    service.restore(Path(__file__).with_name("formats") / "curated" / "0001.dump")
    return service.collection()


def names(photos):
    return sorted(row.concept for row in photos.concepts())


def test_judgements_and_rules_outlast_a_move_and_training(service, photos, tmp_path):
    assert said(service) == JUDGEMENTS
    with pytest.raises(UserError, match="not there any more"):
        photos.learn()
    pets = make_pets(tmp_path, ("cat", "dog", "lynx", "bird", "sale"), each=6)
    assert pets.learn(photos, force=True).ingest.added == 0
    photos.rename_label("lynx", "bobcat")
    photos.restore_labels("bobcat")
    assert said(service) == JUDGEMENTS
    assert names(photos) == ["cat", "dotted", "fowl", "lynx"]
    assert [row[:3] for row in photos.label_rules()] == [
        ("merge", "dog", "cat"),
        ("rename", "spotted", "dotted"),
        ("merge", "bird", "fowl"),
        ("hide", "sale", None),
    ]
    assert photos.session().save().concept == "lynx"


def test_old_rules_can_be_undone(service, photos):
    photos.restore_labels("fowl", "sale", "dog", "dotted")
    assert names(photos) == ["bird", "cat", "dog", "lynx", "sale", "spotted"]
    assert said(service)["spotted", "lynx0"] is True
    assert said(service)["bird", "bird1"] is True
    assert said(service)["dog", "bird0"] is False


def test_secrets_are_gone_and_views_still_answer(service, photos):
    public = str(contents(service, "cl"))
    assert "hunter2" not in public
    assert "SECRET" not in public
    assert "https://example.invalid/cat0.jpg?w=9" in public
    assert service.sql("TABLE best_cats") == [row[:5] for row in photos.top_images("cat", 3)]
    owners = """SELECT DISTINCT concept_collection FROM cl.item_matches
                WHERE collection = 'signed' AND concept = 'cat'"""
    assert service.sql(owners) == [("signed",)]
