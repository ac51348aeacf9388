"""The XMP, IPTC and EXIF in an image file's headers."""

import mmap
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image, IptcImagePlugin, PngImagePlugin

from cl_service.image_files import open_image
from cl_service.sources.photos.metadata import Metadata, merge
from cl_service.sources.photos.xmp import read_xmp
from cl_service.sources.tables.dates import parse_time
from cl_service.sources.tables.text_files import decode

_IPTC_TITLE, _IPTC_KEYWORDS, _IPTC_CAPTION = (2, 5), (2, 25), (2, 120)
_IPTC_DATE, _IPTC_TIME = (2, 55), (2, 60)


def read_embedded(path: Path) -> Metadata:
    """Read an image's headers, never its pixels. What is damaged is passed over.

    Whether the picture itself can be read is found out, and reported, when it is embedded.
    """
    parts = []
    # Pillow raises errors of many kinds on damaged files.
    with suppress(Exception), path.open("rb") as file:
        image = open_image(file)
        with suppress(Exception):
            if image.format == "PNG":
                _read_png_text(image, file)
            elif image.format == "GIF":
                _read_gif_xmp(image, file)
        for read in (_embedded_xmp, _iptc, _exif):
            with suppress(Exception):
                parts.append(read(image))
    merged = merge(parts)
    # The camera's own date has the time of day, which IPTC often lacks.
    merged.taken_at = merge(reversed(parts)).taken_at
    return merged


def _read_png_text(image: Image.Image, file: BinaryIO) -> None:
    """Add to `info` the chunks behind the pixels, which Pillow reads only as it decodes those."""
    file.seek(8)
    stream = PngImagePlugin.PngStream(file)
    with suppress(Exception):  # A truncated file ends early.
        while (chunk := stream.read())[0] != b"IEND":
            if chunk[0] in (b"iTXt", b"zTXt", b"tEXt", b"eXIf"):
                stream.call(*chunk)
            file.seek(chunk[1] + chunk[2] + 4)
    image.info |= stream.im_info
    # ImageMagick, GIMP and ExifTool store blocks as a name, a length and hexadecimal digits.
    for kind in ("xmp", "iptc", "8bim"):
        if profile := image.info.get(f"Raw profile type {kind}"):
            block = bytes.fromhex(profile.lstrip().split("\n", 2)[2])
            image.info.setdefault("xmp" if kind == "xmp" else "iptc", block)


def _read_gif_xmp(image: Image.Image, file: BinaryIO) -> None:
    """GIF holds the packet unchanged, in an extension that Pillow passes over."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if found := re.search(rb"XMP DataXMP([^\0\1]+)", content):
            image.info["xmp"] = found[1]
        del found  # A match holds the map open.


def _iptc_records(block: bytes) -> dict[tuple[int, int], list[bytes]]:
    """The records of an IPTC block, bare or inside Photoshop's resources."""
    records: dict[tuple[int, int], list[bytes]] = {}
    start = block.index(b"\x1c", block.find(b"8BIM\4\4") + 12 if block[:4] == b"8BIM" else 0)
    while block[start : start + 1] == b"\x1c":
        end = start + 5 + int.from_bytes(block[start + 3 : start + 5])
        records.setdefault((block[start + 1], block[start + 2]), []).append(block[start + 5 : end])
        start = end
    return records


def _embedded_xmp(image: Image.Image) -> Metadata:
    packet = image.info.get("xmp")
    return read_xmp(packet) if packet else Metadata()


def _iptc(image: Any) -> Metadata:
    block = image.info.get("iptc")
    records: Any = _iptc_records(block) if block else IptcImagePlugin.getiptcinfo(image) or {}

    def texts(record: tuple[int, int]) -> list[str]:
        found = records.get(record) or []
        return [decode(value) for value in (found if isinstance(found, list) else [found]) if value]

    keywords = texts(_IPTC_KEYWORDS)
    # Some programs put all keywords into one record. Otherwise a comma belongs to its keyword.
    separators = "[;,]" if len(keywords) == 1 and keywords[0].count(",") > 1 else ";"
    return Metadata(
        [keyword for text in keywords for keyword in re.split(separators, text)],
        texts(_IPTC_TITLE) + texts(_IPTC_CAPTION),
        parse_time("T".join(texts(_IPTC_DATE) + texts(_IPTC_TIME))),
    )


def _exif(image: Image.Image) -> Metadata:
    # PNG's own getexif decodes the pixels to look for EXIF behind them.
    exif = Image.Image.getexif(image)
    details = exif.get_ifd(ExifTags.IFD.Exif)

    def windows_text(tag: int) -> str:
        return bytes(exif.get(tag, b"")).decode("utf-16-le", errors="replace")

    # Pillow takes EXIF text for Latin-1, though most software writes UTF-8.
    description = decode(exif.get(ExifTags.Base.ImageDescription, "").encode("latin-1"))
    camera = {exif.get(tag, "").strip("\0 ") for tag in (ExifTags.Base.Make, ExifTags.Base.Model)}
    if description.strip("\0 ") in camera:
        description = ""
    return Metadata(
        windows_text(ExifTags.Base.XPKeywords).split(";"),
        [windows_text(ExifTags.Base.XPTitle), description, windows_text(ExifTags.Base.XPComment)],
        parse_time(details.get(ExifTags.Base.DateTimeOriginal)),
        parse_time(details.get(ExifTags.Base.DateTimeDigitized)),
    )
