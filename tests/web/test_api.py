"""The JSON routes say what the SQL says."""

import time

import numpy as np
import pytest

from cl_service import errors
from cl_service.api.collection import Collection
from cl_service.store.pages import details
from cl_service.store.training.concepts import Draft
from cl_service.workflows.training import scoring
from tests.shop import make_shop, write_manifest
from tests.web.sites import served


def ids(images):
    return [image["image_id"] if isinstance(image, dict) else image.image_id for image in images]


def all_pages(site, path, field, **query):
    found, start = [], 0
    while start is not None:
        page = site.json(path, start=start, **query)
        found, start = found + page[field], page["next"]
    return found


def test_the_gallery_pages_filters_and_forgives_typing(site, shop):
    cards = all_pages(site, "/concepts", "concepts", order="name", count=3)
    assert [card["name"] for card in cards] == sorted(c.concept for c in shop.photos.concepts())
    assert {c["name"] for c in site.json("/concepts", text="SH")["concepts"]} == {"shirt", "shoe"}
    assert site.json("/concepts", text="%")["concepts"] == []
    mistyped = site.json("/concepts", text="florral")
    assert (mistyped["total"], mistyped["concepts"][0]["name"]) == (0, "floral")
    assert site.json("/concepts")["concepts"][-1]["name"] == "sale"
    assert site.json("/concept", name="sale")["histogram"]["matches"] == 0
    assert "cannot be told from the pictures" in site.get("/concept", name="sale").text


def test_a_montage_repeats_no_photo_and_obeys_people(site, shop):
    def montage():
        return site.json("/concepts", text="bag")["concepts"][0]["montage"]

    first = shop.photos.top_images("bag", 1)[0].image_id
    assert montage()[0] == first
    assert len({site.json(f"/images/{image_id}")["path"] for image_id in montage()}) == 5
    site.post("/judgements", {"concept": "bag", "verdicts": {first: False}}, 204)
    assert first not in montage()
    assert site.json("/concept", name="bag")["hardest_negatives"][0]["image_id"] == first


def test_a_ranking_in_pages_is_the_one_that_its_sql_gives(site, shop):
    ranked = all_pages(site, "/concept/images", "images", name="Florals", count=200)
    assert ids(ranked) == ids(shop.photos.top_images("floral", None))
    concept = site.json("/concept", name="floral")
    on_screen = site.json("/concept/images", name="floral")["images"]
    assert ids(shop.service.sql(concept["ranking_sql"])) == ids(on_screen)
    keys = {row.key for row in shop.photos.match("floral", k=None)}
    assert {row.key for row in shop.service.sql(concept["matches_sql"])} == keys


def test_hardest_negatives_are_the_best_images_without_the_label(site, shop):
    tagged = set(ids(shop.service.sql("SELECT image_id FROM cl.labels WHERE label = 'floral'")))
    untagged = [i for i in ids(shop.photos.top_images("floral", 100)) if i not in tagged]
    assert set(ids(site.json("/concept", name="floral")["hardest_negatives"])) == set(untagged[:8])


def test_the_histogram_is_exact_when_small_and_close_when_sampled(site, shop, monkeypatch):
    histogram = site.json("/concept", name="shirt")["histogram"]
    scores = [row.score for row in shop.photos.top_images("shirt", None)]
    assert histogram["counts"] == pytest.approx(np.histogram(scores, histogram["edges"])[0], abs=2)
    matches = len(shop.photos.match("shirt", k=None))
    assert (histogram["matches"], histogram["exact"]) == (matches, True)

    monkeypatch.setattr(details, "BEST", 30)
    monkeypatch.setattr(details, "_SAMPLE", 240)
    for small in (10_000, 100):
        monkeypatch.setattr(details, "_SMALL_COLLECTION", small)
        sampled = site.json("/concept", name="shirt")["histogram"]
        assert not sampled["exact"]
        assert sampled["matches"] == pytest.approx(matches, rel=0.6)
        assert sum(sampled["counts"]) == pytest.approx(len(scores), rel=0.6)


