import json
import shutil
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from cl_service.home import private_folder
from tests.shop import make_shop, write_manifest
from tests.web.sites import follow, served


@pytest.fixture
def root(tmp_path):
    """The folder that the server may read. `outside` and `root-too` lie beside it."""
    for name in ("root", "outside", "root-too"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (8, 8)).save(tmp_path / name / "a.jpg")
    return tmp_path / "root"


@pytest.fixture
def site(service, root):
    with served(service, folders=[root]) as running:
        yield running


@pytest.fixture
def rows(tmp_path):
    """A shop whose manifest holds its vectors, so that learning needs no model."""
    shop = make_shop(tmp_path, products=80)
    vectors = (json.dumps(vector.tolist()) for vector in shop.vectors)
    return [row | {"embedding": vector} for row, vector in zip(shop.rows, vectors, strict=True)]


def upload(site, text, name="listings.csv"):
    response = site.client.post("/api/sources", params={"name": name}, content=text)
    assert response.status_code == 200, response.text
    return response.json()["source"]


def learn(site, **choice):
    for _ in range(2):
        site.post("/learn", choice, 202)
    while (work := site.json("/work", on="default"))["running"]:
        time.sleep(0.05)
    return work


def test_from_an_empty_database_to_concepts(service, site, visit, root, rows, tmp_path):
    (root / "shop/images").mkdir(parents=True)
    (root / "a.jpg").rename(root / "shop" / rows[0]["image"])
    page = visit(site)
    with page.expect_navigation():
        page.get_by_label("Upload a manifest").set_input_files(write_manifest(tmp_path, rows)[0])
    expect(page.get_by_label("Its images are in")).to_have_value(str(root / "shop"))
    expect(page.locator(".understood")).to_contain_text(f"{len(rows)} new")
    expect(page.locator(".understood")).to_contain_text("key from sku")
    assert not service.collections()

    with page.expect_navigation():
        page.get_by_role("button", name="Learn").dblclick()
    follow(page.get_by_role("link", name="See the result"))
    expect(page.locator(".card", has_text="dress")).to_be_visible()
    assert len(service.sql("SELECT FROM cl.jobs")) == 1

    shutil.rmtree(private_folder("cache"))
    page.goto("/sources")
    follow(page.get_by_role("link", name="Refresh"))
    expect(page.locator(".understood")).to_contain_text(f"{len(rows)} images")
    expect(page.locator(".understood")).not_to_contain_text("new")


def test_a_refresh_takes_in_changes_and_checks_the_source_again(service, site, root, rows):
    manifest = write_manifest(root, rows[:-5])[0]
    assert manifest.name in site.get("/sources").text
    assert not learn(site, source=str(manifest))["error"]
    write_manifest(root, rows)
    assert site.json("/sources/preview")["counts"]["added"] == 5
    learn(site)
    assert service.collections()[0].images == len(rows)

    write_manifest(root, rows[:3])
    assert "not there any more" in learn(site)["error"]
    write_manifest(root, [*rows, rows[0] | {"image": "../outside/a.jpg"}])
    site.post("/learn", {}, 403)


def test_a_newer_upload_takes_the_place_of_the_older(service, site, root, rows, tmp_path):
    for listed in (rows, [rows[0] | {"tags": "newer"}, *rows[1:]]):
        source = upload(site, write_manifest(tmp_path, listed)[0].read_bytes())
        assert not learn(site, source=source, images=str(root))["error"]
    learn(site)
    assert service.collections()[0].images == len(rows)
    assert service.sql("SELECT FROM cl.labels WHERE label = 'newer'")


def test_only_what_lies_beneath_the_named_folders_is_read(service, site, root):
    outside = root.parent / "outside"
    for name in ("with folder link", "with file link", "with inner link"):
        (root / name).mkdir()
    (root / "with folder link/more").symlink_to(outside)
    (root / "with file link/b.jpg").symlink_to(outside / "a.jpg")
    (root / "with inner link/b.jpg").symlink_to(root / "a.jpg")
    (root / "with inner link/loop").symlink_to(root / "with inner link")
    (outside / "list.csv").write_text(f"image\n{root}/a.jpg\n")
    (root / "list.csv").symlink_to(outside / "list.csv")

    def listing(image, **more):
        return {"source": upload(site, f"image,tags\n{root}/a.jpg,x\n{image},y\n"), **more}

    beyond = [
        outside,
        f"{root}-too",
        f"{root}/../outside",
        root / "with folder link/more",
        "a",
        "\0",
    ]
    trees = [root, root / "with folder link", root / "with file link", root / "list.csv"]
    images = ["../outside/a.jpg", "with folder link/more/a.jpg", "with file link/b.jpg"]
    images += [outside / "a.jpg", f"file://{outside}/a.jpg", "..\\outside\\a.jpg"]
    refused = [{"source": str(path)} for path in beyond + trees]
    refused += [listing(image, images=f"{root}/with inner link/..") for image in images[:3]]
    refused += [listing(image, images=str(root / "with folder link")) for image in ["more/a.jpg"]]
    refused += [listing(image) for image in images[3:5]]
    refused += [listing(images[5], images=str(root)), listing("a.jpg", images=str(outside))]
    for choice in refused:
        site.get("/api/sources/preview", 403, **choice)
        site.post("/learn", choice, 403)
    for path in beyond:
        site.get("/sources", 403, folder=str(path))
    assert "list.csv" not in site.get("/sources").text
    assert not service.collections()

    for choice in ({"source": root / "with inner link"}, listing(root / "with inner link/b.jpg")):
        assert site.json("/sources/preview", **choice)["counts"]["added"]
