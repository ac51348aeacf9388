import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from cl_service.vision.decoding import decode, thumbnail
from cl_service.vision.unreadable import UnreadableImage
from tests.data import data_path

# Every turn and flip of it differs.
SCENE = Image.fromarray(
    np.uint8([[[250, 0, 0], [0, 250, 0], [0, 0, 250]], [[0, 0, 0], [250, 250, 0], [99, 99, 99]]])
).resize((96, 64), Image.Resampling.NEAREST)


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second.resize(first.size), float)).mean()


def sample(name, min_side=None):
    return decode(data_path(f"image-files/{name}").read_bytes(), min_side)


def test_every_sample_decodes():
    paths = [p for p in data_path("image-files").glob("*/*") if p.suffix not in ("", ".xmp")]
    assert len(paths) > 40
    for path in paths:
        picture = decode(path.read_bytes())
        assert picture.image.mode == "RGB", path
        assert picture.image.size == (picture.width, picture.height), path


def test_real_files_come_out_upright():
    upright = sample("orientation/Landscape_1.jpg", 200).image
    for number in range(2, 9):
        picture = sample(f"orientation/Landscape_{number}.jpg", 200)
        assert (picture.width, picture.height) == (1800, 1200)
        assert difference(picture.image, upright) < 4
    plain, turned = sample("formats/kimono.avif"), sample("formats/kimono.rotate90.avif")
    assert (turned.width, turned.height) == (plain.width, plain.height)
    assert difference(plain.image, turned.image) < 6


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", [2, 6, 7])
def test_orientation_is_applied_once(form, orientation):
    stored = SCENE.copy()
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(stored)
    picture = decode(saved(SCENE, form, exif=stored.getexif().tobytes()))
    assert (picture.width, picture.height) == picture.image.size == upright.size
    assert difference(picture.image, upright) < 12


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_does_not_fail_a_sound_picture(form):
    assert difference(decode(saved(SCENE, form, exif=b"Exif\0\0nonsense")).image, SCENE) < 12


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_sixteen_bit_grey_keeps_its_tones(form):
    ramp = Image.fromarray(np.uint16([[0, 0x4000, 0x8000, 0xFFFF]]))
    assert np.asarray(decode(saved(ramp, form)).image)[0, :, 0].tolist() == [0, 64, 128, 255]


def test_floating_point_grey_is_stretched():
    ramp = Image.fromarray(np.float32([[0, 0.2, 1, np.nan]]))
    assert np.asarray(decode(saved(ramp, "TIFF")).image)[0, :, 0].tolist() == [0, 51, 255, 0]


@pytest.mark.parametrize(
    ("mode", "colour", "form", "options"),
    [
        ("RGBA", (200, 0, 0, 0), "PNG", {}),
        ("RGBA", (200, 0, 0, 0), "WEBP", {"lossless": True, "exact": True}),
        ("LA", (9, 0), "PNG", {}),
        ("RGB", (1, 2, 3), "PNG", {"transparency": (1, 2, 3)}),
        ("I;16", 300, "PNG", {"transparency": 300}),
        ("P", 0, "GIF", {"transparency": 0}),
    ],
)
def test_hidden_pixels_are_white(mode, colour, form, options):
    data = saved(Image.new(mode, (40, 40), colour), form, **options)
    for min_side in (None, 4):
        assert np.asarray(decode(data, min_side).image).min() == 255


def test_a_profile_is_obeyed_and_a_wrong_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = Image.new("RGB", (8, 8), "red")
    blue = decode(saved(red, "PNG", icc_profile=swapped)).image
    assert difference(blue, Image.new("RGB", (8, 8), "blue")) < 2
    for profile in (srgb, b"not a profile"):
        data = saved(red.convert("CMYK"), "JPEG", icc_profile=profile)
        assert difference(decode(data).image, red) < 2


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_reduced_decoding_keeps_the_full_size_on_record(form):
    picture = decode(saved(SCENE.resize((1501, 1000)), form), 100)
    assert (picture.width, picture.height) == (1501, 1000)
    assert 100 <= picture.image.height < 400
    assert difference(picture.image, SCENE) < 8


def test_a_thumbnail_is_upright_and_bare():
    data = data_path("image-files/orientation/Landscape_6.jpg").read_bytes()
    small = Image.open(io.BytesIO(thumbnail(data, 90)))
    assert (small.format, small.size, dict(small.getexif())) == ("JPEG", (90, 60), {})


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "known format"),
        (saved(SCENE, "EPS"), "known format"),
        (saved(SCENE, "JPEG")[:-20], "truncated"),
        (saved(SCENE, "PNG")[:-100], "damaged"),
    ],
    ids=["empty", "html", "postscript", "cut jpeg", "cut png"],
)
def test_bad_files_are_refused_with_the_reason(data, reason):
    with pytest.raises(UnreadableImage, match=reason):
        decode(data, 16)


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(24, 200), st.binary(max_size=4))
def test_damage_gives_a_picture_or_a_refusal(form, position, damage):
    data = saved(SCENE, form)
    try:
        outcome = decode(data[:position] + damage + data[position + 4 :], 16).image.mode
    except UnreadableImage:
        outcome = "refused"
    assert outcome in ("RGB", "refused")


UNDER_A_CAP = """
import resource, sys
from cl_service.vision.decoding import decode
from cl_service.vision.unreadable import UnreadableImage
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
for path in sys.argv[1:]:
    try:
        print(decode(open(path, "rb").read(), 224).width)
    except UnreadableImage as error:
        print(error)
"""


def png_claiming(side):
    data = saved(SCENE, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_a_panorama_decodes_and_a_bomb_is_refused_in_little_memory(tmp_path):
    contents = [
        saved(Image.new("L", (44_000, 5_000)), "JPEG"),
        *map(png_claiming, (20_000, 99_000)),
    ]
    paths = [tmp_path / str(number) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths],
        capture_output=True,
        text=True,
        env={"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    refusal = "The image has more than the limit of 300 megapixels."
    assert (done.stdout.splitlines(), done.stderr) == (["44000", refusal, refusal], "")