def test_each_look_has_its_own_pictures_and_an_exact_ranking(site, shop):
    weights = shop.service.sql(
        "SELECT weights, bias FROM cl.detectors WHERE concept IN ('bag', 'shoe') AND subconcept = 0"
        " ORDER BY concept"
    )
    looks = [
        {"detector": number, "title": title, "context": [title], "positives": 9 - number}
        for number, title in enumerate(("bag", "shoe"))
    ]
    vectors = np.array([row.weights.to_numpy() for row in weights])
    biases = np.array([row.bias for row in weights])
    draft = Draft("leather", "leather", "defined", vectors, biases, 0.0, 17, subconcepts=looks)
    scoring.publish(shop.service.database, shop.photos.record.collection_id, [draft])

    concept = site.json("/concept", name="leather (shoe)")
    assert (concept["name"], concept["subconcept"]) == ("leather", "leather (shoe)")
    exact = "SELECT image_id FROM cl.images ORDER BY cl.score(image_id, %s) DESC, 1 LIMIT %s"
    for look in concept["subconcepts"]:
        assert look["montage"] == ids(shop.service.sql(exact, [look["name"], 2]))
        for k in (5, 60, 400):
            ranked = site.json("/concept/images", name=look["name"], count=k)["images"]
            assert ids(ranked) == ids(shop.service.sql(exact, [look["name"], k]))
    assert "leather (bag)" in site.get("/concept", name="leather").text


def test_an_image_has_its_labels_concepts_attributes_and_siblings(site, shop):
    [first, *others] = ids(
        shop.service.sql("SELECT * FROM cl.images WHERE key = '0005' ORDER BY 1")
    )
    image = site.json(f"/images/{first}")
    assert image["attributes"] == {"listed": "2026-06-15"}
    assert {"label": "dress", "kind": "tag", "is_concept": True} in image["labels"]
    matched = [row.concept for row in shop.service.sql(image["sql"])]
    assert [seen["concept"] for seen in image["concepts"]] == matched
    assert ids(image["same_key"]) == others
    similar = all_pages(site, "/search", "images", like=first, count=500)
    assert ids(similar[:20]) == ids(shop.photos.similar_images(first, 20))


def test_review_lists_the_open_issues_and_corrections_reach_training(site, shop):
    def listed(**query):
        found = all_pages(site, "/label/issues", "issues", label="floral", count=4, **query)
        assert [one["confidence"] for one in found] == sorted(
            (one["confidence"] for one in found), reverse=True
        )
        return {(one["image"]["image_id"], one["issue"]) for one in found}

    issues = shop.photos.label_issues("floral", k=None)
    files = dict(shop.service.sql("SELECT image_id, path FROM cl.images"))
    in_sql = listed()
    assert in_sql < {(row.image_id, row.issue) for row in issues}
    assert sorted(files[image_id] for image_id, _ in in_sql) == sorted(
        {files[row.image_id] for row in issues}
    )
    missing = listed(issue="missing")
    assert missing
    assert missing == {pair for pair in in_sql if pair[1] == "missing"}
    assert "floral" in [label["label"] for label in all_pages(site, "/issues", "labels")]

    verdicts = {image_id: True for image_id, _ in missing}
    site.post("/judgements", {"concept": "floral", "verdicts": verdicts}, 204)
    assert listed() == in_sql - missing
    site.post("/train", status=202)
    while "data-running" in site.get("/parts/status").text:
        time.sleep(0.1)
    job = site.json("/status")["jobs"][0]
    assert (job["kind"], job["state"]) == ("train", "done")
    relearnt = shop.service.sql("SELECT concept FROM cl.concepts WHERE version > 1")
    assert [row.concept for row in relearnt] == ["floral"]
    assert set(verdicts) <= set(ids(shop.photos.match("floral", k=None)))


def test_applied_concepts_show_the_images_of_the_collection_in_view(shop, tmp_path):
    arrivals = make_shop(tmp_path, products=40, seed=5, prefix="new-")
    shop.service.collection("arrivals").ingest(arrivals.manifest, embeddings=arrivals.embeddings)
    shop.service.collection("arrivals").apply("default")
    with served(shop.service, collection="arrivals") as site:
        [card] = site.json("/concepts", text="bag")["concepts"]
        assert site.json(f"/images/{card['montage'][0]}")["collection"] == "arrivals"
        assert site.json("/concept", name="bag")["concept_collection"] == "default"
        assert site.json("/label/issues", label="floral")["issues"] == []
        site.get("/concept", name="bag")


def test_mistakes_get_a_message_and_no_server_error(site):
    assert "Nearest names: floral" in site.get("/api/concept", 404, name="florl").json()["detail"]
    assert "The collections are" in site.get("/", 404, collection="nowhere").text
    for path, status, query in (
        ("/images/999999", 404, {}),
        ("/api/images/999999/picture", 404, {}),
        (f"/images/{10**30}", 422, {}),
        ("/concept", 422, {}),
        ("/concept", 400, {"name": "a\0b"}),
        ("/api/concept/images", 422, {"name": "bag", "start": -1}),
        ("/api/concept/images", 422, {"name": "bag", "count": 10**9}),
        ("/api/search", 400, {"text": "bag", "like": 1}),
        ("/teach/999", 404, {}),
        (f"/api/sessions/{2**40}", 404, {}),
        ("/api/search", 404, {"text": "zebra"}),
        ("/api/search", 404, {"upload": "0" * 32}),
        ("/search", 404, {"like": 999999}),
    ):
        site.get(path, status, **query)
    site.post("/judgements", {"concept": "bag", "verdicts": {999999: True}}, 404)
    site.post("/judgements", {"concept": "bag", "verdicts": {1: "perhaps"}}, 422)


