"""Teaching in Chromium, by mouse and by keyboard alone."""

import re

from playwright.sync_api import expect

from tests.web.lessons import Lesson
from tests.web.sites import served


def tab_to(page, words):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent.trim()") == words:
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {words!r}")


def test_a_concept_taught_by_mouse_answers_in_sql(visit, site, shop):
    lesson = Lesson(page := visit(site), shop)
    page.goto(f"/images/{lesson.wanted[0]}")
    page.get_by_role("button", name="Teach from this").click()
    for number in range(3):
        lesson.click_round(number)
    lesson.save("Floral")
    expect(page.get_by_role("alert")).to_contain_text("learnt from labels")
    page.get_by_label("Name").fill("Garden party")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("garden party")

    best = shop.service.sql("SELECT image_id FROM cl.top_images('garden party', 20)")
    assert sum(row.image_id in lesson.wanted for row in best) >= 17
    page.get_by_role("link", name="Concepts", exact=True).click()
    expect(page.locator(".card").first).to_contain_text("garden party")


def test_teaching_by_keyboard_alone_with_undo_and_resume(visit, site, shop):
    lesson = Lesson(page := visit(site), shop)
    page.keyboard.press("/")
    page.keyboard.type("floral dress\n")
    expect(page.locator("#results .tile").first).to_be_visible()
    tab_to(page, "Teach this")
    lesson.type_round(0)

    asked = lesson.questions(1)
    for key in ("s", "ArrowDown", "Space", "Enter"):
        page.keyboard.press(key)
    lesson.questions(2)
    said = {row.image_id: row.relevant for row in shop.photos.session().judged() if row.round == 2}
    assert said == dict.fromkeys(asked, False) | {asked[0]: None, asked[5]: True}
    page.keyboard.press("u")
    assert sorted(lesson.questions(1)) == sorted(asked)
    expect(page.locator(".question[data-mark=yes]")).to_have_attribute("data-image", str(asked[5]))

    with served(shop.service) as restarted:
        lesson = Lesson(page := visit(restarted), shop)
        page.goto("/teach")
        page.get_by_role("link", name=re.compile("floral dress")).press("Enter")
        assert lesson.questions(1) == asked
        lesson.type_round(1)
        tab_to(page, "Save as a concept")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("floral dress")
    assert shop.photos.top_images("floral dress", 1)[0].image_id in lesson.wanted


def test_two_people_teach_at_once_and_neither_overwrites_the_other(visit, site, shop):
    lessons = [Lesson(visit(site), shop, looks) for looks in (["blue", "bag"], ["striped", "shoe"])]
    for lesson in lessons:
        lesson.page.goto(f"/search?like={lesson.wanted[0]}")
        lesson.page.get_by_role("button", name="Teach this").click()
    for lesson in lessons:
        lesson.type_round(0)
    first, second = lessons
    first.save("favourite")
    expect(first.page.locator("h1")).to_have_text("favourite")
    second.save("favourite")
    expect(second.page.get_by_role("button", name="Replace it")).to_be_visible()
    second.page.get_by_label("Name").fill("other")
    second.page.keyboard.press("Enter")
    expect(second.page.locator("h1")).to_have_text("other")
    for name, lesson in (("favourite", first), ("other", second)):
        assert {row.image_id for row in shop.photos.top_images(name, 5)} <= set(lesson.wanted)


def test_a_spot_check_and_a_correction_in_the_live_ranking(visit, site, shop):
    lesson = Lesson(page := visit(site), shop, ["floral"])
    page.goto("/concept?name=floral")
    page.get_by_role("button", name="Spot check").click()
    right = len(set(lesson.questions(0)) & set(lesson.wanted))
    lesson.click_round(0)
    expect(page.locator("#precision")).to_contain_text(f"{right} of 12 were right")

    page.get_by_role("button", name="Teach it better").click()
    lesson.questions(0)
    tile = page.locator("#live .tile[data-mark='']").first
    image_id = int(tile.get_attribute("data-image"))
    tile.hover()
    tile.get_by_label("No", exact=True).click()
    lesson.questions(1)
    assert image_id not in [row.image_id for row in shop.photos.match("floral", k=None)]


def test_sessions_start_from_an_upload_or_nothing_and_can_be_discarded(service, ingest_catalogue):
    row = ingest_catalogue("dinov2")[3]
    with served(service) as site:
        upload = site.client.post("/api/uploads", content=row["image"].read_bytes()).json()
        path = f"/sessions/{site.post('/sessions', upload)['session_id']}"
        assert site.json(path)["ranking"][0]["key"] == row["sku"]
        site.post(f"{path}/save", {"name": "mine"})

        path = f"/sessions/{site.post('/sessions', {})['session_id']}"
        first = site.json(path)["questions"][0]["image_id"]
        site.post(f"{path}/undo", status=400)
        site.post(f"{path}/save", {"name": "nothing yet"}, 400)
        site.post(f"{path}/rounds", {"verdicts": {first: True}})
        site.post(f"{path}/save", {"name": "mine"}, 409)
        assert site.post(f"{path}/save", {"name": "mine", "replace": True})["concept"] == "mine"

        path = f"/sessions/{site.post('/sessions', {})['session_id']}"
        assert site.client.delete(f"/api{path}").status_code == 204
        site.get(f"/api{path}", 404)
        assert len(site.json("/sessions")["sessions"]) == 2
