"""No answer is lost or invented, whatever the timing and whoever else is at work."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from cl_service.store import collections
from tests.web.lessons import Lesson
from tests.web.sites import follow


def open_session(visit, site, shop, session):
    lesson = Lesson(visit(site), shop)
    lesson.page.goto(f"/teach/{session.session_id}")
    return lesson, lesson.page, lesson.questions(session.status().rounds)


def pick(page, *image_ids):
    for image_id in image_ids:
        page.locator(f".question[data-image='{image_id}'] .pick").click()


def answers(session):
    return {row.image_id: row.relevant for row in session.judged() if row.round}


def judged(shop, concept="floral"):
    query = "SELECT image_id, present FROM cl.judgements WHERE concept = %s"
    return dict(shop.service.sql(query, [concept]))


@pytest.fixture
def session(shop):
    return shop.photos.feedback(text="floral")


def test_a_second_click_or_key_answers_no_unseen_round(visit, site, shop, session):
    lesson, page, asked = open_session(visit, site, shop, session)
    pick(page, asked[0])
    page.locator("#next").dblclick()
    lesson.questions(1)
    # Both come at the very moment when the next round appears, however slow the machine is.
    page.evaluate("""() => new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => {
        document.querySelector("#next").click();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    }, 100))).observe(document.querySelector("#questions"), { childList: true })""")
    lesson.type_round(1)
    expect(page.locator("#next")).to_be_enabled()
    assert session.status().rounds == 2


def test_a_picture_that_never_appeared_is_no_no(visit, site, shop, session):
    broken = session.next(12)[3].image_id
    page = visit(site)
    page.route(f"**/api/images/{broken}/picture", lambda route: route.abort())
    page.goto(f"/teach/{session.session_id}")
    expect(page.locator("#tally")).to_have_text("0 yes, 11 no")
    page.locator("#next").click()
    expect(page.locator("#counts")).to_contain_text("1 round")
    assert len(answers(session)) == 11
    assert broken not in answers(session)


def test_a_stale_page_is_told_and_overwrites_nothing(visit, site, shop, session):
    first, page, asked = open_session(visit, site, shop, session)
    second, stale, _ = open_session(visit, site, shop, session)
    pick(page, *asked[:8])
    page.keyboard.press("Enter")
    first.questions(1)
    pick(stale, asked[0], asked[11])
    stale.keyboard.press("Enter")
    expect(stale.locator("#news")).to_contain_text("in place of 1 of your marks")
    assert answers(session) == {image_id: image_id in asked[:8] for image_id in asked}

    second.type_round(1)
    page.keyboard.press("u")
    expect(page.locator("#news")).to_contain_text("has changed")
    with page.expect_event("dialog") as asking:
        page.once("dialog", lambda question: question.dismiss())
        page.keyboard.press("u")
    assert "not sent from this browser" in asking.value.message
    assert session.status().rounds == 2


def test_a_lost_response_and_a_late_key(visit, site, shop, session):
    def lose(route):
        route.fetch()
        route.abort()

    lesson, page, asked = open_session(visit, site, shop, session)
    state = session.state
    page.route("**/rounds?*", lose, times=1)
    pick(page, asked[0])
    page.keyboard.press("Enter")
    asked = lesson.questions(1)
    again = {"verdicts": answers(session), "seen": state}
    assert site.post(f"/sessions/{session.session_id}/rounds", again)["session"]["rounds"] == 1

    def type_meanwhile(route):
        page.keyboard.press("y")
        route.continue_()

    page.route("**/rounds?*", type_meanwhile, times=1)
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    lesson.questions(3)
    assert [image_id for image_id in asked if answers(session)[image_id]] == [asked[1]]

    with ThreadPoolExecutor() as pool:
        path, seen = f"/api/sessions/{session.session_id}/undo", {"seen": session.state}
        undone = pool.map(lambda _: site.client.post(path, json=seen).status_code, range(2))
    assert sorted(undone) == [200, 409]


def test_marks_outlast_a_closed_tab_an_undo_and_a_refused_name(visit, site, shop, session):
    _, page, asked = open_session(visit, site, shop, session)
    pick(page, *asked[:2])
    lesson = Lesson(page.context.new_page(), shop)
    page.close()
    page = lesson.page
    page.goto(f"/teach/{session.session_id}")
    expect(page.locator("#tally")).to_have_text("2 yes, 10 no")
    page.keyboard.press("Enter")
    lesson.questions(1)
    page.keyboard.press("u")
    lesson.questions(0)
    page.reload()
    expect(page.locator("#tally")).to_have_text("2 yes, 10 no")
    page.keyboard.press("a")
    page.keyboard.press("a")
    pick(page, *asked[:2])

    lesson.save("shirt")
    expect(page.locator("#saving .bad")).to_contain_text("taken")
    assert answers(session) == {}
    page.get_by_label("Name").fill("mine")
    follow(page.locator("#saving .primary"))
    assert answers(session) == dict.fromkeys(asked[:2], True)


def test_review_answers_wait_visibly_while_the_collection_is_locked(visit, site, shop):
    page = visit(site)
    page.goto("/review/label?label=floral")
    page.get_by_label("Answering as").fill("Zoë")
    page.keyboard.press("Enter")
    with collections.writing(shop.service.database, shop.photos.record.collection_id):
        for _ in range(7):
            page.keyboard.press("y")
        for _ in range(30):
            page.keyboard.down("n")  # Held down, so all but the first are repeats.
        expect(page.locator(".suggestion[data-pending]")).to_have_count(8)
        expect(page.locator(".unsent")).to_contain_text("8 answers are not stored yet")
        follow(page.get_by_role("link", name="Teach", exact=True))
        expect(page.locator(".unsent")).to_be_visible()
    expect(page.locator(".unsent")).to_be_hidden()
    history = shop.service.sql(
        "SELECT present, author FROM cl.judgement_history ORDER BY judged_at"
    )
    assert history == [(True, "Zoë")] * 7 + [(False, "Zoë")]


def test_an_answer_does_not_replace_one_that_its_page_never_showed(visit, site, shop):
    best = shop.photos.top_images("floral", 1)[0].image_id
    page = visit(site)
    page.goto(f"/images/{best}")
    shop.photos.judge("floral", {best: True})
    page.get_by_label("No, it does not show floral").click()
    expect(page.locator(".toast")).to_contain_text("Not stored")
    assert judged(shop)[best] is True
    with page.expect_response("**/api/judgements?*"):
        page.get_by_role("button", name="Use mine").click()
    assert judged(shop)[best] is False
    assert shop.service.sql("SELECT DISTINCT author FROM cl.judgements") == [(None,)]


def test_an_answer_on_a_label_that_has_been_merged_is_refused(site, shop):
    shop.photos.merge_labels("striped", into="floral")
    shop.photos.rename_label("blue", "navy")
    said = {"verdicts": {1: False}, "seen": {1: None}}
    site.post("/judgements", said | {"concept": "striped"}, 409)
    for _ in range(2):
        site.post("/judgements", said | {"concept": "blue"}, 204)
    assert shop.service.sql("SELECT concept FROM cl.judgement_history") == [("navy",)]


def test_undo_gives_other_peoples_answers_back(shop, monkeypatch):
    session = shop.photos.feedback(concept="floral")
    earlier, later = (row.image_id for row in session.next(2))
    monkeypatch.setenv("CL_AUTHOR", "reviewer")
    shop.photos.judge("floral", {earlier: True})
    monkeypatch.setenv("CL_AUTHOR", "teacher")
    session.label({earlier: False, later: False})
    session.skip(earlier)
    assert judged(shop)[earlier] is True
    session.undo()
    assert judged(shop)[earlier] is False
    monkeypatch.setenv("CL_AUTHOR", "reviewer")
    shop.photos.judge("floral", {later: True})
    session.undo()
    assert judged(shop).items() >= {earlier: True, later: True}.items()
    assert shop.service.sql("SELECT DISTINCT author FROM cl.judgements") == [("reviewer",)]


def test_saving_under_another_name_leaves_the_original(site, shop):
    earlier = shop.photos.top_images("bag", 90)[-1].image_id
    shop.photos.judge("bag", {earlier: True})
    before = judged(shop, "bag"), shop.photos.match("bag", k=None)
    session = shop.photos.feedback(concept="bag")
    assert "changes the live concept" in site.get(f"/teach/{session.session_id}").text
    session.label({row.image_id: "blue" in shop.truth[row.key] for row in session.ranking(30)[2:]})
    assert len(shop.photos.match("bag", k=None)) < len(before[1])
    site.post(f"/sessions/{session.session_id}/save", {"name": "blue bags"})
    assert (judged(shop, "bag"), shop.photos.match("bag", k=None)) == before

    saved = judged(shop, "blue bags")
    assert earlier not in saved
    session.save("copy")
    assert judged(shop, "blue bags") == judged(shop, "copy") == saved
    other = shop.photos.feedback(text="shoe").session_id
    refusal = site.post(f"/sessions/{other}/save", {"name": "copy"}, 409)["detail"]
    assert f"deletes its {site.json('/concept', name='copy')['judgements']} judgements" in refusal


def test_a_spot_check_of_a_deleted_concept_says_so(visit, site, shop):
    shop.photos.define("mine", text="floral")
    _, page, asked = open_session(visit, site, shop, check := shop.photos.spot_check("mine"))
    shop.photos.remove_concept("mine")
    pick(page, asked[0])
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_contain_text("deleted")
    expect(page.locator("#precision")).to_have_count(0)
    assert answers(check) == {}
