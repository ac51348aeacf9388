import os
import shutil
import subprocess
from datetime import datetime

import pytest
from PIL import Image

from cl_service.sources import limits
from cl_service.sources.photos.xmp_export import keywords_packet
from tests.data import data_path, require
from tests.sources.reading import column, read


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 64), "red").save(path)
    return path


def exiftool(path, *arguments):
    require(shutil.which("exiftool"), "exiftool")
    subprocess.run(["exiftool", "-q", "-overwrite_original", *arguments, path], check=True)


def test_tree(tmp_path):
    root = tmp_path / "photos"
    for name in ("Cats/New York/a.JPG", "b.png", ".hidden/c.jpg", "__MACOSX/d.jpg", "@eaDir/e.jpg"):
        picture(root / name)
    for name in ("._b.png", "f.CR2", "g.nef", "h.MOV", "notes.txt", "broken.jpg"):
        (root / name).write_text("not a picture")
    (root / "Cats/loop").symlink_to(root)
    (root / "Cats/up").symlink_to(tmp_path)
    (root / "Alias").symlink_to(root / "Cats")
    (root / "Away").symlink_to(picture(tmp_path / "drive/i.webp").parent)
    (root / "dangling.jpg").symlink_to("nowhere")
    os.mkfifo(root / "pipe.jpg")

    source, rows = read(root)
    assert [(row["key"], row["tags"]) for row in rows] == [
        ("b.png", []),
        ("broken.jpg", []),
        ("Cats/New York/a.JPG", ["cats", "new york"]),
        ("Away/i.webp", ["away"]),
    ]
    assert rows[0]["path"] == str(root / "b.png")
    assert source.skipped == {"RAW": 2, "video": 1}
    assert (source.rows, source.problems.count, source.keyed) == (4, 0, False)


def test_keywords_as_exiftool_reads_them():
    rows = {row["key"]: row for row in read(data_path("image-files/keywords"))[1]}
    assert {key: row["tags"] for key, row in rows.items()} == {
        "BlueSquare.jpg": ["xmp", "blue square", "test file", "photoshop", ".jpg"],
        "ExifTool.tif": ["exiftool", "test", "picture"],
        "IPTC.jpg": ["exiftool", "test", "iptc"],
        "XMP.jpg": ["exiftool", "test", "xmp"],
        "pillow-iptc.jpg": ["hvk", "2006", "summer", "july", "holiday", "hungary", "budapest"],
    }
    assert rows["IPTC.jpg"]["caption"] == "Test IPTC picture\nA witty caption"


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_xmp_in_every_format(tmp_path, extension):
    exiftool(
        picture(tmp_path / f"a.{extension}"),
        *("-XMP:HierarchicalSubject=Places|New York", "-XMP:Subject=2006", "-XMP:Subject=Café"),
        *("-XMP:TagsList=Animals/Cat", "-XMP:Description=A cat"),
        "-XMP:DateTimeOriginal=2020:05:06 07:08:09+02:00",
    )
    [row] = read(tmp_path)[1]
    assert row["tags"] == ["places", "new york", "animals", "cat", "2006", "café"]
    assert (row["caption"], row["taken_at"]) == ("A cat", datetime(2020, 5, 6, 7, 8, 9))


@pytest.mark.parametrize("extension", ["jpg", "tif"])
@pytest.mark.parametrize("charset", ["Latin", "UTF8"])
def test_iptc_and_exif(tmp_path, charset, extension):
    exiftool(
        picture(tmp_path / f"a.{extension}"),
        *("-charset", f"iptc={charset}", "-IPTC:Keywords=Zürich", "-IPTC:Keywords=été"),
        *("-XPKeywords=東京;lake", "-EXIF:ImageDescription=Größe"),
        "-EXIF:DateTimeOriginal=2020:05:06 07:08:09",
    )
    [row] = read(tmp_path)[1]
    assert row["tags"] == ["zürich", "été", "東京", "lake"]
    assert (row["caption"], row["taken_at"]) == ("Größe", datetime(2020, 5, 6, 7, 8, 9))


def test_a_cameras_boilerplate_is_no_caption(tmp_path):
    exif = Image.Exif()
    exif[270] = "OLYMPUS DIGITAL CAMERA    "
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert column(tmp_path, "caption") == [None]


def test_a_panorama_past_pillows_default_guard_keeps_its_keywords(tmp_path):
    Image.new("L", (30_000, 7_000)).save(tmp_path / "a.jpg", xmp=keywords_packet(["alps"], "a.jpg"))
    assert column(tmp_path, "tags") == [["alps"]]


def test_sidecars(tmp_path):
    for name in "abcde":
        picture(tmp_path / f"{name}.jpg")
    shutil.copy(data_path("image-files/keywords/sidecar.xmp"), tmp_path / "a.XMP")
    shutil.copy(tmp_path / "a.XMP", tmp_path / "b.jpg.xmp")
    (tmp_path / "c.txt").write_text("red, New York, café\n", "utf-16")
    (tmp_path / "d.txt").write_text("A dog runs along the beach, barking.")
    (tmp_path / "e.xmp").write_text('<!DOCTYPE x [<!ENTITY a "b">]><x>&a;</x>')
    source, rows = read(tmp_path)
    keywords = ["test1", "&-&amp;-&"]
    assert [row["tags"] for row in rows] == [
        keywords,
        keywords,
        ["red", "new york", "café"],
        [],
        [],
    ]
    assert rows[0]["taken_at"] == datetime(2005, 6, 9, 20, 9, 27)
    assert rows[3]["caption"] == "A dog runs along the beach, barking."
    assert [place for place, _ in source.problems.first] == ["e.xmp"]


def test_what_cannot_be_taken_is_reported(tmp_path):
    picture(tmp_path / "good.jpg")
    picture(tmp_path / os.fsdecode(b"caf\xe9.jpg"))
    picture(tmp_path.joinpath(*"d" * (limits.FOLDER_DEPTH + 1), "deep.jpg"))
    with (tmp_path / "good.txt").open("w") as sidecar:
        sidecar.truncate(limits.SIDECAR_BYTES + 1)
    source, rows = read(tmp_path)
    assert [row["key"] for row in rows] == ["good.jpg"]
    for cause, (_, reason) in zip(
        ("UTF-8", "larger", "nested"), source.problems.first, strict=True
    ):
        assert cause in reason
