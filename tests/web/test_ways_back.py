"""What is done in the browser can be seen and taken back there, and a page can be returned to."""

import re

from playwright.sync_api import expect

from tests.web.sites import follow, served


def names(shop):
    return {row.concept for row in shop.photos.concepts()}


def test_hiding_and_merging_are_offered_listed_and_undone(visit, site, shop):
    before = names(shop)
    page = visit(site)
    page.on("dialog", lambda question: question.accept())
    page.goto("/concept?name=striped")
    page.get_by_role("button", name="Rename or hide").click()
    follow(page.get_by_role("button", name="Hide it"))
    assert names(shop) == before - {"striped"}
    follow(page.locator(".toast").get_by_role("button", name="Undo"))
    expect(page.locator("h1")).to_have_text("striped")

    for button in ("Cancel", "Merge into it"):
        page.get_by_role("button", name="Rename or hide").click()
        expect(page.locator("#editing .bad")).to_be_empty()
        page.get_by_label("Name", exact=True).fill("floral")
        page.get_by_role("button", name="Rename", exact=True).click()
        expect(page.locator("#editing .bad")).to_contain_text("already")
        page.get_by_role("button", name=button).click()
    expect(page.locator("h1")).to_have_text("floral")
    # A page that still shows `striped` must not hide what that has become.
    site.post("/concept/hide", {"name": "striped", "exact": True}, 409)

    page.goto("/merges")
    page.get_by_label("Label to merge", exact=True).fill("shoe")
    page.get_by_label("Label to merge it into").fill("bag")
    follow(page.get_by_role("button", name="Merge", exact=True))
    assert names(shop) == before - {"striped", "shoe"}
    page.goto("/history")
    for change in ("Merged striped into floral", "Merged shoe into bag"):
        follow(page.locator("#changes li", has_text=change).get_by_role("button"))
    assert names(shop) == before


def test_undoing_a_change_twice_undoes_no_other(site, shop):
    for old, new in (("floral", "flowery"), ("flowery", "blooming")):
        shop.photos.rename_label(old, new)
    second, first = site.json("/history/changes")
    site.post("/history/changes/undo", first, 409)
    for _ in range(2):
        site.post("/history/changes/undo", second, 204)
    assert site.json("/history/changes") == [first]


def test_a_rejection_is_on_its_image_and_in_the_history(visit, site, shop):
    def said():
        return shop.service.sql("SELECT present FROM cl.judgements WHERE image_id = %s", [worst])

    worst = shop.photos.top_images("floral", None)[-1].image_id
    shop.photos.judge("floral", {worst: True})
    shop.photos.judge("floral", {worst: False})
    shop.photos.train()
    page = visit(site)
    page.goto(f"/images/{worst}")
    expect(page.get_by_label("No, it does not show floral")).to_have_attribute(
        "aria-pressed", "true"
    )
    page.goto("/history?text=floral")
    page.get_by_role("button", name="Take back", exact=True).first.click()
    expect(page.locator(".taken-back")).to_have_count(1)
    assert said() == [(True,)]
    follow(page.get_by_role("button", name="Say again"))
    assert said() == [(False,)]
    assert len(site.json("/history/answers")["answers"]) == 3
    assert site.json("/history/answers", text="shoe")["answers"] == []
    site.post("/history/answers/undo", {"judgement_ids": [999]}, 404)


def test_back_and_reload_return_to_the_place_with_todays_counts(visit, site, shop):
    """Playwright runs Chromium without its page cache."""
    page = visit(site)
    page.goto("/concept?name=shirt")
    before = site.json("/concept", name="shirt")["histogram"]["matches"]
    tiles = page.locator("#ranking .tile")
    for place in (59, 119, 179, 189):
        tiles.nth(place).evaluate("tile => tile.scrollIntoView()")
    page.wait_for_url(re.compile(r"#at=1[89]\d"))
    page.reload()
    expect(tiles.nth(189)).to_be_in_viewport()

    tiles.nth(70).evaluate("tile => tile.scrollIntoView()")
    follow(tiles.nth(70))
    page.get_by_label("No, it does not show shirt").click()
    page.go_back()
    expect(tiles.nth(70).locator(".mark.no")).to_be_in_viewport()
    count = site.json("/concept", name="shirt")["histogram"]["matches"]
    expect(page.locator(".heading")).to_contain_text(f"{count} images match")
    assert count < before


def test_the_token_form_leads_back_to_the_page(visit, site):
    page = visit(site)
    page.context.clear_cookies()
    page.goto("/concept?name=floral")
    page.get_by_label("Token").fill("wrong")
    follow(page.get_by_role("button", name="Open"))
    expect(page.locator("main")).to_contain_text("not the token")
    page.get_by_label("Token").fill(f"{site.origin}/?token={site.token}")
    follow(page.get_by_role("button", name="Open"))
    assert page.url == f"{site.origin}/concept?name=floral"
    lower_case = {"Authorization": f"bearer {site.token}"}
    assert site.client.get("/api/status", headers=lower_case).status_code == 200


def test_status_says_when_the_server_is_gone(visit, shop):
    with served(shop.service) as site:
        page = visit(site)
        page.clock.install()
        page.goto("/status")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
