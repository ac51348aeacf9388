import csv
import io
import json
import random

import pytest
from playwright.sync_api import expect

from cl_service.store.pages import explore
from tests.web.sites import follow

ODD = "it's 100% \\ <b>"


@pytest.fixture
def described(shop):
    """The shop, with a size, a folder and a date for each image."""
    shop.service.sql(
        """UPDATE cl_store.images SET taken_at = date '2025-01-01' + image_id::integer,
                  attributes = jsonb_build_object('size', (ARRAY['S', 'L', %s])[image_id %% 3 + 1]),
                  path = (ARRAY['/a', '/ab', '/a/deep'])[image_id / 3 %% 3 + 1] || '/x.jpg'""",
        [ODD],
    )
    return shop


def ids(view):
    return [image["image_id"] for image in view["ranking"]["images"]]


def test_the_grid_its_sql_its_file_and_its_counts_agree(described, site):
    """On random walks through the filters that each view offers."""
    rng, taken = random.Random(0), set()
    for walk in range(8):
        asked = {"concept": [], "without": [], "value": [], "text": "blue" * (walk == 0)}
        view = site.json("/explore", count=500, **asked)
        for _ in range(3):
            counts = view["counts"]
            offers = {"concept": [], "without": [], "category": [], "value": []}
            for group in counts["categories"]:
                if "category" not in asked:
                    offers["category"].append(({"category": group["name"]}, group["images"]))
                for name, n in (option.values() for option in group["options"]):
                    offers["concept"].append(({"concept": [*asked["concept"], name]}, n))
                    rest = counts["images"] - n
                    offers["without"].append(({"without": [*asked["without"], name]}, rest))
            for group in counts["attributes"]:
                for name, n in (option.values() for option in group["options"]):
                    offers["value"].append(({"value": [json.dumps([group["name"], name])]}, n))
            offers["folder"] = [({"folder": f["name"]}, f["images"]) for f in counts["folders"]]
            offers["date"] = [
                ({"since": p["since"], "until": p["until"]}, p["images"]) for p in counts["periods"]
            ]
            if not counts["images"]:
                break
            taken.add(kind := rng.choice([kind for kind in offers if offers[kind]]))
            change, promised = rng.choice(offers[kind])
            asked |= change
            view = site.json("/explore", count=500, **asked)
            assert view["counts"]["images"] == promised
            assert [row.image_id for row in described.service.sql(view["sql"])][:500] == ids(view)
        file = csv.DictReader(io.StringIO(site.get("/api/explore/csv", **asked).text))
        assert [int(row["image_id"]) for row in file][:500] == ids(view)
    assert len(taken) == 6


@pytest.mark.parametrize("asked", [{}, {"concept": "dress"}, {"without": "dress"}])
def test_a_large_collections_counts_are_estimated(site, monkeypatch, asked):
    true = site.json("/explore", **asked)["counts"]["images"]
    monkeypatch.setattr(explore, "COUNTED_IN_FULL", 200)
    monkeypatch.setattr(explore, "SAMPLE", 80)
    counts = site.json("/explore", **asked)["counts"]
    assert not counts["exact"]
    assert counts["images"] == pytest.approx(true, rel=0.3)
    assert site.json("/explore", concept=["shoe", "blue"])["counts"]["exact"]


def test_bad_filters_are_told(site):
    for wrong in (
        {"value": "size"},
        {"value": r'["a", "\ud800"]'},
        {"folder": "\0"},
        {"concept": "\0"},
    ):
        site.get("/api/explore", 400, **wrong)
    site.get("/api/explore", 404, concept="drss")
    assert "Nearest names: dress" in site.get("/explore", concept="drss").text


def test_filtering_and_judging_together(described, site, visit):
    page = visit(site)
    follow(page.get_by_role("link", name="Explore"))
    follow(page.get_by_role("link", name="Next"))
    assert "start=96" in page.url
    follow(page.get_by_role("link", name="dress").first)
    follow(page.get_by_role("link", name=ODD))
    page.get_by_label("A concept to filter by").fill("blue")
    follow(page.get_by_label("Without this concept"))
    expect(page.locator(".chosen")).to_have_text(["dress", "not blue", f"size: {ODD}"])

    tiles = page.locator("#results .tile")
    before = tiles.evaluate_all("tiles => tiles.map((tile) => Number(tile.dataset.image))")
    page.get_by_role("button", name="Select to judge").click()
    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    with page.expect_navigation():
        page.get_by_role("button", name="No", exact=True).dblclick()
    expect(page.locator(".toast")).to_contain_text("Stored no to dress for 3")
    expect(page.locator("#total")).to_have_text(f"{len(before) - 3} images")
    judged = described.service.sql("SELECT image_id FROM cl.judgements WHERE NOT present")
    assert {row.image_id for row in judged} >= set(before[1:4])
