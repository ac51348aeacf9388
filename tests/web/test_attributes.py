import csv
import io
import json

import pytest
from playwright.sync_api import expect

from tests.shop import KINDS, make_shop, write_manifest
from tests.web.sites import follow, served


@pytest.fixture
def site(service, tmp_path):
    """A shop whose column `kind` is blank for every third product, and wrong for 0001."""
    shop = make_shop(tmp_path, products=120)
    for row in shop.rows:
        number = int(row["sku"][:4])
        row["kind"] = "Bag" if number == 1 else KINDS[number % 4].title() * (number % 3 > 0)
        del row["tags"]
    manifest, embeddings = write_manifest(tmp_path, shop.rows, shop.vectors)
    service.collection().ingest(manifest, embeddings=embeddings)
    with served(service, folders=[tmp_path]) as running:
        yield running


def answers(service):
    return dict(service.sql("SELECT key, value FROM cl.item_attributes WHERE source = 'person'"))


def test_from_a_column_to_the_completed_file(service, site, visit):
    page = visit(site)
    page.goto("/attributes")
    with page.expect_navigation():
        page.get_by_label("Column").select_option("kind")
    follow(page.get_by_role("button", name="Fill"))
    follow(page.get_by_role("link", name="See the result"))

    cards = page.locator(".valued")
    stored = page.locator('.valued[data-state=""]:not([data-answer=""])')
    keys = cards.evaluate_all("cards => cards.map((card) => card.dataset.key)")
    page.keyboard.type("nHat\nyy")
    expect(stored).to_have_count(3)
    page.keyboard.press("u")
    expect(stored).to_have_count(2)
    page.reload()
    expect(stored).to_have_count(2)
    assert answers(service).keys() == set(keys[:2])

    page.route("**/api/attribute/answer*", lambda route: route.abort())
    page.keyboard.press("y")
    expect(cards.nth(2)).to_contain_text("Not saved")
    page.unroute_all()

    follow(page.get_by_role("link", name="Contradicted"))
    expect(cards.first).to_contain_text("Stated Bag, looks Dress")
    cards.first.get_by_role("button", name="Dress").dblclick()
    expect(stored).to_have_count(1)

    page.get_by_text("Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The completed file").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    kinds = {row["sku"]: row["kind"] for row in rows}
    assert (kinds["0001"], kinds[keys[0]], kinds[keys[-1]]) == (
        "Dress",
        "Hat",
        KINDS[int(keys[-1][:4]) % 4].title(),
    )


def test_an_answer_is_safe_to_send_twice_and_a_stale_one_is_refused(service, site):
    service.collection().fill("kind")

    def put(value, seen):
        said = {"attribute": "kind", "key": "0003", "value": value, "seen": seen}
        return site.client.put("/api/attribute/answer", json=said)

    assert [put("shoe", None).json() for _ in range(2)] == [{"value": "Shoe"}] * 2
    assert put("Dress", None).status_code == 409
    assert [row.value for row in service.sql("TABLE cl.attribute_answers")] == ["Shoe"]

    view = site.json("/explore", value=json.dumps(["kind", "Shoe"]))
    shoes = {image["key"] for image in view["ranking"]["images"]}
    assert {"0002", "0003", "0006"} <= shoes  # Stated, answered and predicted.
    assert {row.key for row in service.sql(view["sql"])} == shoes
    groups = {group["name"]: group for group in site.json("/explore")["counts"]["attributes"]}
    assert {"name": "Shoe", "images": view["counts"]["images"]} in groups["kind"]["options"]

    service.collection().fill()
    for queue, listed in (("unsure", False), ("answered", True)):
        found = site.json("/attribute", name="kind", queue=queue)["questions"]
        assert ("0003" in [question["key"] for question in found]) == listed


def test_a_manifest_outside_the_named_folders_is_not_handed_out(service, site):
    service.collection().fill("kind")
    with served(service) as closed:
        closed.get("/api/attribute/completed", 404, name="kind")
        assert "0003,kind,Bag,predicted" in closed.get("/api/attributes/csv").text
