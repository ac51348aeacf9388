"""What cameras, photo programs and labelling tools leave in and beside a library's photos."""

import json
from datetime import datetime

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from tests.sources.photos.test_folders import exiftool, picture
from tests.sources.reading import column, read, write


def xmp(properties):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
            xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
            xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/"
        >{properties}</rdf:Description></rdf:RDF></x:xmpmeta>"""


def bag(name, *members):
    items = "".join(f"<rdf:li>{member}</rdf:li>" for member in members)
    return f"<{name}><rdf:Bag>{items}</rdf:Bag></{name}>"


@pytest.mark.parametrize(
    ("image", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a" * 35 + ".jpg", "a" * 35 + ".jpg.supple.json"),
        ("a" * 47 + ".jpg", "a" * 46 + ".json"),
    ],
)
def test_google_takeout(tmp_path, image, sidecar):
    folder = picture(tmp_path / "Takeout/Google Photos/Photos from 2020" / image).parent
    record = {
        "title": image,
        "description": "A kite",
        "photoTakenTime": {"timestamp": "1600000000"},
    }
    write(folder, json.dumps(record), sidecar)
    [row] = read(tmp_path)[1]
    assert (row["tags"], row["caption"]) == ([], "A kite")
    assert row["taken_at"] == datetime(2020, 9, 13, 12, 26, 40)


def test_sidecars_that_were_not_read_are_counted(tmp_path):
    picture(tmp_path / "a.jpg")
    write(tmp_path, '{"shapes": []}', "a.json")
    write(tmp_path, "0 0.5 0.5 0.2 0.2", "a.txt")
    source, [row] = read(tmp_path)
    assert (row["tags"], row["caption"], source.skipped.total()) == ([], None, 2)


@pytest.mark.parametrize(
    ("image", "boxes", "names", "text"),
    [
        ("a.jpg", "a.txt", "classes.txt", "dog\ncat\n"),
        ("images/train/a.jpg", "labels/train/a.txt", "data.yaml", "names:\n  0: dog\n  1: cat"),
        ("train/images/a.jpg", "train/labels/a.txt", "data.yaml", "names: [dog, cat]"),
    ],
)
def test_yolo(tmp_path, image, boxes, names, text):
    picture(tmp_path / image)
    for folder in ("valid", "images/val", "labels/train", "train/labels"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    write(tmp_path, "1 0.5 0.5 0.25 0.25\n0 .2 .3 1e-2 0.1 0.4 0.4\n", boxes)
    write(tmp_path, text, names)
    assert [(row["tags"], row["caption"]) for row in read(tmp_path)[1]] == [(["cat", "dog"], None)]


def test_folders_that_are_no_labels(tmp_path):
    tags = {
        "DCIM/100CANON/a.jpg": [],
        "DCIM/Camera/a.jpg": [],
        "set/test/hat/a.jpg": ["set", "hat"],
        "set/train/train/a.jpg": ["set", "train"],
        "things/Camera/a.jpg": ["things", "camera"],
        "things/steam_train/a.jpg": ["things", "steam_train"],
        "things/train/a.jpg": ["things", "train"],
    }
    for name in tags:
        picture(tmp_path / name)
    assert {row["key"]: row["tags"] for row in read(tmp_path)[1]} == tags


@pytest.mark.parametrize(
    ("name", "keywords"),
    [("a.png", "IPTC:Keywords"), ("a.gif", "XMP:Subject"), ("a.jpg", "IPTC:Keywords")],
)
def test_keywords_in_png_and_gif_and_with_a_comma(tmp_path, name, keywords):
    exiftool(picture(tmp_path / name), f"-{keywords}=Smith, John", f"-{keywords}=lake")
    assert column(tmp_path, "tags") == [["smith, john", "lake"]]


def test_xmp_behind_the_pixels_of_a_png(tmp_path):
    late = PngImagePlugin.PngInfo()
    late.add_itxt("XML:com.adobe.xmp", xmp(bag("dc:subject", "boat")))
    content = picture(tmp_path / "a.png").read_bytes()
    with (tmp_path / "a.png").open("wb") as file:
        file.write(content[:-12])
        PngImagePlugin.putchunk(file, *late.chunks[0][:2])
        file.write(content[-12:])
    assert column(tmp_path, "tags") == [["boat"]]


def test_a_programs_bookkeeping_and_other_images_keywords_are_no_tags(tmp_path):
    picture(tmp_path / "a.jpg")
    foreign = f"<rdf:Description>{bag('dc:subject', 'stock')}</rdf:Description>"
    properties = (
        bag("dc:subject", "heron", "darktable", "format", "jpg", "lake"),
        bag("lr:hierarchicalSubject", "darktable|format|jpg", "birds|heron"),
        bag("xmpMM:Pantry", foreign),
    )
    write(tmp_path, xmp("".join(properties)), "a.xmp")
    assert column(tmp_path, "tags") == [["birds", "heron", "lake"]]


@pytest.mark.parametrize(
    "text", ["<KENOX S630  / Samsung S630>", "KODAK Digital Still Camera", "dav"]
)
def test_camera_boilerplate(tmp_path, text):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = text
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert column(tmp_path, "caption") == [None]


@pytest.mark.parametrize(
    ("original", "in_sidecar", "year"),
    [
        ("2019:01:01 00:00:00", "xmp:CreateDate", 2019),
        ("2019:01:01 00:00:00", "exif:DateTimeOriginal", 2024),
        ("    :  :     :  :  ", "xmp:CreateDate", 2020),
    ],
)
def test_the_best_of_several_dates(tmp_path, original, in_sidecar, year):
    exif = Image.Exif()
    details = exif.get_ifd(ExifTags.IFD.Exif)
    details[ExifTags.Base.DateTimeOriginal] = original
    details[ExifTags.Base.DateTimeDigitized] = "2020:01:01 00:00:00"
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    write(tmp_path, xmp(f"<{in_sidecar}>2024-01-01T00:00:00</{in_sidecar}>"), "a.xmp")
    assert column(tmp_path, "taken_at") == [datetime(year, 1, 1)]
