"""Browsing, searching and reviewing in Chromium."""

import base64
import re

import numpy as np
from playwright.sync_api import expect

from tests.shop import make_shop, write_manifest
from tests.web.sites import follow, served

DROP = """([content, name]) => {
    const dataTransfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def shown(page, selector):
    expect(page.locator(selector).first).to_be_visible()
    return page.eval_on_selector_all(selector, "all => all.map(one => +one.dataset.image)")


def test_from_the_gallery_down_a_ranking_to_an_image(visit, site, shop):
    page = visit(site, permissions=["clipboard-read", "clipboard-write"])
    assert page.url == f"{site.origin}/"
    page.get_by_label("Filter concepts").fill("flo")
    expect(page.locator(".card")).to_have_count(1)
    follow(page.locator(".card"))
    expect(page.locator("h1")).to_have_text("floral")
    expect(page.locator(".histogram .threshold")).to_contain_text("matches from")
    assert shown(page, "#negatives .tile")

    page.get_by_label("Copy the SQL").first.click()
    expect(page.locator(".toast")).to_have_text("Copied.")
    copied = shop.service.sql(page.evaluate("navigator.clipboard.readText()"))
    assert shown(page, "#ranking .tile")[:60] == [row.image_id for row in copied]

    for last in (59, 119, 179):
        page.locator("#ranking .tile").nth(last).scroll_into_view_if_needed()
    best = shop.photos.top_images("floral", 180)
    assert shown(page, "#ranking .tile")[:180] == [row.image_id for row in best]
    expect(page.locator(".divider")).to_have_count(1)

    follow(page.locator("#ranking .tile").first)
    expect(page.locator("#details")).to_contain_text(best[0].key)
    page.locator("#similar").scroll_into_view_if_needed()
    assert shown(page, "#similar .tile")[0] == shop.photos.similar_images(best[0].image_id)[0][0]
    with page.expect_response(re.compile("/api/judgements")):
        page.get_by_label("No, it does not show floral").click()
    assert best[0].image_id not in [row.image_id for row in shop.photos.match("floral", k=None)]


def test_search_by_words_and_by_key(visit, service, ingest_catalogue):
    titles = {row["sku"]: row["title"] for row in ingest_catalogue("siglip2")}
    with served(service) as site:
        page = visit(site)
        page.keyboard.press("/")
        page.keyboard.type("wrist watch\n")
        best = shown(page, "#results .tile")[:5]
        assert all("Watch" in titles[service.collection().key_of(image_id)] for image_id in best)
        page.get_by_label("Search images").fill(service.collection().key_of(best[0]))
        page.keyboard.press("Enter")
        assert shown(page, "#item .tile") == best[:1]


def test_search_by_a_dropped_or_chosen_file(visit, service, ingest_catalogue):
    rows = ingest_catalogue("dinov2")
    with served(service) as site:
        page = visit(site)
        page.evaluate(DROP, [base64.b64encode(b"words").decode(), "notes.jpg"])
        expect(page.locator(".toast")).to_contain_text("Not an image")
        page.evaluate(DROP, [base64.b64encode(rows[7]["image"].read_bytes()).decode(), "a.jpg"])
        assert service.collection().key_of(shown(page, "#results .tile")[0]) == rows[7]["sku"]

        page.goto("/search")
        with page.expect_file_chooser() as chooser:
            page.locator(".dropzone").click()
        chooser.value.set_files(rows[40]["image"])
        assert service.collection().key_of(shown(page, "#results .tile")[0]) == rows[40]["sku"]


def test_an_image_shows_where_its_concepts_are(visit, service, ingest_catalogue):
    watches = [row["sku"] for row in ingest_catalogue("dinov2") if "Watch" in row["title"]]
    service.collection().define("watch", like=watches[:5])
    best = service.collection().top_images("watch", 1)[0]
    with served(service) as site:
        page = visit(site)
        page.goto(f"/images/{best.image_id}")
        page.get_by_role("button", name="Show where").click()
        expect(page.locator(".boxes text").last).to_have_text("watch")
        [stored] = service.sql("SELECT * FROM cl.detections ORDER BY score DESC LIMIT 1")
        assert float(page.locator(".boxes rect").last.get_attribute("x")) == stored.x1
        expect(page.get_by_role("button", name="Show where")).to_be_visible()
        page.get_by_label("No, it does not show watch").click()
        expect(page.locator(".boxes text").last).to_be_hidden()
        page.get_by_label("Boxes").uncheck()
        expect(page.locator(".boxes")).to_be_hidden()


def test_review_by_keyboard_and_in_bulk(visit, site, shop):
    def said():
        """On the images in the list. A variant with the same picture shares the judgement."""
        judged = shop.service.sql("SELECT image_id, present FROM cl.judgements")
        return {image_id: present for image_id, present in judged if image_id in listed}

    def after(action):
        with page.expect_response(re.compile("/api/judgements")):
            action()
        return said()

    page = visit(site)
    follow(page.get_by_role("link", name="Review"))
    page.get_by_label("Kind of issue").select_option("missing")
    page.wait_for_url(re.compile("issue=missing"))
    expect(page.locator(".suggestion .doubtful")).to_have_count(0)
    follow(page.get_by_label("See all for floral"))
    first, second, *_ = listed = shown(page, ".suggestion")
    assert after(lambda: page.keyboard.press("y")) == {first: True}
    assert after(lambda: page.keyboard.press("n")) == {first: True, second: False}
    assert after(lambda: page.keyboard.press("u")) == {first: True}
    accepted = after(page.get_by_role("button", name="Accept those in view").click)
    assert len(accepted) > 3
    assert all(accepted.values())
    assert after(page.get_by_role("button", name="Undo").click) == {first: True}


def test_names_captions_and_keys_stay_text_on_every_page(visit, service, tmp_path):
    name = "<i>a/../b</i> 'c' \"d\" \\e?f=#&amp;{{7*7}}%s"
    made = make_shop(tmp_path, products=60)
    rows = [
        {
            "sku": name + row["sku"],
            "image": name + row["image"],
            "tags": row["tags"].replace("shirt", name.replace(";", "")),
            name: name,
        }
        for row in made.rows
    ]
    manifest, embeddings = write_manifest(tmp_path, rows, np.array(made.vectors))
    photos = service.collection(name)
    photos.learn(manifest, embeddings=embeddings, tag_separator=";")
    [concept] = [row.concept for row in photos.concepts() if "7*7" in row.concept]

    with served(service) as site:
        page = visit(site, viewport={"width": 360, "height": 740})

        def check(text):
            expect(page.locator("main")).to_contain_text(text)
            assert page.locator("i").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 360

        check(name)
        follow(page.locator(".card", has_text=concept))
        expect(page.locator("h1")).to_have_text(concept)
        check(concept)
        for query in page.locator("#sql code").all_text_contents():
            assert service.sql(query)[0].key.startswith(name)
        page.get_by_role("button", name="Teach it better").click()
        expect(page.locator(".question").first).to_be_visible()
        check(concept)
        page.locator("#live .tile").first.click()
        expect(page.locator("#details")).to_contain_text(name)
        check(concept)
        page.get_by_label("Answering as").fill(name)
        with page.expect_response(re.compile("/api/judgements")):
            page.locator(".recognised .yes").first.click()
        for section, text in (
            ("Teach", concept),
            ("Review", "Review"),
            ("History", f"{name}, today"),
            ("Status", name),
        ):
            page.goto(f"/{section.lower()}")
            expect(page.locator("h1")).to_contain_text(section)
            check(text)


def test_a_concept_is_renamed_hidden_or_deleted_on_its_page(visit, site, shop):
    shop.photos.define("mine", like=[1])
    page = visit(site)
    page.on("dialog", lambda question: question.accept())
    page.goto("/concept?name=floral")
    page.get_by_role("button", name="Rename or hide").click()
    page.get_by_label("Name", exact=True).fill("blue")
    page.keyboard.press("Enter")
    expect(page.locator("#editing .bad")).to_contain_text("already")
    page.get_by_label("Name", exact=True).fill("Flowery")
    follow(page.get_by_role("button", name="Rename", exact=True))
    expect(page.locator("h1")).to_have_text("flowery")

    for name, action in (("flowery", "hide"), ("mine", "delete")):
        page.goto(f"/concept?name={name}")
        page.get_by_role("button", name=f"Rename or {action}").click()
        follow(page.get_by_role("button", name=f"{action} it"))
        assert name not in [row.concept for row in shop.photos.concepts()]


def test_the_gallery_has_categories_and_precision(visit, site, shop):
    check = shop.photos.spot_check("blue")
    check.label({row.image_id: place < 3 for place, row in enumerate(check.next(4))})
    page = visit(site)
    page.get_by_role("radio", name="Colours").check()
    page.wait_for_url(re.compile("category=colour"))
    page.reload()
    expect(page.locator(".card")).to_have_text([re.compile(r"blue.*75% checked", re.DOTALL)])
    follow(page.locator(".card"))
    [estimate] = [row.estimated_precision for row in shop.photos.quality() if row.concept == "blue"]
    expect(page.locator("#quality")).to_contain_text(f"Estimated{min(estimate, 0.99):.0%}")
    expect(page.locator("#quality")).to_contain_text("19% to 99%")


def test_discovered_groups_are_named_in_the_gallery(visit, service, tmp_path):
    made = make_shop(tmp_path, products=120)
    bare = [{"sku": row["sku"], "image": row["image"]} for row in made.rows]
    manifest, embeddings = write_manifest(tmp_path, bare, made.vectors)
    service.collection().ingest(manifest, embeddings=embeddings)
    service.collection().discover()
    with served(service) as site:
        page = visit(site)
        page.get_by_label("What group 1 shows").fill("Summer")
        page.keyboard.press("Enter")
        expect(page.locator(".toast")).to_contain_text("Renamed")
        unnamed = site.json("/concepts", category="unnamed")["concepts"]
        assert {card["name"] for card in unnamed} == {
            row.concept for row in service.collection().concepts()
        } - {"summer"}
        assert site.json("/concept", name="summer")["kind"] == "discovered"


def test_a_sessions_controls_are_in_view_and_uncovered_at_any_width(visit, site, shop):
    page = visit(site)
    for session, controls in (
        (shop.photos.feedback(concept="floral"), ["#save", "[data-teach]"]),
        (shop.photos.spot_check("floral"), ["#precision", "[data-teach]"]),
    ):
        page.goto(f"/teach/{session.session_id}")
        for width in (390, 1024, 1280):
            page.set_viewport_size({"width": width, "height": 760})
            for control in (*controls, "#next"):
                expect(page.locator(control)).to_be_in_viewport(ratio=1)
                page.locator(control).click(trial=True)
