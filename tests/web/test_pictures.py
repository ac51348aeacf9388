"""Thumbnails and uploads."""

import io
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from cl_service.errors import NotFoundError
from cl_service.home import private_folder
from cl_service.workflows.browsing import uploads
from tests.data import data_path
from tests.shop import write_manifest
from tests.web.sites import served


def ingest(service, folder, locations):
    """The picture's route for each of these files."""
    rows = [{"key": number, "image": location} for number, location in enumerate(locations)]
    manifest, embeddings = write_manifest(folder, rows, np.eye(len(rows), 16, dtype=np.float32))
    service.collection().ingest(manifest, embeddings=embeddings)
    found = service.sql("SELECT image_id FROM cl.images ORDER BY key::integer")
    return [f"/api/images/{row.image_id}/picture" for row in found]


def picture(site, path, **query):
    response = site.get(path, **query)
    assert response.headers["content-type"] == "image/jpeg"
    return Image.open(io.BytesIO(response.content))


@pytest.mark.parametrize("suffix", ["jpg", "tif", "heic"])
def test_thumbnails_are_upright_and_small(service, tmp_path, suffix):
    lying = Image.new("RGB", (2000, 1000), "blue")
    lying.paste("red", (0, 0, 1000, 1000))
    exif = Image.Exif()
    exif[0x0112] = 6
    lying.resize((1000, 500)).save(tmp_path / f"turned.{suffix}", exif=exif.tobytes())
    [path] = ingest(service, tmp_path, [f"turned.{suffix}"])
    with served(service) as site:
        small = picture(site, path)
        assert small.size == (240, 480)
        assert small.getpixel((120, 60)) == pytest.approx((255, 0, 0), abs=20)
        assert picture(site, path, size="large").size == (500, 1000)


def test_a_thumbnail_is_cached_until_its_file_changes_or_goes(service, tmp_path, home):
    file, cache = tmp_path / "photo.png", home / "cache" / "thumbnails"
    Image.new("RGB", (40, 30)).save(file)
    (tmp_path / "secret.jpg").write_text("not a picture")
    photo, text = ingest(service, tmp_path, ["photo.png", "secret.jpg"])
    shutil.rmtree(cache, ignore_errors=True)
    with served(service) as site:
        picture(site, photo)
        [cached] = cache.glob("*/*.jpg")
        written = cached.stat().st_mtime_ns
        assert site.get(photo).content == cached.read_bytes()
        assert cached.stat().st_mtime_ns == written
        whole = cached.read_bytes()
        for damaged in (b"", whole[:-20], whole[:200] + bytes(50) + whole[250:]):
            cached.write_bytes(damaged)
            assert site.get(photo).content == whole == cached.read_bytes()

        Image.new("RGB", (20, 50)).save(file)
        assert picture(site, photo).size == (20, 50)
        file.unlink()
        for path in (photo, text):
            assert "<title>No picture</title>" in site.get(path).text


def test_the_server_fetches_no_private_address(service, tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as files, served(service) as site:
        threading.Thread(target=files.serve_forever).start()
        try:
            [path] = ingest(service, tmp_path, [f"http://127.0.0.1:{files.server_port}/a.jpg"])
            assert "No picture" in site.get(path).text
        finally:
            files.shutdown()
    assert asked == []


def test_only_the_latest_uploads_are_kept(monkeypatch):
    monkeypatch.setattr(uploads, "KEPT", 2)
    files = sorted(data_path("image-files/orientation").glob("*.jpg"))[:3]
    first, _, last = [uploads.keep(file.read_bytes()) for file in files]
    assert uploads.read(last) == files[2].read_bytes()
    with pytest.raises(NotFoundError, match="Drop the file again"):
        uploads.read(first)


def test_removed_images_leave_no_thumbnail(service, tmp_path):
    for name in "ab":
        Image.new("RGB", (40, 40)).save(tmp_path / f"{name}.jpg")
    paths = ingest(service, tmp_path, ["a.jpg", "b.jpg"])
    cache = private_folder("cache") / "thumbnails"
    shutil.rmtree(cache, ignore_errors=True)
    with served(service) as site:
        for path in paths:
            picture(site, path)
    service.collection().remove_images("0")
    assert len(list(cache.rglob("*.jpg"))) == 1
    service.collection().remove()
    assert not list(cache.rglob("*.jpg"))