@pytest.mark.parametrize(
    ("kind", "status"),
    [
        (errors.UserError, 400),
        (errors.ConflictError, 409),
        (errors.TransientError, 503),
        (errors.DatabaseUnavailableError, 503),
        (KeyError, 500),
    ],
)
def test_an_error_shows_its_cause_and_no_command_line_advice(site, monkeypatch, kind, status):
    def fail(*_):
        raise kind("No luck with https://me:hunter2@example.com/a?sig=hunter2.", "Add --force.")

    monkeypatch.setattr(Collection, "search", fail)
    said = site.get("/api/search", status, text="bag").json()["detail"]
    assert said.startswith("Something went wrong" if status == 500 else "No luck with https://")
    assert "--force" not in said
    assert "hunter2" not in said


def test_no_page_shows_a_password_or_a_signature(service, tmp_path):
    address = "https://me:hunter2@example.com/{}.jpg?w=9&X-Amz-Signature=hunter2".format
    rows = [
        {"sku": n, "image": address(n), "caption": f"From {address(n)}", "zoom": address(n)}
        for n in range(3)
    ]
    manifest, embeddings = write_manifest(tmp_path, rows, np.array([[0.0, 0], [1, 0], [0, 1]]))
    service.collection().ingest(manifest, embeddings=embeddings, image="image", caption="caption")
    with served(service) as site:
        for path in ("/images/1", "/images/2", "/api/images/2", "/api/search", "/status"):
            assert "example.com" in site.get(path).text
            assert "hunter2" not in site.get(path).text


def test_every_json_route_is_described(site):
    description = site.get("/openapi.json").json()
    assert description["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"
    for path, methods in description["paths"].items():
        assert path.startswith("/api/")
        assert all(method["description"] for method in methods.values())


def test_empty_states_say_what_to_do(service, tmp_path):
    with served(service) as site:
        for path in ("/", "/search", "/teach", "/review", "/history", "/merges", "/status"):
            assert "conceptlearner demo" in site.get(path).text
        site.get("/api/concepts", 404)

        made = make_shop(tmp_path, products=3)
        vectors = made.vectors.copy()
        vectors[0] = 0
        np.save(made.embeddings, vectors)
        service.collection("first").ingest(made.manifest, embeddings=made.embeddings)
        assert "Teach a concept" in site.get("/").text
        assert "Nothing to review yet" in site.get("/review").text
        [failure] = site.json("/failures")["files"]
        assert failure["error"] in site.get("/parts/status").text
        assert failure["error"] in site.get(f"/images/{failure['image_id']}").text


@pytest.mark.parametrize(
    "part", ["concepts", "review", "issues", "sessions", "status", "failures", "ranking", "similar"]
)
def test_a_part_is_not_a_whole_page(site, part):
    text = site.get(f"/parts/{part}", label="floral", name="floral", like=1, start=1).text
    assert "<main" not in text


def test_a_key_is_found_in_any_case_or_said_to_be_missing(site):
    assert 'id="item"' in site.get("/search", text="0007-xl").text
    missing = site.get("/search", text="0007-XS").text
    assert "No such key" in missing
    assert 'id="results"' not in missing
    assert 'id="results"' in site.get("/search", text="0007-XS", words=1).text


def test_applied_concepts_that_occur_come_first(shop, tmp_path):
    made = make_shop(tmp_path, products=40, seed=5)
    shoes = [n for n, row in enumerate(made.rows) if made.truth[row["sku"]] == {"shoe"}]
    rows = [{"sku": n, "image": made.rows[n]["image"]} for n in shoes]
    manifest, embeddings = write_manifest(tmp_path, rows, made.vectors[shoes])
    shop.service.collection("shoes").ingest(manifest, embeddings=embeddings)
    shop.service.collection("shoes").apply("default")
    with served(shop.service, collection="shoes") as site:
        first, *others = site.json("/concepts")["concepts"]
        assert (first["name"], first["applied_from"], first["occurs"]) == ("shoe", "default", True)
        assert not next(card for card in others if card["name"] == "bag")["occurs"]
        assert "no match here" in site.get("/").text
