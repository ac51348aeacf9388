"""How good concepts are said to be, and the history of their matches."""

from collections import Counter

import numpy as np
import pytest

from cl_cli.analysis import remark_on_changes
from cl_service.learning.feedback.precision import estimate_precision
from tests.shop import write_manifest


def pairs(service):
    return set(service.sql("SELECT concept, image_id FROM cl.concept_matches"))


def quality(shop):
    return {row.concept: row for row in shop.photos.quality()}


def test_the_estimates_follow_from_probabilities_and_judgements(shop):
    ranking = shop.photos.top_images("blue", None)
    said = {ranking[-1].image_id: True, ranking[0].image_id: False}
    shop.photos.feedback(concept="blue").label(said)
    shop.photos.train()

    found = pairs(shop.service)
    rows = shop.photos.top_images("blue", None)
    chances = np.array([said.get(row.image_id, row.probability) for row in rows])
    matched = np.array([("blue", row.image_id) in found for row in rows])
    blue = quality(shop)["blue"]
    assert blue.estimated_precision == pytest.approx(chances[matched].mean(), 1e-4)
    assert blue.estimated_recall == pytest.approx(chances[matched].sum() / chances.sum(), 1e-4)
    right = np.array(["blue" in shop.truth[row.key] for row in rows])
    assert blue.estimated_precision == pytest.approx(right[matched].mean(), abs=0.1)
    assert quality(shop)["sale"][1:] == (None, None, 0, None, None, None)


def test_the_latest_spot_check_stands_beside_them(shop):
    for wrong in 5, 2:
        check = shop.photos.spot_check("floral")
        asked = [row.image_id for row in check.next(12)]
        check.label(dict.fromkeys(asked[:wrong], False), rest=True)
    shop.photos.spot_check("floral")
    checked, _, *expected = check.precision()
    assert quality(shop)["floral"][3:] == pytest.approx((checked, *expected), abs=1e-6)


def test_the_interval_is_clopper_and_pearsons(service):
    for hits, trials in (0, 1), (1, 1), (1, 900), (450, 900), (30, 30):
        low = service.database.value("SELECT cl_store.least_share(%s, %s)", [hits, trials])
        assert low == pytest.approx(estimate_precision(hits, trials).low, abs=1e-6)


def test_training_tells_what_came_went_and_moved(shop, capsys):
    first = shop.photos.history()
    before = pairs(shop.service)
    sizes = Counter(concept for concept, _ in before)
    assert {row[1:] for row in first} == {
        (row.concept, "new", sizes[row.concept], sizes[row.concept], 0)
        for row in shop.photos.concepts()
    }
    remark_on_changes(shop.photos, shop.service.database.value("SELECT job_id FROM cl.jobs"))
    assert capsys.readouterr().err == ""

    renamed = {"striped": "floral", "bag": "tote"}
    rows = [
        row | {"tags": ";".join(renamed.get(tag, tag) for tag in row["tags"].split(";"))}
        for row in shop.rows
    ]
    try:
        write_manifest(shop.manifest.parent, rows, name=shop.manifest.stem)
        done = shop.photos.learn(shop.manifest, embeddings=shop.embeddings)
    finally:
        write_manifest(shop.manifest.parent, shop.rows, name=shop.manifest.stem)
    after = pairs(shop.service)
    gained, lost = (Counter(c for c, _ in some) for some in (after - before, before - after))
    changes = {"tote": "new", "bag": "gone", "striped": "gone", "floral": "moved"}
    assert {(r.concept, r.change, r.gained, r.lost) for r in shop.photos.history(done.job_id)} == {
        (concept, change, gained[concept], lost[concept]) for concept, change in changes.items()
    }
    remark_on_changes(shop.photos, done.job_id)
    new, gone, moved = capsys.readouterr().err.splitlines()
    assert (new, sorted(gone[6:-1].split(", "))) == ("New: tote.", ["bag", "striped"])
    assert moved.startswith(f"Matches moved: floral (+{gained['floral']} ")

    assert shop.photos.history(shop.photos.train(force=True).job_id) == []


def test_another_seed_moves_no_match(shop):
    before = pairs(shop.service)
    assert shop.photos.train(seed=7).learnt > 0
    assert pairs(shop.service) == before
