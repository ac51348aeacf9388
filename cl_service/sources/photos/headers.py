"""The XMP, IPTC and EXIF in an image file's headers."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, IptcImagePlugin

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
        for read in (_embedded_xmp, _iptc, _exif):
            with suppress(Exception):
                parts.append(read(image))
    merged = merge(parts)
    # The camera's own date has the time of day, which IPTC often lacks.
    merged.taken_at = merge(reversed(parts)).taken_at
    return merged


def _embedded_xmp(image: Image.Image) -> Metadata:
    packet = image.info.get("xmp")
    return read_xmp(packet) if packet else Metadata()


def _iptc(image: Any) -> Metadata:
    records = IptcImagePlugin.getiptcinfo(image) or {}

    def texts(record: tuple[int, int]) -> list[str]:
        found = records.get(record) or []
        return [decode(value) for value in (found if isinstance(found, list) else [found]) if value]

    return Metadata(
        [keyword for text in texts(_IPTC_KEYWORDS) for keyword in re.split("[;,]", text)],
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
    return Metadata(
        windows_text(ExifTags.Base.XPKeywords).split(";"),
        [windows_text(ExifTags.Base.XPTitle), description, windows_text(ExifTags.Base.XPComment)],
        parse_time(
            details.get(ExifTags.Base.DateTimeOriginal)
            or details.get(ExifTags.Base.DateTimeDigitized)
        ),
    )
